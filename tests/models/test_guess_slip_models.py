"""What NIDA, polytomous DINA, MS-DINA and Mix-DINA must all do."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import qml
from qml.errors import DataWarning
from qml.simulation.other_models import (
    simulate_mix_dina,
    simulate_multi_strategy,
    simulate_nida,
    simulate_polytomous,
)

ITEMS = [f"item{number}" for number in range(12)]
ROWS = [[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 2 + [[1, 1, 0], [0, 1, 1], [1, 0, 1]] * 2
Q = pd.DataFrame(ROWS, ITEMS, ["add", "borrow", "carry"])
OTHER = Q.iloc[[6, 7, 2, 3, 4, 5, 0, 1, 8, 10, 11, 9]].set_axis(ITEMS)
STEPS = pd.concat({1: Q, 2: OTHER.iloc[:8], 3: Q.iloc[:3]}).swaplevel()
# So many persons and errors keep every estimate off the bounds, where the usual theory holds.
SETTINGS = {
    "n_persons": 12_000,
    "errors": (0.15, 0.25),
    "missing_rate": 0.15,
    "distribution": "correlated",
}
TOPS = [1, 2, 3] * 4

KINDS = {
    "nida": (qml.NIDA(Q, "saturated"), lambda: simulate_nida(Q, **SETTINGS)),
    "sequential": (qml.PolytomousDINA(Q), lambda: simulate_polytomous(Q, TOPS, **SETTINGS)),
    "cumulative": (
        qml.PolytomousDINA(Q, "cumulative"),
        lambda: simulate_polytomous(Q, TOPS, **SETTINGS),
    ),
    "steps": (qml.PolytomousDINA(STEPS), lambda: simulate_polytomous(STEPS, **SETTINGS)),
    "multi": (
        qml.MultiStrategyDINA([Q, OTHER]),
        lambda: simulate_multi_strategy([Q, OTHER], **SETTINGS),
    ),
    "mix": (
        qml.MixDINA([Q, OTHER], "saturated"),
        lambda: simulate_mix_dina([Q, OTHER], [0.4, 0.6], **SETTINGS),
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def fitted(kind):
    model, simulate = KINDS[kind]
    test = simulate()
    return clone(model).set_params(tol=1e-7, n_init=2).fit(test.responses), test


def score_chances(kind, pairs, item, profile, strategy):
    """The chance of each score of one item, straight from the papers' formulas."""

    def passing(owner, row):
        guess, slip = pairs[owner]
        return 1 - slip if all(np.greater_equal(profile, row)) else guess

    row, other = ROWS[ITEMS.index(item)], OTHER.to_numpy()[ITEMS.index(item)]
    steps = [owner for owner in pairs if owner[0] == item]
    if kind == "nida":
        needs = zip(Q.columns, np.eye(3), row, strict=True)
        at_least = [np.prod([passing(name, one) for name, one, needed in needs if needed])]
    elif kind == "multi":
        at_least = [passing(item, row if all(np.greater_equal(profile, row)) else other)]
    elif kind == "mix":
        at_least = [passing((item, strategy + 1), [row, other][strategy])]
    elif kind == "steps":
        at_least = np.cumprod([passing(step, [row, other, row][step[1] - 1]) for step in steps])
    else:
        at_least = [passing(step, row) for step in steps]
        at_least = np.cumprod(at_least) if kind == "sequential" else at_least
    return -np.diff([1, *at_least, 0])


def log_likelihoods(kind, model, responses, values):
    """Each person's, at `values`: guesses and slips, any mixing shares, and class proportions."""
    owners = model.item_parameters_.index
    pairs = dict(zip(owners, values[: 2 * len(owners)].reshape(-1, 2), strict=True))
    shares = values[-10:-8] if kind == "mix" else [1]
    scores, total = responses.fillna(-1).to_numpy(int), 0
    for strategy, place in product(range(len(shares)), range(8)):
        likelihood = shares[strategy] * values[place - 8]
        for column, item in enumerate(ITEMS):
            chances = score_chances(kind, pairs, item, model.profiles_[place], strategy)
            likelihood = likelihood * np.append(chances, 1)[scores[:, column]]
        total = total + likelihood
    return np.log(total)


@every_kind
def test_fit_is_the_maximum_of_the_papers_likelihood_and_errors_follow_from_it(kind):
    model, test = fitted(kind)
    table = model.standard_errors(test.responses)
    values, n_errors = table.estimate.to_numpy(), model.guess_slip_.size
    at_fit = log_likelihoods(kind, model, test.responses, values)
    assert at_fit.sum() == pytest.approx(model.log_likelihood_, abs=1e-6)
    np.testing.assert_allclose(model.score_samples(test.responses), at_fit, atol=1e-9)

    unit = np.eye(len(values))
    moves = [*unit[:n_errors], *(unit[-7:] - unit[-8]), *([unit[-9] - unit[-10]] * (kind == "mix"))]
    assert len(moves) == model.n_parameters_
    moved = [log_likelihoods(kind, model, test.responses, values + 1e-9 * move) for move in moves]
    scores = (np.array(moved) - at_fit) / 1e-9
    covariance = np.transpose(moves) @ np.linalg.inv(scores @ scores.T) @ moves
    np.testing.assert_allclose(table.standard_error, np.sqrt(np.diag(covariance)), rtol=5e-3)
    uphill = scores.sum(axis=1) / np.sqrt((scores**2).sum(axis=1))
    assert np.abs(uphill).max() < 0.01


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "cumulative"])
def test_intervals_hold_the_simulated_truth(kind):
    model, test = fitted(kind)
    assert model.item_parameters_.index.equals(test.item_parameters.index)
    table = model.standard_errors(test.responses).iloc[: model.guess_slip_.size]
    truth = test.item_parameters.to_numpy().ravel()
    assert ((table.lower <= truth) & (truth <= table.upper)).mean() > 0.8
    assert (table.upper - table.lower).median() < 0.08
    assert qml.profile_recovery(test.profiles, model.predict(test.responses)).mmr > 0.8


@every_kind
def test_weights_equal_repeated_rows(kind):
    responses = fitted(kind)[1].responses
    weights = np.random.default_rng(0).integers(0, 3, len(responses))
    repeated = responses.loc[responses.index.repeat(weights)]
    model = clone(KINDS[kind][0]).set_params(n_init=1, tol=1e-7, weight_kind="counts")
    one, other = clone(model).fit(responses, sample_weight=weights), model.fit(repeated)
    assert one.n_persons_ == other.n_persons_
    assert one.log_likelihood_ == pytest.approx(other.log_likelihood_, abs=1e-4)
    pd.testing.assert_frame_equal(
        one.standard_errors(responses, sample_weight=weights),
        other.standard_errors(repeated),
        atol=1e-3,
        rtol=0.01,
    )


@every_kind
def test_items_are_matched_by_name(kind):
    model, test = fitted(kind)
    backwards = [q.iloc[::-1] for q in model.q] if isinstance(model.q, list) else model.q.iloc[::-1]
    shuffled = test.responses.sample(frac=1, axis=1, random_state=0)
    other = clone(model).set_params(q=backwards).fit(shuffled)
    pd.testing.assert_frame_equal(
        other.item_parameters_.sort_index(), model.item_parameters_.sort_index(), atol=1e-9
    )
    pd.testing.assert_frame_equal(other.predict_proba(shuffled), model.predict_proba(shuffled))


@every_kind
def test_a_saved_model_predicts_alike_and_a_row_needs_no_batch(kind, tmp_path):
    model, test = fitted(kind)
    responses = test.responses.head(20).copy()
    responses.iloc[3] = np.nan
    mastery = model.predict_proba(responses)
    assert mastery.isna().all(axis=1).tolist() == [row == 3 for row in range(20)]
    qml.save(model, tmp_path / "model.skops")
    loaded = qml.load(tmp_path / "model.skops")
    pd.testing.assert_frame_equal(loaded.predict_proba(responses.iloc[[7]]), mastery.iloc[[7]])
    pd.testing.assert_frame_equal(loaded.item_parameters_, model.item_parameters_)


@every_kind
def test_samples_of_the_fitted_model_look_like_the_data(kind):
    model, test = fitted(kind)
    responses, _ = model.sample(20_000)
    np.testing.assert_allclose(responses.mean(), test.responses.mean(), atol=0.06)


@pytest.mark.parametrize("kind", ["nida", "multi", "mix"])
def test_m2_accepts_the_true_model(kind):
    model, test = fitted(kind)
    statistics = qml.fit_statistics(model, test.responses)
    assert statistics["m2"] < statistics["m2_df"] + 4 * np.sqrt(2 * statistics["m2_df"])


@every_kind
def test_refused_input_leaves_the_model_as_it_was(kind):
    model, test = fitted(kind)
    before = model.predict_proba(test.responses)
    with pytest.raises(qml.InputError):
        model.fit(test.responses.replace(0, 9), sample_weight=[1])
    pd.testing.assert_frame_equal(model.predict_proba(test.responses), before)
    for use in (clone(model).predict, clone(model).standard_errors):
        with pytest.raises(NotFittedError):
            use(test.responses)


@every_kind
def test_other_structures_are_nested_in_the_saturated_one(kind):
    model, test = fitted(kind)
    fits = [
        clone(model).set_params(structure=structure, n_init=1, tol=1e-5).fit(test.responses)
        for structure in ("uniform", "independent", "higher_order", [("add", "carry")])
    ]
    assert [model.n_parameters_ - fit.n_parameters_ for fit in fits] == [7, 4, 1, 2]
    heights = [fit.log_likelihood_ for fit in fits]
    assert heights[0] < heights[1] < heights[2] <= model.log_likelihood_ > heights[3]
    for fit in fits:
        assert fit.class_proportions_.sum() == pytest.approx(1)
        assert fit.standard_errors(test.responses).standard_error.notna().mean() > 0.9


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "nida"])
def test_an_item_that_nobody_answered_has_no_say(kind):
    responses = fitted(kind)[1].responses.head(1000).assign(item5=np.nan)
    with pytest.warns(DataWarning, match="Nobody answered item 'item5'"):
        model = clone(KINDS[kind][0]).fit(responses)
    pd.testing.assert_frame_equal(
        model.predict_proba(responses.assign(item5=1)), model.predict_proba(responses)
    )
    assert model.item_parameters_.loc["item5"].isna().all(axis=None)
    estimates = model.standard_errors(responses).estimate
    assert model.n_parameters_ == estimates.count() - (2 if kind == "mix" else 1)


def test_a_constant_item_and_weights_that_sum_to_one_are_pointed_out():
    responses = simulate_nida(Q, n_persons=200).responses
    model = qml.NIDA(Q, "uniform", n_init=1)
    with pytest.warns(DataWarning, match="'item3' are the same"):
        model.fit(responses.assign(item3=1))
    assert model.fit(responses, sample_weight=np.full(200, 1 / 200)).n_persons_ == 200


@pytest.mark.parametrize("kind", [qml.NIDA, qml.PolytomousDINA, qml.MultiStrategyDINA, qml.MixDINA])
def test_a_test_too_large_to_hold_is_refused(kind):
    q = np.tile(np.eye(16, dtype=int), (200, 1))
    model = kind([q, q[::-1]] if kind in (qml.MultiStrategyDINA, qml.MixDINA) else q)
    with pytest.raises(qml.InputError, match="× profiles"):
        model.fit(np.eye(2).repeat(1600, axis=1))


def test_abilities_under_a_mixture_rise_with_mastery():
    test = fitted("mix")[1]
    model = qml.MixDINA([Q, OTHER], n_init=1).fit(test.responses.head(3000))
    assert model.predict_ability(test.responses).ability.corr(test.profiles.sum(axis=1)) > 0.6


def test_cross_validation_prefers_the_true_model():
    responses = fitted("mix")[1].responses
    right, wrong = (
        cross_val_score(kind([Q, OTHER], n_init=1), responses, cv=2).mean()
        for kind in (qml.MixDINA, qml.MultiStrategyDINA)
    )
    assert right > wrong


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quality": "low"}, "no setting 'quality'"),
        ({"errors": (0, 2)}, "errors must be"),
        ({"profiles": [[0, 1]]}, "3 columns"),
        ({"n_persons": 0}, "n_persons must be"),
    ],
)
def test_simulators_refuse_bad_settings(settings, message):
    with pytest.raises(qml.InputError, match=message):
        simulate_nida(Q, **settings)
