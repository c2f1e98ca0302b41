"""What the shipped default forest promises."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qml
from qml.errors import DataWarning, ModelFileError
from qml.revision import evidence
from qml.revision.methods.forest import (
    DOUBTS,
    FEATURE_NAMES,
    entry_features,
    network_share,
    with_blend,
)
from qml.revision.prepared import PreparedTest
from qml.revision.shipped import shipped_model
from qml.revision.training.entries import EntryTrainer
from qml.revision.training.examples import Example

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1" / "forest"


def errors_before_and_after(n_tests, **condition):
    errors = np.zeros(2)
    for seed in range(n_tests):
        test = qml.simulate(random_state=seed, **condition)
        revised = PreparedTest(test.responses, test.q_matrix).revise("forest").q
        errors += [
            np.sum(test.true_q_matrix.to_numpy() != q) for q in (test.q_matrix.values, revised)
        ]
    return errors


# With the gaps, the answers that remain speak against one right entry too.
@pytest.mark.parametrize(("name", "most_false_changes"), [("simulated", 0), ("simulated_gaps", 1)])
def test_it_finds_both_wrong_entries(dataset, data_folder, name, most_false_changes):
    X, q = dataset(name)
    truth = qml.read_q_matrix(data_folder(name) / "true_q_matrix.csv").to_numpy()
    wrong = qml.QMatrixReviser(q).fit(X).q_matrix_.to_numpy() != truth
    assert wrong[q.to_numpy() != truth].tolist() == [False, False]
    assert wrong.sum() <= most_false_changes


@pytest.mark.parametrize(
    "condition",
    [
        {},
        {"n_attributes": 7, "n_items": 42, "density": 0.2, "item_model": "mixed"},
        {"missing": "booklets", "missing_rate": 0.3},
        {"n_persons": 3000, "distribution": "correlated", "softness": 0.5, "density": 0.25},
    ],
)
def test_it_halves_the_errors(condition):
    before, after = errors_before_and_after(3, **{"n_items": 24, "wrong": 0.15} | condition)
    assert after < before / 2


def test_it_leaves_a_right_q_matrix_alone_where_no_diagnosis_model_fits():
    _, after = errors_before_and_after(
        4, n_attributes=3, n_items=24, n_persons=2000, density=0.25, distribution="correlated",
        correlation=0.8, softness=0.8, general_ability=0.4, quality="guessable",
    )  # fmt: skip
    assert after <= 4


def test_it_gains_where_traits_outside_the_q_matrix_link_the_items():
    before, after = errors_before_and_after(
        8, n_attributes=4, n_items=32, identities=0, density=0.2, most_attributes=2, repetition=0.4,
        distribution="correlated", correlation=0.7, softness=0.6, nuisance=0.6, quality="open",
        item_model="dina", wrong=0.1, error_rule="anywhere",
    )  # fmt: skip
    assert after < 0.8 * before


@pytest.mark.parametrize("name", ["ecpe", "probability", "fractions"])
def test_it_changes_little_of_a_real_test(dataset, name):
    X, q = dataset(name)
    assert (PreparedTest(X, q).revise("forest").q != q).to_numpy().mean() <= 0.1


def test_it_warns_beyond_its_training():
    test = qml.simulate(n_attributes=2, n_items=80, n_persons=300)
    with pytest.warns(DataWarning, match="number of items for each attribute is 40"):
        qml.QMatrixReviser(test.q_matrix).fit(test.responses)


def test_it_does_not_warn_of_a_usual_test(dataset):
    X, q = dataset("simulated")
    with warnings.catch_warnings(action="error"):
        assert len(qml.QMatrixReviser(q).fit(X).changes_)


def test_a_forest_for_other_features_is_refused(dataset):
    X, q = dataset("simulated")
    method = qml.EntryForest(**vars(shipped_model("forest", 3)) | {"feature_version": 0})
    with pytest.raises(ModelFileError, match="features of this release"):
        qml.QMatrixReviser(q, method).fit(X)


def test_a_forest_of_the_first_features_reads_them_as_it_did():
    entries = pd.read_csv(VERSION_1 / "entries.csv")
    expected, q = entries.pop("probability"), entries["expert"].to_numpy().reshape(-1, 3)
    features = entries.reindex(columns=FEATURE_NAMES, fill_value=0.5).to_numpy(np.float32)
    revision = qml.load(VERSION_1 / "forest.skops").decide(features, q)
    np.testing.assert_allclose(revision.probabilities.ravel(), expected, atol=1e-6)


def test_a_forest_of_the_first_features_still_revises(dataset, data_folder):
    X, q = dataset("simulated")
    with pytest.warns(DataWarning, match="trained on 600 to 600"):
        reviser = qml.QMatrixReviser(q, qml.load(VERSION_1 / "forest.skops")).fit(X)
    truth = qml.read_q_matrix(data_folder("simulated") / "true_q_matrix.csv")
    np.testing.assert_array_equal(reviser.q_matrix_, truth)


@settings(max_examples=15)
@given(
    n_attributes=st.integers(2, 5),
    extra_items=st.integers(0, 8),
    n_persons=st.integers(12, 60),
    missing_rate=st.sampled_from([0, 0.5]),
    missing=st.sampled_from(["mcar", "booklets"]),
)
def test_features_are_finite_on_tiny_tests(n_attributes, extra_items, **condition):
    test = qml.simulate(n_attributes=n_attributes, n_items=n_attributes + extra_items, **condition)
    task = PreparedTest(test.responses, test.q_matrix).task
    features = entry_features(task)
    assert features.shape == (task.q.size, len(FEATURE_NAMES))
    assert np.isfinite(features).all()


def test_sampling_down_keeps_an_item_that_few_answered(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_ANSWERS_PER_ITEM", 100)
    test = qml.simulate(n_persons=5000)
    X = test.responses.copy()
    X.iloc[8:, -1] = np.nan
    found = evidence.gather_evidence(PreparedTest(X, test.q_matrix).task)
    assert found["answers_per_item"] == pytest.approx(100, abs=2)
    assert set(found) == set(FEATURE_NAMES)
    assert all(np.isfinite(values).all() for values in found.values())


def test_the_blend_by_hand():
    features = np.zeros((1, len(FEATURE_NAMES)))
    features[0, DOUBTS] = [1, 0.5, 0, 0.5]
    added = with_blend(features, np.array([0.2, 0.1, 0.2, 0.3]))[0, len(FEATURE_NAMES) :]
    np.testing.assert_allclose(added, [0.4, 0.5, 0.2, 0.1, 0.2, 0.3], atol=1e-3)


@pytest.mark.parametrize(
    ("weights", "share"),
    [
        ([0.1, 0.1, 0.1, 0.7], 1),
        ([0.1, 0.3, 0.1, 0.5], 0.4),
        ([0.6, 0.0, 0.0, 0.4], 0),
        ([0.0, 0.1, 0.9], 0),  # a forest of the first features has no network
    ],
)
def test_the_networks_share_by_hand(weights, share):
    assert network_share(np.array(weights)) == pytest.approx(share)


def test_training_learns_which_posterior_to_trust_in_which_test():
    generator, q = np.random.default_rng(0), np.zeros((20, 3), int)

    def example(sound):
        truth = generator.random(q.shape) < 0.2
        features = np.zeros((q.size, len(FEATURE_NAMES)), np.float32)
        features[:, FEATURE_NAMES.index("residual_square")] = sound
        features[:, DOUBTS] = generator.random((q.size, 4)) < 0.2
        features[:, DOUBTS[sound]] = truth.ravel()
        return Example(None, features, q, truth)

    examples = [example(sound) for sound in [0, 1, 2, 3] * 20]
    model = EntryTrainer().fit(examples, {"n_estimators": 5}, 0, 1)
    summaries = [example(sound).features.mean(axis=0) for sound in range(4)]
    np.testing.assert_allclose(model.trust.predict(summaries), np.eye(4), atol=0.1)
