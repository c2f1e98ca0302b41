"""`Forest` against scikit-learn and by hand, and every kind of damage."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier

import qml
from qml.errors import ModelFileError
from qml.forests.forest import Forest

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


def test_a_regressor_may_have_several_targets():
    fitted = ExtraTreesRegressor(4, random_state=0).fit(ROWS, ROWS[:, :3] ** 2)
    predicted = Forest.from_scikit_learn(fitted).predict(NEW_ROWS)
    np.testing.assert_allclose(predicted, fitted.predict(NEW_ROWS), atol=1e-5)


def test_joined_forests_vote_by_their_numbers_of_trees():
    small, large = classifier(2, 1, min_samples_leaf=5), classifier(6, 2)
    joined = Forest.join([Forest.from_scikit_learn(part) for part in (small, large)])
    expected = 0.25 * small.predict_proba(NEW_ROWS) + 0.75 * large.predict_proba(NEW_ROWS)
    np.testing.assert_allclose(joined.predict(NEW_ROWS), expected, atol=1e-6)


def stump():
    """Feature 1 at or below 0.5 gives (1, 0), and above it (0.25, 0.75)."""
    return Forest(
        roots=np.array([0], np.int32),
        features=np.array([1, -1, -1], np.int16),
        thresholds=np.array([0.5, 0, 0], np.float32),
        links=np.array([2, 0, 1], np.int32),
        values=np.array([[1, 0], [0.25, 0.75]], np.float32),
        n_features=2,
    )


def test_a_tree_walked_by_hand():
    assert stump().predict([[9, 0.5], [-9, 0.51]]).tolist() == [[1, 0], [0.25, 0.75]]
    assert stump().predict(np.empty((0, 2))).shape == (0, 2)
    with pytest.raises(ValueError, match="2 features"):
        stump().predict(np.ones((1, 3)))


@given(st.integers(0, 1000), st.sampled_from([1e-3, 1, 1e6]), st.sampled_from([None, 6]))
def test_rows_beside_a_threshold_go_the_way_of_scikit_learn(seed, scale, max_leaf_nodes):
    generator = np.random.default_rng(seed)
    rows, labels = scale * generator.normal(size=(40, 1)), generator.integers(3, size=40)
    fitted = RandomForestClassifier(2, max_leaf_nodes=max_leaf_nodes, random_state=0)
    fitted.fit(rows, labels)
    cuts = np.concatenate([tree.tree_.threshold for tree in fitted]).astype(np.float32)
    edges = np.concatenate(
        [cuts, np.nextafter(cuts, cuts - scale), np.nextafter(cuts, cuts + scale)]
    )
    found = Forest.from_scikit_learn(fitted).predict(edges[:, None])
    np.testing.assert_allclose(found, fitted.predict_proba(edges[:, None]), atol=1e-6)


DAMAGE = {
    "no tree": {"roots": np.int32([])},
    "a root past the end": {"roots": np.int32([3])},
    "a negative feature": {"features": np.int16([-2, -1, -1])},
    "a split as the last node": {"features": np.int16([1, -1, 0])},
    "a root before the start": {"roots": np.int32([-1])},
    "a link to itself": {"links": np.int32([0, 0, 1])},
    "a link backwards": {"links": np.int32([-1, 0, 1])},
    "a link just past the end": {"links": np.int32([3, 0, 1])},
    "a leaf before the values": {"links": np.int32([2, -1, 1])},
    "a leaf past the values": {"links": np.int32([2, 0, 2])},
    "a short array": {"thresholds": np.float32([0.5])},
    "another type": {"links": np.int64([2, 0, 1])},
    "not an array": {"links": [2, 0, 1]},
    "flat values": {"values": np.float32([1, 0])},
    "too few features": {"n_features": 1},
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_arrays_are_refused_also_from_a_file(damage, tmp_path):
    with pytest.raises(ModelFileError, match="damaged"):
        replace(stump(), **damage)
    forest = stump()
    vars(forest).update(damage)
    qml.save(forest, tmp_path / "forest.skops")
    with pytest.raises(ModelFileError, match="damaged"):
        qml.load(tmp_path / "forest.skops")


def test_a_saved_forest_predicts_the_same(tmp_path):
    qml.save(stump(), tmp_path / "forest.skops")
    assert qml.load(tmp_path / "forest.skops").predict([[0, 1]]).tolist() == [[0.25, 0.75]]
