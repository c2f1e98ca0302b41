"""Standard errors and the tables of estimates."""

import numpy as np
import pytest
from scipy.special import logit

import qml
from qml.engine.items import ITEM_MODELS
from qml.engine.patterns import binary_codes, binary_probabilities, posterior_blocks
from qml.errors import InputError, LimitError

Q = np.vstack([np.eye(3, dtype=int)] * 3 + [[[1, 1, 0], [0, 1, 1], [1, 1, 1]]])


@pytest.fixture(scope="module")
def X():
    settings = {"distribution": "higher_order", "item_model": "acdm", "missing_rate": 0.1}
    return qml.simulate(q=Q, **settings).responses.to_numpy()


@pytest.mark.parametrize(
    ("item_model", "structure"),
    [
        *((name, "saturated") for name in ITEM_MODELS),
        *(("dina", name) for name in ("independent", "higher_order", "higher_order_1pl")),
        ("gdina", [(0, 1)]),
        ("acdm", [(0, 1), (1, 2)]),
    ],
)
def test_scores_are_the_derivatives_of_the_likelihood(X, item_model, structure):
    model = qml.GDINA(Q, item_model, structure, n_init=1).fit(X)
    scores, codes = (
        model.fitted_.score_function("complete"),
        binary_codes(np.nan_to_num(X, nan=-1).astype(np.int8)),
    )
    direction = np.random.default_rng(0).normal(size=scores.size)
    parts = scores.items.derivatives(scores.probabilities)
    by_item = np.concatenate([part.jacobian @ direction[part.columns] for part in parts])
    structural = scores.structure.jacobian() @ direction[scores.items.n_parameters :]

    def weigh(step):
        factors = binary_probabilities((scores.probabilities + step * by_item)[scores.items.cells])
        shares = scores.structure.proportions(scores.structural + step * structural)
        return next(posterior_blocks(codes, factors, shares[None]))

    assert scores.size == model.n_parameters_
    slopes = (weigh(1e-7)[2] - weigh(-1e-7)[2]) / 2e-7
    np.testing.assert_allclose(scores.of_rows(codes, weigh(0)[1]) @ direction, slopes, atol=1e-4)


def test_deltas_worked_by_hand(X):
    model = qml.GDINA(Q, {10: "llm", 11: "dino"}).fit(X)
    tables = model.parameter_tables(X)
    none, first, second, both = model.item_probabilities_[9]
    assert tables.deltas.loc["Item10", "estimate"].to_dict() == pytest.approx(
        {
            "intercept": none,
            "A1": first - none,
            "A2": second - none,
            "A1:A2": both - first - second + none,
        }
    )
    odds = logit(model.item_probabilities_[10])
    assert tables.deltas.loc["Item11", "estimate"].to_dict() == pytest.approx(
        {"intercept": odds[0], "A2": odds[1] - odds[0], "A3": odds[2] - odds[0]}
    )
    items, errors = tables.items["standard_error"], tables.deltas["standard_error"]
    guess = model.item_probabilities_[10][0]
    assert errors["Item11", "intercept"] * guess * (1 - guess) == pytest.approx(
        items["Item11", "guess"]
    )
    assert errors["Item12", "effect"] == pytest.approx(items["Item12", "discrimination"])
    estimates = tables.items["estimate"].unstack().loc[model.q_.items]
    np.testing.assert_allclose(estimates, model.item_parameters_[estimates.columns])


def test_known_classes_give_binomial_errors():
    """Sixty items leave no doubt about who is a master."""
    test = qml.simulate(q=np.ones((60, 1)), n_persons=20_000, quality="good")
    model = qml.GDINA(test.q_matrix, structure="independent", n_init=1).fit(test.responses)
    tables = model.parameter_tables(test.responses, level=0.9)
    rate, error, lower, upper, _ = tables.structure.loc["mastery_rate", "A1"]
    assert rate == pytest.approx(test.profiles["A1"].mean(), abs=1e-4)
    assert error == pytest.approx(np.sqrt(rate * (1 - rate) / 20_000), rel=0.01)
    assert (upper - lower) / 2 == pytest.approx(1.645 * error, rel=0.01)
    slip, error, *_ = tables.items.loc["Item1", "slip"]
    assert error == pytest.approx(np.sqrt(slip * (1 - slip) / (20_000 * rate)), rel=0.02)


def test_errors_grow_with_what_is_treated_as_unknown(X):
    model = qml.GDINA(Q, "acdm").fit(X)
    kinds = ("itemwise", "incomplete", "complete")
    errors = [model.standard_errors(X, kind)["standard_error"] for kind in kinds]
    assert np.diff(errors, axis=0).min() > 0
    for kind, ratio in ("sampling", 1), ("counts", 1 / 2):
        found = model.set_params(weight_kind=kind).standard_errors(
            X, "complete", np.full(len(X), 4)
        )
        np.testing.assert_allclose(found["standard_error"], ratio * errors[-1])


def test_what_is_not_identified_says_so():
    """No DINA item tells 00 from 01 unless one needs the second attribute alone."""
    q = np.array([[1, 0], [1, 1]] * 4)
    X = qml.simulate(q=q, item_model="dina").responses.to_numpy()
    tables = qml.GDINA(q, "dina").fit(X).parameter_tables(X)
    assert tables.structure["note"].tolist() == ["not identified", "", "not identified", ""]
    assert tables.structure["standard_error"].isna().tolist() == [True, False, True, False]
    assert tables.items["standard_error"].between(0.005, 0.1).all()


@pytest.mark.filterwarnings("ignore:All answers to item")
def test_an_estimate_at_a_bound_is_marked(X):
    X = np.column_stack([np.ones(len(X)), X[:, 1:]])
    notes = qml.GDINA(Q, "dina").fit(X).parameter_tables(X).items["note"]
    assert (notes["Item1"] == "at a bound").all()
    assert (notes["Item2"] == "").all()


@pytest.mark.filterwarnings("ignore::qml.errors.DataWarning")
@pytest.mark.parametrize("n_persons", [30, 120])
@pytest.mark.parametrize("kind", ["gdina", "dina", "llm", "rrum", qml.NIDA])
def test_no_standard_error_is_larger_than_its_range_allows(n_persons, kind):
    test = qml.simulate(n_persons=n_persons, n_items=16, distribution="higher_order")
    X, q = test.responses, test.q_matrix
    model = (qml.GDINA(q, kind) if isinstance(kind, str) else kind(q)).fit(X)
    tables = model.parameter_tables(X)
    assert not (tables.probabilities["standard_error"] > 0.5).any()
    assert not (tables.items["standard_error"] > 1).any()
    assert not (qml.item_table(model, X).filter(like="_se") > 0.5).any(axis=None)
    table = tables.stacked()
    assert not (table["standard_error"] > 10).any()
    absent = table["standard_error"].isna()
    assert table.loc[absent, "note"].isin(["not identified", "at a bound"]).all()
    assert table.loc[absent, ["lower", "upper"]].isna().all(axis=None)


def test_itemwise_errors_have_no_limit_on_the_whole():
    test = qml.simulate(q=np.ones((1300, 2)), n_persons=50)
    model = qml.GDINA(test.q_matrix, n_init=1).fit(test.responses)
    with pytest.raises(LimitError, match="5,203 parameters"):
        model.standard_errors(test.responses)
    assert len(model.standard_errors(test.responses, "itemwise")) == 5200


@pytest.mark.parametrize("options", [{"information": "observed"}, {"level": 95}])
def test_bad_options_are_refused(X, options):
    with pytest.raises(InputError, match=next(iter(options))):
        qml.GDINA(Q, n_init=1).fit(X).parameter_tables(X, **options)
