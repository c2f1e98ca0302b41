import hashlib
import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning
from qml.revision.training.cards import verdict
from qml.revision.training.entries import EntryTrainer
from qml.revision.training.examples import collect_examples
from qml.revision.training.items import ItemTrainer
from qml.revision.training.train import split_by_test
from qml.simulation.recovery import calibration_error

SHIPPED = Path(__file__).parents[2] / "trained_models"
SMALL = qml.Grid(
    tests=10,
    n_attributes=3,
    n_items=12,
    n_persons=300,
    quality="high",
    wrong=0.1,
    training={"method": "rf-p", "n_estimators": 10},
)


@pytest.fixture
def extractions(monkeypatch):
    """The tasks whose published features are computed."""
    tasks, features = [], ItemTrainer.features
    monkeypatch.setattr(
        ItemTrainer, "features", lambda self, task: tasks.append(task) or features(self, task)
    )
    return tasks


@pytest.mark.parametrize("name", ["rf-p", "rf-l", "rf-r"])
def test_a_shipped_forest_is_the_one_on_its_card(name):
    path, grid = SHIPPED / f"{name}-k4.skops", qml.Grid.read("published")
    card = json.loads(path.with_suffix(".card.json").read_text())
    assert hashlib.sha256(path.read_bytes()).hexdigest() == card["file"]["sha256"]
    assert card["grid"] | {"training": grid.training} == grid.table
    assert card["feature_version"] == ItemTrainer(name).feature_set
    assert card["tests"] == {"training": 350, "held_out": 150, "failed": 0}
    assert len(qml.load(path).forest.roots) == 500 and path.stat().st_size < 20e6 / 3


def test_shipped_forests_still_read_the_features_on_new_tests():
    grid = qml.Grid.read("published").replace(tests=12)
    examples, _ = collect_examples(grid, ItemTrainer("rf-p"), seed=99)
    for trainer in map(ItemTrainer, ["rf-p", "rf-l", "rf-r"]):
        revisions = trainer.decide(qml.PublishedForest(trainer.name), examples)
        assert trainer.scores(examples, revisions)["accuracy"] > 0.7


def test_the_command_in_the_error_makes_the_missing_forests(
    command, tmp_path, monkeypatch, dataset
):
    monkeypatch.setenv("QML_MODELS", str(tmp_path / "models"))
    X, q = dataset("simulated")
    with pytest.raises(qml.InputError, match="qml train published --attributes 3") as error:
        qml.QMatrixReviser(q, "rf-l").fit(X)
    smaller = "--set", "tests=12", "--forest", "n_estimators=20", "--jobs", 1
    result = command(*str(error.value).split(": qml ")[1].split(), *smaller)
    assert result.status == 0 and "--method rf-l" in result.err
    for name in ("rf-p", "rf-l", "rf-r"):
        assert qml.QMatrixReviser(q, name).fit(X).q_matrix_.eq(q).to_numpy().mean() > 0.8


@pytest.mark.parametrize("method", ["rf-r", "forest"])
def test_a_trained_file_revises_and_has_a_true_card(method, tmp_path, command, data_folder):
    path = tmp_path / "mine.skops"
    training = qml.train(SMALL.replace(n_attributes=4), path, method=method, n_jobs=1)
    text = (tmp_path / "mine.card.json").read_text()
    card = json.loads(text)
    assert card == training.cards[method] and str(tmp_path) not in text
    assert card["tests"] == {"training": 7, "held_out": 3, "failed": 0}
    assert card["held_out"]["unchanged"]["qrr"] == pytest.approx(44 / 48, abs=1e-4)
    assert training.scores.loc[f"{method} (shipped)", "qrr"] > 0.8
    gain = card["held_out"]["model"]["qrr"] - card["held_out"]["shipped"]["qrr"]
    assert card["held_out"]["gain_over_shipped"]["qrr"] == pytest.approx(gain, abs=2e-4)
    assert "with a standard error of" in training.verdicts[method]

    command("simulate", "--out", tmp_path, "--persons", 300, "--wrong", 0.1)
    files = tmp_path / "responses.csv", tmp_path / "q_matrix.csv"
    assert command("revise", *files, "--method", path, "--out", tmp_path / "new.csv").status == 0
    reviser = qml.QMatrixReviser(qml.read_q_matrix(files[1]), training.model)
    reviser.fit(qml.read_responses(files[0]))
    assert reviser.q_matrix_.equals(qml.read_q_matrix(tmp_path / "new.csv").astype(int))


def test_features_line_up_with_the_truth():
    [example], _ = collect_examples(SMALL.replace(tests=1), EntryTrainer())
    test = example.test.simulate()
    assert len(example.features) == example.q.size
    assert (example.q != example.truth).sum() == 3
    assert sorted(example.truth.sum(axis=1)) == sorted(test.true_q_matrix.sum(axis=1))


def test_saved_features_serve_other_settings_and_a_larger_grid(tmp_path, extractions):
    out = tmp_path / "model.skops"
    qml.train(SMALL, out, n_jobs=1)
    resumed = qml.train(SMALL.replace(tests=12), out, method="rf-l", max_depth=3, n_jobs=1)
    assert len(extractions) == 12
    fresh = qml.train(SMALL.replace(tests=12), method="rf-l", max_depth=3, n_jobs=1)
    np.testing.assert_array_equal(resumed.model.forest.thresholds, fresh.model.forest.thresholds)
    qml.train(SMALL, out, seed=1, n_jobs=1)
    assert len(extractions) == 34


def test_failed_tests_go_on_the_card_and_are_tried_again(monkeypatch, tmp_path):
    grid, out = SMALL.replace(block=[{}, {"name": "short", "tests": 1, "n_items": 6}]), tmp_path
    features = ItemTrainer.features
    with monkeypatch.context() as patch, pytest.warns(DataWarning, match="1 of 11 tests failed"):
        patch.setattr(
            ItemTrainer, "features", lambda self, task: features(self, task) / (len(task.q) - 6)
        )
        card = qml.train(grid, out, n_jobs=1).cards["rf-p"]
    assert card["tests"]["failed"] == 1 and card["first_failures"][0]["block"] == "short"
    assert qml.train(grid, out, n_jobs=1).cards["rf-p"]["tests"]["failed"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["published", "--attributes", 9], "from 2 to 8"),
        (["published", "--attributes", 1], "from 2 to 8"),
        (["published", "--set", "n_attributes=[3,4]"], "has 3, 4"),
        (["published", "--set", "tests=1"], "at least two"),
        (["published", "--forest", "max_depth=-1"], "max_depth"),
        (["published", "--forest", "held_out=1"], "held_out"),
        (["published", "--seed", -1], "seed"),
        (["published", "--jobs", 0], "n_jobs"),
        (["published", "--method", "gdi"], "method must be"),
        (["published", "--out", "one.skops"], "three files"),
        (["published", "--method", "forest", "--out", "new.skops"], "set wrong"),
        (["published", "--method", "rf-p", "--out", "mine.csv"], "did not write it"),
        (["published", "--checkpoint", "mine.csv"], "as a checkpoint"),
        (["published", "--checkpoint", "mine.sqlite"], "another program"),
        (["paper"], "--out"),
        (["papr"], "paper"),
    ],
)
def test_mistakes_are_named_before_any_work(
    arguments, message, command, tmp_path, monkeypatch, extractions
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QML_MODELS", "models")
    Path("mine.csv").write_text("person,item\n" * 50)
    sqlite3.connect("mine.sqlite").execute("CREATE TABLE persons (name)").connection.close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = command("train", "--jobs", 1, *arguments)
    assert result.status == 2 and message in result.err and not extractions
    assert all(path.read_bytes() == content for path, content in before.items())


def test_the_split_is_a_partition_of_the_tests():
    learning, unseen = split_by_test(list(range(20)), 0.3, seed=0)
    assert len(unseen) == 6 and sorted(learning + unseen) == list(range(20))


def test_calibration_error_worked_by_hand():
    chances, truth = np.array([0.25, 0.25, 0.25, 0.25, 0.9, 1.0]), np.array([1, 0, 0, 0, 0, 1])
    assert calibration_error(chances, truth) == pytest.approx(0.9 / 6)


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        ([0.02, 0.03, 0.01, 0.02], "It is better than"),
        ([-0.02, -0.03, -0.01, -0.02], "It is worse than"),
        ([0.04, -0.02, 0.01, 0.01], "not shown to be better"),
        ([0, 0, 0], "not shown to be better"),
        ([0.5], "cannot show"),
    ],
)
def test_the_card_says_whether_the_new_model_is_better(gains, words):
    assert words in verdict(pd.Series(gains))


def test_the_default_forest_is_the_one_on_its_card():
    path, grid = SHIPPED / "forest.skops", qml.Grid.read("default")
    card = json.loads(path.with_suffix(".card.json").read_text())
    assert hashlib.sha256(path.read_bytes()).hexdigest() == card["file"]["sha256"]
    assert card["grid"] | {"training": grid.training} == grid.table
    assert card["feature_version"] == EntryTrainer().feature_set


def test_none_reaches_scikit_learn_as_a_setting(command, tmp_path):
    small = "--attributes 2 --method rf-p --set tests=3 --jobs 1 --forest n_estimators=2"
    arguments = "--forest", "max_features=None", "--out", tmp_path / "own.skops"
    assert command("train", "published", *small.split(), *arguments).status == 0
    card = json.loads((tmp_path / "own.card.json").read_text())
    assert card["forest_settings"]["max_features"] is None
    with pytest.raises(qml.InputError, match="cannot hold None"):
        qml.Grid(training={"max_features": None}).write(tmp_path / "grid.toml")
