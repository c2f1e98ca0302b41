"""Threads, and the bars that long work shows."""

import threading
import time
from unittest.mock import MagicMock

import pytest

import qml
from qml import parallel
from qml.parallel import at_once, progress


def test_a_limit_of_one_keeps_work_on_this_thread():
    with parallel.thread_limit(1):
        used = parallel.side_by_side(lambda _: threading.get_ident(), range(3))
    assert used == [threading.get_ident()] * 3


def test_only_work_that_lasts_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with parallel.working("Brief"):
        pass
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", 0)
    with parallel.working("Long"):
        deadline = time.monotonic() + 30
        while not parallel._bars().live.is_started and time.monotonic() < deadline:
            time.sleep(0.01)
        assert [task.description for task in parallel._bars().tasks] == ["Long"]
        assert parallel._bars().live.is_started
    assert not parallel._bars().live.is_started
    assert "Brief" not in capsys.readouterr().err


@pytest.mark.parametrize("name", ["mastery_rates", "mastery_differences", "dif", "fit_statistics"])
def test_a_call_that_may_last_is_under_a_bar(name, monkeypatch):
    q = [[1, 0], [0, 1], [1, 1]] * 3
    study, bars = qml.simulate_groups(q), MagicMock()
    model = qml.GDINA(q).fit(study.responses)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(parallel, "_bars", lambda: bars)
    getattr(qml, name)(model, study.responses, groups=study.groups)
    assert bars.add_task.call_count == bars.remove_task.call_count > 0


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
