from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier

from qml.errors import InputError, ModelFileError
from qml.forests.forest import Forest
from qml.forests.growing import check_forest_settings, grow_classifier

GENERATOR = np.random.default_rng(0)
ROWS, NEW_ROWS = GENERATOR.normal(size=(2, 200, 4))
LABELS = (ROWS[:, 0] + GENERATOR.normal(size=200) > 0) + 2 * (ROWS[:, 1] > 0)


def classifier(n_trees=4, seed=0, **settings):
    return RandomForestClassifier(n_trees, random_state=seed, **settings).fit(ROWS, LABELS)


@pytest.mark.parametrize(
    "settings", [{}, {"min_samples_leaf": 9}, {"max_leaf_nodes": 12}, {"min_samples_split": 999}]
)
def test_the_predictor_matches_scikit_learn(settings):
    fitted = classifier(**settings)
    rows = np.vstack([ROWS, NEW_ROWS])
    predicted = Forest.from_scikit_learn(fitted).predict(rows)
    np.testing.assert_allclose(predicted, fitted.predict_proba(rows), atol=1e-6)


def test_a_regressor_is_exported_too():
    fitted = ExtraTreesRegressor(4, random_state=0).fit(ROWS, ROWS[:, 0] ** 2)
    predicted = Forest.from_scikit_learn(fitted).predict(NEW_ROWS)[:, 0]
    np.testing.assert_allclose(predicted, fitted.predict(NEW_ROWS), atol=1e-5)


def test_joined_forests_vote_by_their_numbers_of_trees():
    small, large = classifier(2, 1, min_samples_leaf=5), classifier(6, 2)
    joined = Forest.join([Forest.from_scikit_learn(part) for part in (small, large)])
    expected = 0.25 * small.predict_proba(NEW_ROWS) + 0.75 * large.predict_proba(NEW_ROWS)
    np.testing.assert_allclose(joined.predict(NEW_ROWS), expected, atol=1e-6)


def test_a_class_never_seen_keeps_its_place():
    forest = grow_classifier(ROWS, 2 * LABELS, 8, {"n_estimators": 12, "bootstrap": False}, 0)
    assert len(forest.roots) == 12
    np.testing.assert_allclose(forest.predict(ROWS), np.eye(8)[2 * LABELS], atol=1e-9)


@pytest.mark.parametrize(
    ("array", "value"), [("roots", -1), ("features", 4), ("links", 0), ("links", 10**6)]
)
def test_indices_that_lead_nowhere_are_refused(array, value):
    forest = Forest.from_scikit_learn(classifier())
    damaged = getattr(forest, array).copy()
    damaged[0] = value
    with pytest.raises(ModelFileError):
        replace(forest, **{array: damaged})


@pytest.mark.parametrize(
    "settings",
    [
        {"trees": 5},
        {"n_estimators": 0},
        {"max_depth": "deep"},
        {"random_state": 1},
        {"bootstrap": False, "max_samples": 0.5},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        check_forest_settings(settings, 4)
