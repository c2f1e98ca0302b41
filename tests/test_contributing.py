"""The recipes in CONTRIBUTING.md: an item model or a reviser is one class and one registration."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qml
from qml.engine.items import ITEM_MODELS
from qml.revision.methods import METHODS

PAGE = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text(encoding="utf-8")
RECIPES = {"__name__": "qml.recipes"}
exec("".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), RECIPES)


@pytest.fixture
def test(monkeypatch):
    monkeypatch.setitem(ITEM_MODELS, "majority", RECIPES["Majority"])
    generator = np.random.default_rng(0)
    q = np.vstack([np.tile(np.eye(3), (3, 1)), np.ones((3, 3))])
    equipped = generator.integers(2, size=(2000, 3)) @ q.T > q.sum(axis=1) / 2
    return generator.random(equipped.shape) < np.where(equipped, 0.9, 0.2), q


def test_an_item_model_is_fitted_tabulated_compared_and_saved(test, tmp_path):
    X, q = test
    model = qml.GDINA(q, "majority", monotone=True, prior=(2, 2)).fit(X)
    np.testing.assert_allclose(
        model.item_parameters_[["guess", "slip"]], [[0.2, 0.1]] * 12, atol=0.04
    )
    assert model.parameter_tables(X).items["standard_error"].between(0.005, 0.03).all()
    assert qml.fit_statistics(model, X)["rmsea2"] < 0.02
    table = qml.compare_models({"new": model, "dina": qml.GDINA(q, "dina").fit(X)}, X)
    assert table["bic"].idxmin() == "new"
    qml.save(model, tmp_path / "model.skops")
    assert qml.load(tmp_path / "model.skops").score(X) == model.score(X)


@pytest.mark.parametrize("rule", ["auto", "wald"])
def test_an_item_model_is_among_the_choices(test, rule):
    X, q = test
    assert qml.GDINA(q, rule).fit(X).item_models_[9:] == ["majority"] * 3


def test_a_grid_derived_from_an_item_model_simulates_saturated_items(test):
    X, q = test
    assert qml.derive_grid(qml.GDINA(q, "majority").fit(X), X).table["item_model"] == "gdina"


def test_a_reviser_serves_the_estimator_the_commands_and_a_study(monkeypatch, tmp_path, command):
    monkeypatch.setitem(METHODS, "prune", RECIPES["Prune"])
    monkeypatch.chdir(tmp_path)
    simulated = qml.simulate(n_attributes=3, n_items=12, quality="high", item_model="dina")
    X, truth = simulated.responses, simulated.true_q_matrix
    q = truth.copy()
    q.loc["Item1", "A2"] = 1

    reviser = qml.QMatrixReviser(q, "prune").fit(X)
    assert reviser.q_matrix_.equals(truth)
    assert qml.QMatrixReviser(q, "prune", locked=["Item1"]).fit(X).q_matrix_.equals(q)
    qml.save(reviser, "reviser.skops")
    assert qml.load("reviser.skops").predict(X).equals(reviser.predict(X))

    X.to_csv("x.csv")
    q.to_csv("q.csv")
    assert command("revise", "x.csv", "q.csv", "--method", "prune", "--out", "new.csv").status == 0
    np.testing.assert_array_equal(pd.read_csv("new.csv", index_col=0), truth)
    assert qml.analyze(X, q, method="prune").revised.q_matrix.equals(truth)
    study = qml.run_study({"tests": 2, "n_attributes": 3, "wrong": 0.1}, ["prune"], n_jobs=1)
    assert study.summary().loc["prune", ["tests", "failed"]].tolist() == [2, 0]
