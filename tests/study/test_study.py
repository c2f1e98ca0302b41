import runpy
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import qml
from qml.errors import DataWarning
from qml.revision.task import Task
from qml.study.results import Study

SCRIPT = Path(__file__).with_name("revisers.py")
Logged = runpy.run_path(str(SCRIPT))["Logged"]
GRID = qml.Grid(replications=2, n_items=[9, 12], wrong=[0.1, 0.2], n_persons=200)
METHODS = ["gdi", "rf-r", f"{SCRIPT}:Guesser"]


@pytest.fixture(scope="module")
def study():
    return qml.run_study(GRID, METHODS, n_jobs=1)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_plot(monkeypatch):
    """Drawing takes longer than these studies do."""
    monkeypatch.setattr(Study, "write", lambda *_: None)


def calls(log="calls.txt"):
    return pd.read_csv(log, sep=" ", names=["test", "process"])


def small_forest(**where):
    training = qml.train(GRID, method="rf-p", n_estimators=10, **where)
    return training.cards, training.model.forest.thresholds.tolist()


def rows_of(study, methods):
    return study.results[study.results["method"].isin(methods)].reset_index(drop=True)


def test_a_row_is_what_the_reviser_gives_on_that_test(study):
    test = GRID.plan()[2].simulate()
    revised = qml.QMatrixReviser(test.q_matrix, "gdi").fit(test.responses).q_matrix_
    row = study.results.set_index(["test", "method"]).loc[3, "gdi"]
    assert (row["n_items"], row["wrong"], len(study.results)) == (9, 0.2, 8 * 4)
    assert row["qrr"] == (revised == test.true_q_matrix).to_numpy().mean()
    assert row["changed"] == (revised != test.q_matrix).to_numpy().sum()


def test_summaries_have_means_and_standard_errors_over_tests(study):
    qrr = study.results.query("wrong == 0.2").pivot(index="test", columns="method", values="qrr")
    row, gains = study.summary("wrong").loc[0.2, "gdi"], qrr["gdi"] - qrr["unchanged"]
    expected = [4, np.mean(qrr["gdi"]), np.std(qrr["gdi"], ddof=1) / 2, np.std(gains, ddof=1) / 2]
    np.testing.assert_allclose(row[["tests", "qrr", "qrr_se", "gain_se"]], expected)
    assert [panel.get_xlabel() for panel in study.plot("gain").axes] == ["n_items", "wrong"]


def test_ranges_are_cut_in_bands_and_no_test_is_left_out():
    drawn = {"tests": 12, "guess": {"from": 0.1, "to": 0.3}, "wrong": {"from": 0, "to": 0.3}}
    grid = qml.Grid(n_persons=20, block=[drawn, {"tests": 13, "q": np.eye(2), "name": r"$\a$"}])
    study = qml.run_study(grid, "unchanged", "out", n_jobs=1)
    assert study.summary("guess")["tests"].tolist() == [3, 3, 3, 3, 13]
    counts = study.by_factor()["tests"].groupby("factor").sum().to_dict()
    assert counts.keys() >= {"block", "n_items", "wrong"} and set(counts.values()) == {25}


def test_methods_share_one_fit(monkeypatch):
    fits, fit = [], Task._fit
    monkeypatch.setattr(Task, "_fit", lambda task, q: fits.append(q) or fit(task, q))
    qml.run_study(GRID.replace(tests=1), ["gdi", "rf-p", "rf-r"], n_jobs=1)
    assert len(fits) == 1


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_results_do_not_depend_on_the_back_end(study, backend):
    with joblib.parallel_config(backend):
        results = qml.run_study(GRID, METHODS, n_jobs=2).results
        forest = small_forest(n_jobs=2)
    assert_frame_equal(results, study.results, check_exact=True)
    assert forest == small_forest(n_jobs=1)


def test_a_reviser_cannot_disturb_the_others(study):
    spoiled = qml.run_study(GRID, [f"{SCRIPT}:Vandal", "gdi"], n_jobs=1)
    assert spoiled.failures.empty
    assert_frame_equal(rows_of(spoiled, ["gdi"]), rows_of(study, ["gdi"]))


def test_failures_are_recorded_and_the_command_goes_on(command):
    GRID.write("grid.toml")
    result = command("study", "grid.toml", "--methods", f"{SCRIPT}:Picky", "gdi", "--jobs", 1)
    assert result.status == 0 and "Picky failed on 4 of 8 tests" in result.err
    errors = pd.read_csv("study/results.csv").dropna(subset="error")
    assert errors["error"].tolist() == ["ValueError: =too short"] * 4
    summary = pd.read_csv("study/summary.csv").query("factor == 'all'")
    assert summary[["tests", "failed"]].to_numpy().tolist() == [[8, 0], [4, 4], [8, 0]]
    assert Path("study/qrr.png").read_bytes().startswith(b"\x89PNG")


def test_a_test_that_kills_its_worker_is_recorded():
    grid = GRID.replace(block=[{"n_items": 12}, {"n_items": 9, "tests": 1}]).replace(wrong=0.1)
    with pytest.warns(DataWarning, match="Fatal failed on 1 of 3 tests"):
        failures = qml.run_study(grid, f"{SCRIPT}:Fatal", n_jobs=2).failures
    assert failures[["n_items", "method"]].to_numpy().tolist() == [[9, "Fatal"]]


def test_more_methods_and_tests_are_added_without_redoing_the_others(study, no_plot):
    qml.run_study(GRID.replace(replications=1), [Logged(), "gdi"], "out", n_jobs=1)
    grown = qml.run_study(GRID, [Logged(), *METHODS], "out", n_jobs=1)
    assert len(calls()) == calls()["test"].nunique() == 8
    assert_frame_equal(rows_of(grown, study.results["method"]), study.results)


def test_a_script_imports_a_file_beside_it_in_every_worker(no_plot, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("qml.study.entrants._helpers", {})
    grid = GRID.replace(tests=2, n_attributes=3)
    qml.run_study(grid, ["gdi"], n_jobs=2)  # these workers start before the folder is known
    Path("own").mkdir()
    Path("own/mine.py").write_text(
        "from my_rule import rule\nclass Mine:\n  def revise(self, task): return rule(task.q)\n"
    )
    for answer in ("q", "q | 1"):
        Path("own/my_rule.py").write_text(f"def rule(q): return {answer}\n")
        row = qml.run_study(grid, ["own/mine.py:Mine"], "out", n_jobs=2).summary().loc["Mine"]
        assert (row["failed"], row["changed"] == 0) == (0, answer == "q")


def test_results_are_never_taken_from_another_version_of_a_method(no_plot, monkeypatch):
    def changed(method):
        study = qml.run_study(grid, {"mine": method}, "out", n_jobs=1)
        return study.summary().loc["mine", "changed"]

    grid = GRID.replace(tests=2, n_attributes=3)
    assert changed(qml.GDI(0.99)) != changed(qml.GDI(0.5))
    for answer in ("task.q", "task.q | 1"):
        Path("mine.py").write_text(f"class Mine:\n  def revise(self, task): return {answer}\n")
        assert (changed("mine.py:Mine") == 0) == (answer == "task.q")
    monkeypatch.setenv("QML_MODELS", "models")
    for depth in (1, 9):
        settings = {"method": "rf-p", "n_estimators": 5, "max_depth": depth}
        training = qml.train(
            GRID.replace(n_attributes=3), "models/rf-p-k3.skops", **settings, n_jobs=1
        )
        assert changed("rf-p") == changed(training.model)


def test_a_killed_study_resumes_with_nothing_lost_or_counted_twice(study, command):
    GRID.write("grid.toml")
    arguments = ["study", "grid.toml", "--methods", f"gdi,{SCRIPT}:dies_once", "--jobs", "1"]
    assert subprocess.run([sys.executable, "-m", "qml", *arguments], check=False).returncode == 9
    assert command(*arguments).status == 0
    assert calls()["test"].value_counts().tolist() == [2] + [1] * 7
    results = pd.read_csv("study/results.csv")
    assert len(results) == 8 * 3
    np.testing.assert_allclose(
        results.query("method == 'gdi'")["qrr"], rows_of(study, ["gdi"])["qrr"]
    )


def test_a_dask_cluster_gives_the_same_results_though_it_loses_a_worker(study, tmp_path):
    distributed = pytest.importorskip("distributed")
    log = tmp_path / "calls.txt"
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        remote = qml.run_study(GRID, [*METHODS, Logged(str(log), 4)], scheduler=address)
        trained = small_forest(n_jobs=1, scheduler=address)
    assert Path(f"{log}.died").exists() and calls(log)["process"].nunique() > 1
    assert remote.failures.empty
    assert_frame_equal(rows_of(remote, study.results["method"]), study.results, check_exact=True)
    assert trained == small_forest(n_jobs=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "gdy"], "'gdy'"),
        (["--methods", "gdi,gdi"], "Two methods"),
        (["--methods", "absent.py:Mine"], "cannot be loaded"),
        (["--methods", "rf-r", "--set", "n_attributes=5"], "--attributes 5"),
        (["--methods", "gdi", "--set", "n_items=5"], "at least 8 items"),
        (["--methods", "gdi", "--out", "."], "no study wrote it"),
    ],
)
def test_mistakes_are_named_before_any_work(command, arguments, message, monkeypatch):
    monkeypatch.setenv("QML_MODELS", "models")
    Path("results.csv").write_text("mine")
    result = command("study", "paper", *arguments)
    assert result.status == 2 and message in result.err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_edited_table_is_left_as_it_is(study):
    study.write("out")
    Path("out/summary.csv").write_text("mine")
    with pytest.warns(DataWarning, match="summary_2.csv"):
        study.write("out")
    assert Path("out/summary.csv").read_text() == "mine"
    assert [path.name for path in Path("out").glob("*_2.*")] == ["summary_2.csv"]
