"""Threads, and the bars that long work shows."""

import sys
import threading
import time
from functools import partial
from unittest.mock import MagicMock

import joblib
import pytest

import qml
from qml import bars, parallel
from qml.parallel import at_once, progress


def test_a_limit_of_one_keeps_work_on_this_thread():
    with parallel.thread_limit(1):
        used = parallel.side_by_side(lambda _: threading.get_ident(), range(3))
    assert used == [threading.get_ident()] * 3


@pytest.mark.parametrize(
    "limit", [parallel.thread_limit, lambda n: joblib.parallel_config(n_jobs=n)]
)
@pytest.mark.parametrize("n_jobs", [-1, 2])
@pytest.mark.parametrize(
    "inner", [parallel.side_by_side, partial(parallel.fan_out, prefer="threads")]
)
def test_nested_threads_keep_to_the_limit_together(limit, n_jobs, inner):
    used = set()

    def task(_):
        used.add(threading.get_ident())
        time.sleep(0.01)

    with limit(2):
        parallel.side_by_side(lambda _: list(inner(task, range(4), n_jobs)), range(2))
    assert len(used) == 2


def test_a_program_without_a_console_works(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stderr", None)
    test = qml.simulate(n_attributes=2, n_items=6, n_persons=200)
    assert qml.analyze(test.responses, test.q_matrix, method=None).write(tmp_path).exists()


def test_an_error_stays_out_of_the_output_without_a_console(command, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    result = command("check", "absent.csv", "absent.csv")
    assert (result.status, result.out) == (2, "")


def test_a_notebook_shows_a_bar_and_takes_it_away(monkeypatch):
    pytest.importorskip("IPython")
    shown, halfway = [], threading.Event()

    def update(html):
        shown.append(html.data)
        if 'value="1" max="2"' in html.data:
            halfway.set()

    monkeypatch.setattr("IPython.display.display", lambda *_, **__: MagicMock(update=update))
    monkeypatch.setattr(bars, "_in_notebook", lambda: True)
    monkeypatch.setattr(bars, "_QUIET_SECONDS", 0)
    with parallel.working("a < b", 2) as advance:
        advance()
        assert halfway.wait(30)
    assert "a &lt; b" in shown[0] and shown[-1] == ""


def test_only_work_that_lasts_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with parallel.working("Brief"):
        pass
    monkeypatch.setattr(bars, "_QUIET_SECONDS", 0)
    with parallel.working("Long"):
        deadline = time.monotonic() + 30
        while not bars._bars().live.is_started and time.monotonic() < deadline:
            time.sleep(0.01)
        assert [task.description for task in bars._bars().tasks] == ["Long"]
        assert bars._bars().live.is_started
    assert not bars._bars().live.is_started
    assert "Brief" not in capsys.readouterr().err


@pytest.mark.parametrize("name", ["mastery_rates", "mastery_differences", "dif", "fit_statistics"])
def test_a_call_that_may_last_is_under_a_bar(name, monkeypatch):
    q = [[1, 0], [0, 1], [1, 1]] * 3
    study, display = qml.simulate_groups(q), MagicMock()
    model = qml.GDINA(q).fit(study.responses)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(bars, "_bars", lambda: display)
    getattr(qml, name)(model, study.responses, groups=study.groups)
    assert display.add_task.call_count == display.remove_task.call_count > 0


def test_a_failure_stops_the_jobs_beside_it():
    begun, steps = threading.Event(), []

    def fail():
        begun.wait(10)
        raise KeyboardInterrupt

    def plod():
        for step in progress(range(1000), "Steps", 1000):
            begun.set()
            steps.append(step)
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        at_once(fail, plod, n_jobs=2)
    assert 0 < len(steps) < 1000
