"""What the shipped default forest promises."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import qml
from qml.analysis.demo import demo_test
from qml.errors import DataWarning, ModelFileError
from qml.revision import sample
from qml.revision.evidence import FEATURE_NAMES, entry_features, gather_evidence
from qml.revision.methods.forest import ERRORS, shipped_forest, stack
from qml.revision.prepared import PreparedTest
from qml.revision.rows import choose_rows
from qml.revision.training.entries import EntryTrainer
from qml.revision.training.examples import Example

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1"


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
        {"error_rule": "mistag", "most_attributes": 1, "softness": 0.5},
        {"error_rule": "swap", "density": 0.3},
        {"error_rule": "forget", "density": 0.3},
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
    test = qml.simulate(n_attributes=2, n_items=200, n_persons=300)
    with pytest.warns(DataWarning, match="number of items for each attribute is 100"):
        qml.QMatrixReviser(test.q_matrix).fit(test.responses)


def test_it_does_not_warn_of_a_usual_test(dataset):
    X, q = dataset("simulated")
    with warnings.catch_warnings(action="error"):
        assert len(qml.QMatrixReviser(q).fit(X).changes_)


def test_a_forest_for_other_features_is_refused(dataset):
    X, q = dataset("simulated")
    method = qml.EntryForest(**shipped_forest().get_params() | {"columns": ["unheard_of"]})
    with pytest.raises(ModelFileError, match="features of this release"):
        qml.QMatrixReviser(q, method).fit(X)


def test_forests_trained_with_release_0_1_lose_at_most_a_hundredth():
    released = pd.read_csv(VERSION_1 / "forest_qrr.csv", index_col="seed")
    forests = {name: qml.load(VERSION_1 / name / "forest.skops") for name in released}
    found, moved = released * np.nan, released * np.nan
    for seed in released.index:
        test = qml.simulate(
            n_attributes=3, n_items=15, n_persons=500, wrong=0.15, distribution="correlated",
            softness=0.5 * (seed % 2), random_state=seed,
        )  # fmt: skip
        prepared = PreparedTest(test.responses, test.q_matrix)
        features, truth = entry_features(prepared.task), prepared.arrange(test.true_q_matrix)
        for name, forest in forests.items():
            found.loc[seed, name] = (forest.decide(features, prepared.task.q).q == truth).mean()
            moved.loc[seed, name] = np.ptp(
                forest.log_odds(features) - shipped_forest().log_odds(features)
            )
    assert (found.mean() >= released.mean() - 0.01).all()
    assert (moved > 0).all(axis=None)  # the user's trees still have a say


def test_a_forest_of_the_first_features_still_revises(dataset, data_folder):
    X, q = dataset("simulated")
    with pytest.warns(DataWarning, match="trained on 600 to 600"):
        reviser = qml.QMatrixReviser(q, qml.load(VERSION_1 / "forest" / "forest.skops")).fit(X)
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
    monkeypatch.setattr(sample, "MAX_ANSWERS_PER_ITEM", 100)
    test = qml.simulate(n_persons=5000)
    X = test.responses.copy()
    X.iloc[8:, -1] = np.nan
    found = gather_evidence(PreparedTest(X, test.q_matrix).task)
    assert found["answers_per_item"] == pytest.approx(100, abs=2)
    assert set(found) == set(FEATURE_NAMES)
    assert all(np.isfinite(values).all() for values in found.values())


@pytest.mark.parametrize(
    ("errors", "row"),
    [
        ([0.6, 0.48, 0], [0, 1, 0]),  # a swap is made whole,
        ([0.44, 0.52, 0], [1, 0, 0]),  # or not at all
        ([0.05, 0.7, 0], [1, 1, 0]),
        ([0.9, 0.4, 0.3], [0, 1, 0]),  # no row is left empty
        ([0.2, 0.2, 0.1], [1, 0, 0]),
    ],
)
def test_a_row_is_decided_as_a_whole(errors, row):
    assert choose_rows(np.array([[1, 0, 0]]), np.array([errors])).tolist() == [row]


def test_clear_answers_dispute_the_wrong_entries_and_support_the_others():
    test = qml.simulate(n_items=24, quality="high", wrong=0.1, error_rule="mistag")
    verdicts = qml.QMatrixReviser(test.q_matrix).fit(test.responses).verdicts_.to_numpy()
    wrong = (test.q_matrix != test.true_q_matrix).to_numpy()
    assert (verdicts[wrong] == "disputed").all()
    assert (verdicts[~wrong] == "supported").mean() > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_coin_flips_cannot_tell(seed):
    q = qml.simulate(density=0.3, random_state=seed).q_matrix
    reviser = qml.QMatrixReviser(q).fit(np.random.default_rng(seed).integers(2, size=(500, 20)))
    assert reviser.changes_.empty
    assert (reviser.verdicts_ == "cannot tell").to_numpy().mean() > 0.95


def test_ecpe_does_not_vouch_for_the_entries_that_every_method_disputes(dataset):
    X, q = dataset("ecpe")
    verdicts = qml.QMatrixReviser(q).fit(X).verdicts_
    assert "supported" not in (
        verdicts.loc["E9", "morphosyntactic"],
        verdicts.loc["E13", "lexical"],
    )


def test_reverse_keyed_items_do_not_hide_the_errors_in_others():
    test = demo_test(0)
    reverse = test.responses.assign(Q05=lambda X: 1 - X["Q05"], Q12=lambda X: 1 - X["Q12"])
    plain, despite = (
        qml.QMatrixReviser(test.q_matrix).fit(X).q_matrix_ for X in (test.responses, reverse)
    )
    assert despite.equals(plain) and (plain != test.q_matrix).sum().sum() >= 2


def made_up(generator, sound):
    """A test in which only the posterior numbered `sound` marks the wrong entries."""
    q, truth = np.zeros((20, 3), int), generator.random((20, 3)) < 0.2
    features = np.zeros((q.size, len(FEATURE_NAMES)), np.float32)
    features[:, FEATURE_NAMES.index("residual_square")] = sound
    features[:, ERRORS] = generator.random((q.size, 2)) < 0.2
    features[:, ERRORS[sound]] = truth.ravel()
    return Example(None, features, q, truth)


def test_training_afresh_learns_which_posterior_to_trust_in_which_test():
    generator = np.random.default_rng(0)
    examples = [made_up(generator, sound) for sound in [0, 1] * 20]
    model = EntryTrainer(afresh=True).fit(examples, {"n_estimators": 5}, 0, 1)
    summaries = [made_up(generator, sound).features.mean(axis=0) for sound in range(2)]
    np.testing.assert_allclose(model.stacking.predict(summaries), np.eye(2), atol=0.1)


def test_a_small_grid_only_nudges_the_shipped_model_whatever_it_teaches():
    generator = np.random.default_rng(0)
    examples = [made_up(generator, 0) for _ in range(30)]
    misleading = [example._replace(truth=~example.truth) for example in examples]
    model, features = EntryTrainer().fit(misleading, {}, 0, 1), examples[0].features
    assert 0 < np.abs(model.log_odds(features) - shipped_forest().log_odds(features)).max() < 0.15


@pytest.mark.parametrize(("weights", "expected"), [((0, 1.3), 0.8), ((0.25, 0.5), 0.45)])
def test_stacking_is_never_surer_than_the_posteriors(weights, expected):
    features = np.zeros((1, len(FEATURE_NAMES)))
    features[:, ERRORS] = 0.2, 0.8
    assert expit(stack(features, np.array(weights))) == pytest.approx(expected)
