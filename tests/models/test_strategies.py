import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning
from qml.simulation.other_models import simulate_mix_dina

ITEMS = [f"item{number}" for number in range(18)]
ROWS = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]] * 3
COUNTING = pd.DataFrame(ROWS, ITEMS, ["count", "add", "carry"])
RECALL = pd.DataFrame(ROWS[3:] + ROWS[:3], ITEMS, ["add", "carry", "recall"])
NAMED = {"counting": COUNTING, "recall": RECALL}


@pytest.fixture(scope="module")
def mixed():
    return simulate_mix_dina(NAMED, [0.3, 0.7], distribution="correlated")


def test_ms_dina_gives_the_deviance_of_r(dataset, data_folder):
    q = pd.read_csv(data_folder("simulated") / "true_q_matrix.csv", index_col=0)
    other = q.iloc[:, [2, 0, 1]].set_axis(q.columns, axis=1).mul(q.sum(axis=1) == 2, axis=0)
    model = qml.MultiStrategyDINA([q, other]).fit(dataset("simulated")[0])
    # GDINA 2.9.12, with "MSDINA" for the items that have a second strategy
    assert -2 * model.log_likelihood_ == pytest.approx(27683.404, abs=0.1)
    assert model.n_parameters_ == 37


def test_ms_dina_with_one_strategy_twice_is_dina(dataset, reference):
    responses, q = dataset("simulated_gaps")
    deviance = -2 * qml.MultiStrategyDINA([q, q]).fit(responses).log_likelihood_
    assert deviance == pytest.approx(reference("simulated_gaps")["DINA"]["deviance"], abs=0.1)


def test_labels_follow_the_q_matrices_whatever_the_seed_and_order(mixed):
    first = qml.MixDINA(NAMED).fit(mixed.responses)
    assert first.mixing_proportions_["counting"] == pytest.approx(0.3, abs=0.05)
    assert (
        first.predict_strategy(mixed.responses) == mixed.strategies
    ).mean() > 0.78  # 0.7 by chance
    for seed in range(1, 4):
        turned = {"recall": RECALL.iloc[::-1, ::-1], "counting": COUNTING}
        other = qml.MixDINA(turned, random_state=seed).fit(mixed.responses)
        for method in ("predict_strategy_proba", "predict_proba"):
            expected, found = (getattr(fit, method)(mixed.responses) for fit in (first, other))
            pd.testing.assert_frame_equal(found[expected.columns], expected, atol=0.01)


def test_strategy_posterior(mixed):
    responses = mixed.responses.copy()
    responses.iloc[0] = np.nan
    model = qml.MixDINA([COUNTING, RECALL], n_init=1).fit(responses)
    chances = model.predict_strategy_proba(responses)
    assert chances.iloc[0].isna().all()
    assert np.isnan(model.predict_strategy(responses).iloc[0])
    np.testing.assert_allclose(chances.mean(), model.mixing_proportions_, atol=1e-3)
    assert model.n_parameters_ == 18 * 4 + 2 * 4 + 1


def test_three_strategies_as_arrays():
    q = [np.array(ROWS[shift:] + ROWS[:shift]) for shift in (0, 3, 5)]
    test = simulate_mix_dina(q, [0.2, 0.3, 0.5], n_persons=2000)
    model = qml.MixDINA(q, "independent").fit(test.responses.to_numpy())
    np.testing.assert_allclose(model.mixing_proportions_, [0.2, 0.3, 0.5], atol=0.06)
    assert (model.predict_strategy(test.responses.to_numpy()) == test.strategies).mean() > 0.62


def test_common_items_can_share_their_parameters():
    other = pd.concat([COUNTING.iloc[:6], RECALL.iloc[6:].set_axis(COUNTING.columns, axis=1)])
    errors = np.tile([0.1, 0.15], (36, 1))
    responses = simulate_mix_dina([COUNTING, other], errors=errors).responses
    free, tied = (
        qml.MixDINA([COUNTING, other], tie_common_items=tie).fit(responses) for tie in (False, True)
    )
    assert free.n_parameters_ - tied.n_parameters_ == 12
    assert 0 < 2 * (free.log_likelihood_ - tied.log_likelihood_) < 33  # chi-square at .001
    assert list(tied.item_parameters_.index[5:8]) == [("item5", "all"), ("item6", 1), ("item6", 2)]


@pytest.mark.filterwarnings("ignore:The chains have not mixed")
@pytest.mark.parametrize("method", ["em", "mcmc"])
@pytest.mark.parametrize("names", [{1: 1, 2: 2}, {1: 2, 2: 1}])
def test_known_persons_label_strategies_with_one_q_matrix(names, method):
    errors = np.tile([[0.05, 0.05], [0.5, 0.05], [0.5, 0.05], [0.05, 0.05]], (9, 1))
    test = simulate_mix_dina([COUNTING, COUNTING], errors=errors, n_persons=600)
    strategies = test.strategies.map(names)
    model = qml.MixDINA([COUNTING, COUNTING], "independent", method, n_chains=2, chain_length=100)
    with pytest.raises(qml.InputError, match="same Q-matrix"):
        model.fit(test.responses)
    model.fit(test.responses, known_strategies=strategies.head(12))
    assert (model.predict_strategy(test.responses) == strategies).mean() > 0.8


def test_strategies_that_differ_in_column_names_alone_are_pointed_out(mixed):
    renamed = COUNTING.set_axis(RECALL.columns, axis=1)
    with pytest.warns(DataWarning, match="but for the names of its columns"):
        qml.MixDINA([COUNTING, renamed], n_init=1).fit(mixed.responses)


@pytest.mark.parametrize(
    ("q", "message"),
    [
        (COUNTING, "list of two or more.*one DataFrame"),
        ([COUNTING], "list of two or more.*received 1"),
        ([COUNTING, RECALL.iloc[1:]], "strategy 2 must list the same items.*'item0'"),
        ([COUNTING, np.ones((18, 2))], r"strategy 2 must have the shape \(18, 3\)"),
        ([COUNTING, 2 * RECALL], "strategy 2 must hold only 0 and 1"),
        ([COUNTING, RECALL.mul(np.arange(18) > 0, axis=0)], "strategy 2 gives no attribute"),
        ([COUNTING, RECALL.assign(spare=0)], "no item to attribute 'spare'"),
    ],
)
def test_bad_q_matrices_are_named(mixed, q, message):
    with pytest.raises(qml.InputError, match=message):
        qml.MixDINA(q).fit(mixed.responses)


@pytest.mark.parametrize(
    ("known", "message"),
    [({0: "recall"}, "not in X: 0"), ({1: "guessing"}, "holds 'guessing'"), ([1], "must map")],
)
def test_bad_known_strategies_are_named(mixed, known, message):
    with pytest.raises(qml.InputError, match=message):
        qml.MixDINA(NAMED).fit(mixed.responses, known_strategies=known)
