"""Skills by degrees, against quadrature, simulated truth and the contract of every model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, softmax
from sklearn.base import clone

import qml
from qml.engine.levels.curves import GRID, LevelCurves, two_class_cut
from qml.engine.levels.parameters import Parameters
from qml.errors import DataWarning
from qml.models.partial_mastery import one_ability_model

NAMES = ["sums", "graphs", "proofs"]
ENTRIES = np.vstack([np.eye(3, dtype=int)] * 6 + [1 - np.eye(3, dtype=int)])
Q = pd.DataFrame(ENTRIES, [f"i{n}" for n in range(21)], NAMES)
_draw = np.random.default_rng(0)
TRUTH = Parameters(
    guesses=_draw.uniform(0.02, 0.2, 21),
    slips=np.zeros(21),
    intercepts=_draw.normal(0.2, 0.7, 21),
    slopes=ENTRIES * _draw.uniform(0.7, 1.5, (21, 3)) / np.sqrt(ENTRIES.sum(axis=1))[:, None],
    correlations=np.array([[1, 0.7, 0.3], [0.7, 1, 0.5], [0.3, 0.5, 1]]),
)


def simulate(n_persons, seed=1, shift=0.0):
    draw = np.random.default_rng(seed)
    skills = draw.multivariate_normal(np.zeros(3), TRUTH.correlations, n_persons) + shift
    right = TRUTH.guesses + (1 - TRUTH.guesses) * ndtr(TRUTH.intercepts + skills @ TRUTH.slopes.T)
    return pd.DataFrame((draw.random(right.shape) < right) * 1.0, columns=Q.index), skills


X, SKILLS = simulate(3000)
LEVELS = LevelCurves.of(TRUTH, ENTRIES, np.ones((21, 1))).at(SKILLS)


@pytest.fixture(scope="module")
def model():
    return qml.PartialMastery(Q).fit(X)


def test_the_parameters_are_recovered(model):
    found = model.item_parameters_
    np.testing.assert_allclose(model.correlations_, TRUTH.correlations, atol=0.06)
    assert abs(found.filter(like="slope_on_") - TRUTH.slopes).to_numpy()[ENTRIES == 1].mean() < 0.12
    assert abs(found["intercept"] - TRUTH.intercepts).mean() < 0.1
    assert ((found.filter(like="slope_on_") > 0).to_numpy() == ENTRIES).all() and model.converged_


def test_the_posterior_and_the_likelihood_are_those_by_quadrature(model):
    found, line = model.fitted_.parameters, np.linspace(-4.5, 4.5, 37)
    nodes = np.reshape(np.meshgrid(line, line, line), (3, -1)).T
    prior = softmax(-(nodes @ np.linalg.inv(found.correlations) * nodes).sum(axis=1) / 2)
    rise = ndtr(found.intercepts + nodes @ found.slopes.T)
    right = found.guesses + (1 - found.guesses) * (1 - found.slips) * rise
    some = X[:60].mask(np.random.default_rng(0).random((60, 21)) < 0.2)
    some.loc[:9, Q["proofs"] == 1] = np.nan
    logs = (some == 1).to_numpy() @ np.log(right.T) + (some == 0).to_numpy() @ np.log1p(-right.T)
    joint = np.exp(logs) * prior
    posterior = joint / joint.sum(axis=1, keepdims=True)
    assert abs(model.score_samples(some) - np.log(joint.sum(axis=1))).mean() < 0.03
    assert abs(model.predict_responses(some) - posterior @ right).mean(axis=None) < 0.005
    levels = posterior @ model.fitted_.curves.at(nodes)
    assert abs(model.predict_level(some) - levels).mean(axis=None) < 0.005


def test_a_level_is_the_share_of_the_skills_items_that_persons_there_get_right():
    answers, skills = simulate(200_000, 2)
    curves = LevelCurves.of(TRUTH, ENTRIES, np.ones((21, 1)))
    for point in (-1, 0.5):
        there = answers.loc[abs(skills[:, 1] - point) < 0.05, Q["graphs"] == 1]
        assert curves.at(np.full(3, point))[1] == pytest.approx(there.mean(axis=None), abs=0.01)


def test_the_natural_cut_of_symmetric_levels_is_their_middle():
    assert two_class_cut(0.2 + 0.7 * ndtr(GRID), np.exp(-(GRID**2) / 2)) == pytest.approx(0.55)
    assert 0.2 < two_class_cut(np.array([0.1, 0.15, 0.2, 0.9]), np.ones(4)) < 0.9


def test_intervals_cover_and_probabilities_are_calibrated(model):
    lower, upper = model.predict_level_interval(X)
    assert 0.88 < ((lower < LEVELS) & (upper > LEVELS)).mean(axis=None) < 0.92
    stated, truth = model.predict_proba(X).to_numpy(), model.mastery_level_.to_numpy() < LEVELS
    bins = (stated.ravel() * 5).astype(int)
    assert abs(np.bincount(bins, (stated - truth).ravel())).sum() / bins.size < 0.02
    np.testing.assert_allclose(stated.mean(axis=0), model.fitted_.mastery_rates, atol=0.01)


def test_plausible_levels_vary_as_true_ones_do_and_expected_ones_do_not(model):
    drawn = model.plausible_levels(X, 2)
    np.testing.assert_allclose(drawn[0].std(), LEVELS.std(axis=0), atol=0.012)
    assert (model.predict_level(X).std() < drawn[1].std() - 0.02).all()
    assert not drawn[0].equals(drawn[1]) and drawn[0].equals(model.plausible_levels(X, 2)[0])


def test_a_standard_moves_the_cut_and_not_the_levels(model):
    strict = qml.PartialMastery(Q, {"proofs": 0.9}).fit(X)
    assert strict.mastery_level_.tolist() == [*model.mastery_level_[:2], 0.9]
    assert strict.predict_level(X).equals(model.predict_level(X))
    rate = strict.predict_proba(X)["proofs"].mean()
    assert rate == pytest.approx((LEVELS[:, 2] > 0.9).mean(), abs=0.03)
    with pytest.warns(DataWarning, match="everybody reaches the mastery level of 'sums'"):
        qml.PartialMastery(Q, [0.01, 0.5, "auto"]).fit(X[:200])


@pytest.mark.parametrize("level", [0, 1, 70, "high", [0.5, 0.6], {"art": 0.5}, None, np.nan])
def test_a_bad_standard_is_refused(level):
    with pytest.raises(qml.InputError, match="mastery_level"):
        qml.PartialMastery(Q, level).fit(X[:50])


def test_a_result_depends_on_neither_the_batch_nor_the_order_of_the_file(model):
    some = X[:40].mask(np.random.default_rng(0).random((40, 21)) < 0.6)
    some.iloc[3] = np.nan
    together = model.predict_proba(some)
    assert together.iloc[3].isna().all() and model.predict_level(some).iloc[3].isna().all()
    assert pd.concat(model.predict_proba(some[n : n + 1]) for n in range(40)).equals(together)
    again = qml.PartialMastery(Q.iloc[::-1, ::-1]).fit(X.iloc[::-1, ::-1])
    np.testing.assert_allclose(again.predict_proba(some)[NAMES], together, atol=1e-6)


def test_counts_are_copies_and_the_scale_of_sampling_weights_is_immaterial():
    counts = np.random.default_rng(0).integers(4, size=300)
    copied = qml.PartialMastery(Q).fit(X.iloc[np.arange(300).repeat(counts)])
    counted = qml.PartialMastery(Q, weight_kind="counts").fit(X[:300], sample_weight=counts)
    np.testing.assert_allclose(counted.predict_proba(X), copied.predict_proba(X), atol=1e-6)
    first, second = (qml.PartialMastery(Q).fit(X[:300], None, counts * by) for by in (1, 7.3))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-6)


def test_groups_get_their_own_rates_around_the_wholes():
    ahead, skills = simulate(1000, 3, np.array([1, 0, 0]))
    answers, arm = pd.concat([X[:1000], ahead], ignore_index=True), np.repeat(["a", "b"], 1000)
    model = qml.PartialMastery(Q).fit(answers, groups=arm)
    levels = LevelCurves.of(TRUTH, ENTRIES, np.ones((21, 1))).at(np.vstack([SKILLS[:1000], skills]))
    truth = pd.DataFrame(levels > model.mastery_level_.to_numpy()).groupby(arm).mean()
    np.testing.assert_allclose(model.group_mastery_, truth, atol=0.05)
    np.testing.assert_allclose(model.group_mastery_.mean(), model.fitted_.mastery_rates, atol=0.01)
    assert model.score(answers, groups=arm) > model.score(answers) + 0.05
    gap = model.predict_level(answers, groups=arm) - model.predict_level(answers)
    assert gap["sums"][:1000].mean() < -0.01 and gap["sums"][1000:].mean() > 0.01


def test_partial_credit_is_predicted_and_sampled_in_points():
    again = np.random.default_rng(5).random(X.shape) < ndtr(SKILLS @ TRUTH.slopes.T)
    scores = X * (1 + again * (np.arange(21) < 9)) / 2
    model = qml.PartialMastery(Q, max_score=1).fit(scores)
    shares = scores / scores.max()
    np.testing.assert_allclose(model.predict_responses(scores).mean(), shares.mean(), atol=0.01)
    np.testing.assert_allclose(model.sample(20_000)[0].mean(), scores.mean(), atol=0.015)
    by_skill = shares.mean() @ Q / Q.sum()
    np.testing.assert_allclose(model.predict_level(scores).mean(), by_skill, atol=0.01)
    assert len(model.item_parameters_) == 30


def test_which_items_were_skipped_counts_and_how_many_does_not():
    draw = np.random.default_rng(0)
    mixes, readiness = SKILLS @ (ENTRIES / ENTRIES.sum(axis=1)[:, None]).T, draw.normal(size=3000)
    gaps = X.where(draw.normal(size=X.shape) < 1 + 0.5 * readiness[:, None] + mixes)
    model, blind = (qml.PartialMastery(Q, missing=how).fit(gaps) for how in ("auto", "ignore"))
    errors = [((each.predict_level(gaps) - LEVELS) ** 2).mean(axis=None) for each in (model, blind)]
    assert model.missing_ == "informative" and errors[0] < 0.95 * errors[1]
    at_random = X.where(draw.normal(size=X.shape) < 1 + 0.5 * readiness[:, None])
    assert qml.PartialMastery(Q).fit(at_random).missing_ == "ignore"
    evenly = X[:500].copy()
    evenly.iloc[:, 3:12] = np.nan
    shift = model.predict_level(evenly) - blind.predict_level(evenly)
    assert abs(shift.mean(axis=None)) < 0.01


def test_a_saved_model_gives_the_same_answers(tmp_path):
    gaps = X[:300].mask(np.random.default_rng(0).random((300, 21)) < 0.1)
    model = qml.PartialMastery(Q, missing="informative").fit(gaps, groups=[0, 1] * 150)
    qml.save(model, tmp_path / "model.skops")
    loaded = qml.load(tmp_path / "model.skops")
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.predict_level(gaps, groups=[1] * 300).equals(
        model.predict_level(gaps, groups=[1] * 300)
    )


def test_sixty_attributes_need_no_list_of_profiles():
    draw = np.random.default_rng(0)
    q = np.eye(60, dtype=int).repeat(4, axis=0)
    skills = 0.8 * draw.normal(size=(400, 1)) + 0.6 * draw.normal(size=(400, 60))
    answers = np.where(
        draw.random((400, 240)) < 0.1, draw.normal(size=(400, 240)) < skills @ q.T, np.nan
    )
    levels = qml.PartialMastery(q).fit(answers).predict_level(answers)
    assert np.corrcoef(levels.ravel(), skills.ravel())[0, 1] > 0.7


@pytest.mark.filterwarnings("ignore::qml.errors.DataWarning")
@pytest.mark.parametrize("answers", [X[:1], X[:3], X[:30] * 0, X[:30] * 0 + 1, X.assign(i0=np.nan)])
def test_degenerate_samples_give_finite_answers(answers):
    model = qml.PartialMastery(Q).fit(answers)
    results = model.predict_proba(X[:9]), *model.predict_level_interval(X[:9])
    assert all(((each >= 0) & (each <= 1)).all(axis=None) for each in results)


def test_the_model_of_one_ability_takes_another_models_items_and_scores():
    scores = X[:400].assign(i0=X["i0"] + X["i3"])
    one = one_ability_model(qml.GDINA(Q, max_score=2, n_init=1).fit(scores).fitted_).fit(scores)
    assert len(one.item_parameters_) == 22
    assert one.predict_ability(scores)["ability"].corr(scores.sum(axis=1)) > 0.95


def test_the_intervals_of_the_correlations_hold_the_true_ones(model):
    table = qml.attribute_correlations(model, 0.99)
    assert (table["lower"] < [0.7, 0.3, 0.5]).all() and (table["upper"] > [0.7, 0.3, 0.5]).all()
    assert table.eval("upper - lower").max() < 0.2


def test_one_ability_is_declared_only_with_evidence():
    def verdict(answers, **options):
        return qml.dimensionality(answers, Q, **options).attrs["verdict"]

    draw = np.random.default_rng(0)
    flat = X[:600] * 0 + (draw.normal(size=(600, 21)) < SKILLS[:600, :1])
    assert [verdict(X[:600]), verdict(flat)] == ["attributes", "one ability"]
    assert verdict(X[:12]) == "too few to tell"
    both = pd.concat([X[:600], flat], ignore_index=True)
    assert verdict(both, sample_weight=np.repeat([1, 100], 600)) == "one ability"
    counted = qml.dimensionality(X[:50], Q, np.full(50, 2), weight_kind="counts")
    copied = qml.dimensionality(pd.concat([X[:50]] * 2, ignore_index=True), Q)
    pd.testing.assert_series_equal(counted, copied)


def test_the_errors_of_the_items_are_their_spread_over_samples():
    test = qml.simulate(n_attributes=2, n_items=12, distribution="correlated", quality="low")
    truth = qml.PartialMastery(test.q_matrix, guessing=False).fit(test.responses)
    tables = [clone(truth).fit(truth.sample(1000, seed)[0]).item_parameters_ for seed in range(30)]
    by_item = pd.concat(tables).groupby(level=0)
    for name in "slope", "difficulty":
        ratios = by_item[f"{name}_se"].mean() / by_item[name].std()
        assert ratios.median() == pytest.approx(1, abs=0.25)
