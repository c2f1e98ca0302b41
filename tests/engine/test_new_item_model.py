"""The recipe in CONTRIBUTING.md: an item model is one class and one registration."""

import numpy as np
import pytest

import qml
from qml.engine.items import ITEM_MODELS
from qml.engine.items.pooled import PooledItems
from qml.profiles import all_profiles


class Majority(PooledItems):
    """An item takes more than half of its attributes."""

    @staticmethod
    def equipped(n_classes):
        return all_profiles(n_classes.bit_length() - 1).mean(axis=1) > 0.5


@pytest.fixture
def test(monkeypatch):
    monkeypatch.setitem(ITEM_MODELS, "majority", Majority)
    generator = np.random.default_rng(0)
    q = np.vstack([np.tile(np.eye(3), (3, 1)), np.ones((3, 3))])
    equipped = generator.integers(2, size=(2000, 3)) @ q.T > q.sum(axis=1) / 2
    return generator.random(equipped.shape) < np.where(equipped, 0.9, 0.2), q


def test_it_is_fitted_tabulated_compared_and_saved(test, tmp_path):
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
def test_it_is_among_the_choices(test, rule):
    X, q = test
    assert qml.GDINA(q, rule).fit(X).item_models_[9:] == ["majority"] * 3
