"""GDINA's options, invariants and refusals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qml
from qml.engine.items import ITEM_MODELS
from qml.engine.structures import STRUCTURES
from qml.errors import DataWarning, InputError, LimitError

VARIANTS = [
    *({"item_model": name} for name in [*ITEM_MODELS, "auto", "wald"]),
    *({"structure": name} for name in list(STRUCTURES)[1:]),
    {"structure": [("A1", "A3")]},
    {"structure": [("A2", "A1"), ("A1", "A4")], "item_model": "llm", "monotone": True},
    {"item_model": {"Item3": "dina", "Item9": "acdm", "Item12": "auto"}},
    {"monotone": True, "prior": (1.5, 2.5)},
]
variants = pytest.mark.parametrize("options", VARIANTS, ids=str)


@pytest.fixture(scope="module")
def test():
    return qml.simulate(n_persons=400, n_items=14, distribution="higher_order", missing_rate=0.1)


@pytest.fixture
def X(test):
    return test.responses.copy()


@pytest.fixture
def q(test):
    return test.q_matrix.copy()


@variants
def test_the_order_of_rows_and_columns_does_not_matter(X, q, options, few_sweeps):
    model = qml.GDINA(q, **options).fit(X)
    shuffled = q.sample(frac=1, random_state=1).iloc[:, [2, 0, 3, 1]]
    other = qml.GDINA(shuffled, **options).fit(X.iloc[::-1, ::-1])
    assert other.log_likelihood_ == pytest.approx(model.log_likelihood_, abs=1e-8)
    assert other.score_samples(X).sum() == pytest.approx(model.log_likelihood_, abs=1e-8)
    np.testing.assert_allclose(other.predict_proba(X)[q.columns], model.predict_proba(X), atol=1e-9)
    pd.testing.assert_frame_equal(other.item_parameters_.loc[q.index], model.item_parameters_)
    profiles = pd.DataFrame(other.profiles_, columns=other.q_.attributes)
    rates = pd.Series(other.class_proportions_ @ profiles)
    expected = model.class_proportions_ @ model.profiles_
    np.testing.assert_allclose(rates[q.columns], expected, atol=1e-9)


def test_the_order_of_unnamed_items_does_not_matter(test):
    X, q = test.complete_responses.to_numpy()[:60], test.q_matrix.to_numpy()
    assert len(set(X.sum(axis=0))) < X.shape[1]  # some totals tie
    backwards = qml.GDINA(q[::-1, ::-1]).fit(X[:, ::-1]).predict_proba(X[:, ::-1])
    np.testing.assert_allclose(backwards[:, ::-1], qml.GDINA(q).fit(X).predict_proba(X), atol=1e-9)


@variants
def test_weights_equal_repeated_rows(X, q, options, few_sweeps):
    weights = np.arange(len(X)) % 3
    weighted = qml.GDINA(q, weight_kind="counts", **options).fit(X, sample_weight=weights)
    repeated = qml.GDINA(q, **options).fit(X.loc[X.index.repeat(weights)])
    assert weighted.n_persons_ == repeated.n_persons_
    assert weighted.log_likelihood_ == pytest.approx(repeated.log_likelihood_, abs=0.01)
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=0.01)


@variants
def test_saving_and_loading(X, q, options, tmp_path, few_sweeps):
    model = qml.GDINA(q, n_init=1, **options).fit(X)
    qml.save(model, tmp_path / "model.skops")
    for copy in (qml.load(tmp_path / "model.skops"), pickle.loads(pickle.dumps(model))):
        assert copy.predict_proba(X).equals(model.predict_proba(X))
        assert copy.sample(5)[0].equals(model.sample(5)[0])
    assert clone(copy).fit(X).log_likelihood_ == model.log_likelihood_


def test_a_richer_model_fits_better(X, q):
    def height(*arguments, **options):
        return qml.GDINA(q, *arguments, **options).fit(X).log_likelihood_

    assert (
        max(map(height, ["dina", "dino", "acdm", "llm", "rrum"])) < height(monotone=True) < height()
    )
    chain = ["uniform", "independent", "higher_order_1pl", "higher_order", "saturated"]
    assert np.diff([height("dina", name) for name in chain]).min() > 0
    assert height("dina", "higher_order_rasch") < height("dina", "higher_order_1pl")


def test_posterior_worked_by_hand():
    X = np.array(
        [[1, 1, 1]] * 37
        + [[0, 0, 0]] * 37
        + [[1, 0, 0], [0, 1, 0], [0, 0, 1]] * 4
        + [[0, 1, 1], [1, 0, 1], [1, 1, 0]] * 4
    )
    model = qml.GDINA(np.ones((3, 1)), tol=1e-9, diagnosis="plug_in").fit(X)
    # Half are masters, and two items disagree with chance 2e(1 - e) = 16/98.
    error = (1 - np.sqrt(1 - 32 / 98)) / 2
    np.testing.assert_allclose(model.item_parameters_[["guess", "slip"]], error, atol=1e-6)
    chances = model.predict_proba([[1, 1, 0], [1, 0, np.nan], [np.nan] * 3])
    np.testing.assert_allclose(chances[:, 0], [1 - error, 0.5, np.nan], atol=1e-6)


def test_scikit_learn_tools(X, q):
    pipeline = make_pipeline(FunctionTransformer(), qml.GDINA(q, n_init=1))
    assert pipeline.fit(X).predict(X).equals(qml.GDINA(q, n_init=1).fit(X).predict(X))
    assert (cross_val_score(pipeline, X, cv=2) > -14 * np.log(2)).all()
    X = qml.simulate(q=q, item_model="dino").responses
    search = GridSearchCV(qml.GDINA(q, n_init=1), {"item_model": ["dina", "dino"]}, cv=2).fit(X)
    assert search.best_params_ == {"item_model": "dino"}


def test_item_models_by_name_list_and_place(X, q):
    expected = ["gdina", "dina", *["gdina"] * 11, "rrum"]
    by_name = {" item2 ": "DINA", "ＩＴＥＭ14": "R-RUM"}
    for option in (by_name, pd.Series(by_name), expected, pd.Series(expected)):
        assert qml.GDINA(q, option, n_init=1).fit(X).item_models_ == expected
    model = qml.GDINA(q.to_numpy(), {1: "dina", 13: "rrum"}, [(0, 1)]).fit(X.to_numpy())
    assert model.item_models_ == expected
    assert (model.profiles_[:, 0] >= model.profiles_[:, 1]).all()


@pytest.mark.parametrize("rule", ["auto", "bic", "wald"])
@pytest.mark.parametrize("truth", ["dina", "dino"])
def test_choice_finds_the_item_model(rule, truth):
    test = qml.simulate(n_persons=3000, item_model=truth, quality="good", most_attributes=3)
    model = qml.GDINA(test.q_matrix, rule).fit(test.responses)
    chosen, single = np.array(model.item_models_), test.q_matrix.sum(axis=1) == 1
    assert (chosen[single] == "gdina").all()
    assert (chosen[~single] == truth).mean() > 0.8
    assert model.item_choice_.columns.tolist() == list(ITEM_MODELS)
    refit = qml.GDINA(test.q_matrix, model.item_models_).fit(test.responses)
    assert refit.log_likelihood_ == model.log_likelihood_


def assert_no_single_model_beats_the_choice(X, q):
    def bic(item_model):
        model = qml.GDINA(q, item_model).fit(X)
        return model.n_parameters_ * np.log(model.n_persons_) - 2 * model.log_likelihood_

    assert bic("auto") < min(map(bic, ITEM_MODELS)) + 0.1


@pytest.mark.parametrize("truth", ["dina", "llm", "mixed"])
@pytest.mark.parametrize("missing_rate", [0, 0.3])
def test_the_choice_by_bic_does_not_lose_on_bic(truth, missing_rate):
    test = qml.simulate(n_persons=200, item_model=truth, missing_rate=missing_rate)
    assert_no_single_model_beats_the_choice(test.responses, test.q_matrix)


def test_the_choice_by_bic_does_not_lose_on_fractions(dataset):
    assert_no_single_model_beats_the_choice(*dataset("fractions"))


def test_prerequisites_drop_classes_and_their_parameters():
    q = np.array([[1, 0], [0, 1], [1, 1]] * 3)
    X = qml.simulate(q=q, distribution="hierarchy").responses.to_numpy()
    model = qml.GDINA(q, structure=[("A1", "A2")]).fit(X)
    assert model.profiles_.tolist() == [[0, 0], [1, 0], [1, 1]]
    assert model.n_parameters_ == 3 * (2 + 2 + 3) + 2
    assert np.isnan(model.item_probabilities_[2]).tolist() == [False, False, True, False]
    assert model.standard_errors(X).loc["Item3"].index.tolist() == ["00", "10", "11"]


def test_violations_are_reported_and_monotone_removes_them(X, q):
    X["Item1"] = 1 - X["Item1"]
    violations = qml.GDINA(q, "dina").fit(X).monotonicity_violations_
    assert set(violations["item"]) == {"Item1"}
    assert set(violations["attribute"]) == set(q.columns[q.loc["Item1"] == 1])
    for name in ITEM_MODELS:
        assert len(qml.GDINA(q, name).fit(X).monotonicity_violations_)
        assert qml.GDINA(q, name, monotone=True).fit(X).monotonicity_violations_.empty


@pytest.mark.parametrize("name", ["gdina", "dina"])
def test_a_beta_prior_adds_answers_but_not_likelihood(X, q, name):
    X = X.head(60)
    model = qml.GDINA(q, name, prior=(2, 4), tol=1e-7, missing="ignore", diagnosis="plug_in").fit(X)
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())
    posterior = model.predict_profile_proba(X).to_numpy()
    masters = posterior @ (model.profiles_ @ q.T == q.sum(axis=1)).to_numpy()
    slips = ((masters * (X == 0)).sum() + 1) / ((masters * X.notna()).sum() + 4)
    np.testing.assert_allclose(model.item_parameters_["slip"], slips, atol=1e-6)


def test_a_flat_prior_changes_nothing(X, q):
    flat, plain = qml.GDINA(q, prior=(1, 1)).fit(X), qml.GDINA(q).fit(X)
    assert flat.log_likelihood_ == pytest.approx(plain.log_likelihood_)


def test_ability_follows_the_number_of_attributes(test, X, q):
    X.iloc[0] = np.nan
    abilities = qml.GDINA(q, structure="higher_order").fit(X).predict_ability(X)
    assert abilities.iloc[0].isna().all()
    assert abilities["ability"].corr(test.profiles.sum(axis=1)) > 0.7
    # The variance of the means and the mean of the variances make up the prior's.
    assert np.square(abilities).mean().sum() == pytest.approx(1, abs=0.02)
    with pytest.raises(InputError, match="higher_order"):
        qml.GDINA(q, n_init=1).fit(X).predict_ability(X)


def test_samples_come_from_the_model(X, q):
    model = qml.GDINA(q, "acdm", [("A1", "A2")]).fit(X)
    responses, profiles = model.sample(20_000, random_state=1)
    shares = model.class_proportions_
    np.testing.assert_allclose(profiles.mean(), shares @ model.profiles_, atol=0.015)
    full = responses[profiles.all(axis=1)].mean()
    np.testing.assert_allclose(full, 1 - model.item_parameters_["slip"], atol=0.025)
    assert (profiles["A1"] >= profiles["A2"]).all()


def test_an_item_that_nobody_answered_has_no_say(X, q):
    with pytest.warns(DataWarning, match="Nobody answered item 'Item14'"):
        model = qml.GDINA(q, "dina").fit(X.assign(Item14=np.nan))
    without = qml.GDINA(q.drop("Item14"), "dina").fit(X)
    assert model.n_parameters_ == without.n_parameters_
    assert model.item_parameters_.loc["Item14", ["guess", "slip"]].isna().all()
    np.testing.assert_allclose(model.predict_proba(X), without.predict_proba(X), atol=0.01)
    X.loc[:, q["A2"] == 1] = np.nan
    with pytest.raises(InputError, match=r"nothing measures attribute .*'A2'"):
        qml.GDINA(q).fit(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item_model": "dinah"}, "item_model must be one of"),
        ({"item_model": None}, "item_model must be one of"),
        ({"item_model": ["dina"]}, "one for each of the 14 items"),
        ({"item_model": {"Item99": "dina"}}, "no such item"),
        ({"item_model": {0: "dina"}}, "no such item"),
        ({"item_model": {"Item1": "dina", "item1": "dino"}}, "more than once"),
        ({"structure": "tree"}, "structure must be one of"),
        ({"structure": {"A1": "A2"}}, "list of pairs"),
        ({"structure": ("A1", "A2")}, "list of pairs"),
        ({"structure": [("A1", "B")]}, "no such attribute"),
        ({"structure": [("A1", "A2"), ("A2", "A3"), ("A3", "A1")]}, "circle"),
        ({"structure": [("A1", "A1")]}, "circle"),
        ({"monotone": "no"}, "True or False"),
        ({"missing": "zero"}, "missing must be one of"),
        ({"prior": 2}, "Beta"),
        ({"prior": (0.5, 2)}, "at least 1"),
        ({"n_init": 0}, "n_init"),
        ({"n_init": 1.5}, "n_init"),
        ({"tol": np.nan}, "tol"),
        ({"max_iter": True}, "max_iter"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_a_bad_option_is_refused_and_the_last_fit_is_kept(X, q, options, message, few_sweeps):
    model = qml.GDINA(q, n_init=1).fit(X)
    before = model.predict_proba(X)
    with pytest.raises(InputError, match=message):
        model.set_params(q=q.iloc[::-1], **options).fit(X)
    assert model.predict_proba(X).equals(before)
    model = clone(model)
    with pytest.raises(InputError):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_free_slopes_need_three_attributes():
    with pytest.raises(InputError, match="at least 3 attributes"):
        qml.GDINA(np.eye(2), structure="higher_order").fit(np.eye(2))


def test_too_many_items_for_so_many_profiles():
    with pytest.raises(LimitError, match="items × profiles"):
        qml.GDINA(np.ones((300, 16))).fit(np.ones((2, 300)))


@pytest.mark.parametrize("n_init", [1, 3])
@pytest.mark.parametrize("max_iter", [1, 2, 5])
def test_stopping_early_is_reported(X, q, n_init, max_iter):
    with pytest.warns(ConvergenceWarning):
        model = qml.GDINA(q, n_init=n_init, max_iter=max_iter, missing="ignore").fit(X)
    assert (model.converged_, model.n_iter_) == (False, max_iter)
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())


def test_a_very_long_test():
    test = qml.simulate(n_items=1300, n_persons=200, n_attributes=3)
    model = qml.GDINA(test.q_matrix, n_init=1).fit(test.responses)
    assert model.predict(test.responses).equals(test.profiles)


def test_classes_that_items_cannot_tell_apart():
    q = np.tile(np.eye(8, dtype=int) + np.eye(8, k=1, dtype=int), (2, 1))
    X = qml.simulate(q=q, n_persons=300, item_model="dina", quality="high").responses.to_numpy()
    model = qml.GDINA(q, "dina", n_init=1, tol=1e-6, diagnosis="plug_in").fit(X)
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())
    shares = model.predict_profile_proba(X).mean(axis=0)
    np.testing.assert_allclose(model.class_proportions_, shares, atol=1e-5)


def test_passing_over_empty_classes_ends_at_a_maximum_over_all_of_them():
    test = qml.simulate(n_attributes=11, n_items=33, n_persons=150, most_attributes=2)
    X, model = test.responses, qml.GDINA(test.q_matrix, diagnosis="plug_in").fit(test.responses)
    assert model.converged_
    assert (model.class_proportions_ < 1e-12).mean() > 0.8
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())
    growth = model.predict_profile_proba(X).mean() / model.class_proportions_
    assert growth.max() < 1.06


@pytest.mark.parametrize(
    ("scale", "kind", "persons"),
    [(1e-3, "sampling", 1), (1e6, "sampling", 1), (1e6, "counts", 1e6)],
)
@pytest.mark.parametrize("name", ["gdina", "acdm"])
def test_the_scale_of_the_weights_does_not_move_the_estimates(X, q, name, scale, kind, persons):
    plain, scaled = (
        qml.GDINA(q, name, missing="ignore", weight_kind=kind).fit(
            X, sample_weight=np.full(len(X), weight)
        )
        for weight in (1, scale)
    )
    assert scaled.log_likelihood_ / persons == pytest.approx(plain.log_likelihood_, abs=0.02)


@pytest.mark.parametrize("answer", [0, 1])
def test_a_constant_item_is_named_and_has_no_say(X, q, answer):
    X["Item5"] = X["Item5"] * 0 + answer  # with its gaps
    with pytest.warns(DataWarning, match="item 'Item5' are the same"):
        model = qml.GDINA(q, missing="ignore").fit(X)
    opposite = X.assign(Item5=1 - answer)
    np.testing.assert_allclose(model.predict_proba(X), model.predict_proba(opposite), atol=1e-6)


AWKWARD = {
    "one person": lambda X, q: (X.fillna(0).head(1), q),
    "ten persons": lambda X, q: (X.head(10), q),
    "all right": lambda X, q: (X * 0 + 1, q),
    "persons without answers": lambda X, q: (X.head(90).reindex(X.index), q),
    "an attribute with one item": lambda X, q: (X, q.assign(B=np.arange(len(q)) == 3)),
    "twin attributes": lambda X, q: (X, q.assign(B=q["A1"])),
}


@pytest.mark.filterwarnings("ignore::qml.errors.DataWarning")
@pytest.mark.parametrize("options", [{}, {"item_model": "auto", "monotone": True}], ids=str)
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gets_a_sound_fit(X, q, case, options):
    X, q = AWKWARD[case](X, q)
    model = qml.GDINA(q, **options).fit(X)
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())
    diagnosed = model.predict_proba(X).map(lambda chance: 0 <= chance <= 1).all(axis=1)
    assert diagnosed.equals(X.notna().any(axis=1))
