import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qml
from qml.simulation.other_models import simulate_polytomous

Q = pd.DataFrame([[1, 0], [0, 1], [1, 1]] * 3, list("abcdefghi"), ["add", "carry"])


@pytest.fixture(scope="module")
def scores():
    return simulate_polytomous(Q, [1, 2, 3] * 3, n_persons=400).responses


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([0.0, 0.3]))
def test_the_two_forms_are_one_model(seed, missing_rate):
    tops = np.random.default_rng(seed).integers(1, 5, 9)
    responses = simulate_polytomous(Q, tops, missing_rate=missing_rate, random_state=seed).responses
    sequential, cumulative = (
        qml.PolytomousDINA(Q, form, max_score=4, n_init=1, tol=1e-8).fit(responses)
        for form in ("sequential", "cumulative")
    )
    assert cumulative.log_likelihood_ == pytest.approx(sequential.log_likelihood_, abs=1e-3)
    assert cumulative.n_parameters_ == sequential.n_parameters_
    by_item = cumulative.item_parameters_.groupby(level="item")
    assert by_item.guess.is_monotonic_decreasing.all()
    assert by_item.slip.is_monotonic_increasing.all()
    np.testing.assert_allclose(cumulative.score_probabilities_.sum(axis=1), 1)


@pytest.mark.parametrize("form", ["sequential", "cumulative"])
def test_binary_items_give_the_dina_of_r(form, dataset, reference):
    responses, q = dataset("simulated_gaps")
    model, expected = (
        qml.PolytomousDINA(q, form).fit(responses),
        reference("simulated_gaps")["DINA"],
    )
    assert -2 * model.log_likelihood_ == pytest.approx(expected["deviance"], abs=0.1)
    assert model.n_parameters_ == expected["n_parameters"]


def test_a_q_vector_for_each_step_gives_the_deviance_of_r(dataset, data_folder):
    answers = dataset("simulated")[0].to_numpy().reshape(-1, 5, 3)
    q = pd.read_csv(data_folder("simulated") / "true_q_matrix.csv", index_col=0)
    q.index = pd.MultiIndex.from_product([list("abcde"), [1, 2, 3]])
    responses = pd.DataFrame(answers.cumprod(axis=2).sum(axis=2), columns=list("abcde"))
    model = qml.PolytomousDINA(q).fit(responses)
    # GDINA 2.9.12, with sequential = TRUE and model = "DINA"
    assert -2 * model.log_likelihood_ == pytest.approx(17765.592, abs=0.1)
    assert model.n_parameters_ == 37


@pytest.mark.parametrize("code", [9, 99])
def test_a_missing_code_is_not_taken_for_a_score(scores, code):
    coded = scores.copy()
    coded.loc[5, "c"] = code
    with pytest.raises(qml.InputError, match=rf"'c'.*missing_codes=\[{code}\]"):
        qml.PolytomousDINA(Q).fit(coded)
    for max_score in (3, {"c": 3}):
        with pytest.raises(qml.InputError, match=str(code)):
            qml.PolytomousDINA(Q, max_score=max_score).fit(coded)


@pytest.mark.parametrize("form", ["sequential", "cumulative"])
def test_declared_scores_may_go_unused(scores, form):
    doubled = scores.assign(a=2 * scores.a)
    plain = qml.PolytomousDINA(Q, form, diagnosis="plug_in").fit(scores)
    model = qml.PolytomousDINA(Q, form, {"a": 2, "b": 40}, diagnosis="plug_in").fit(doubled)
    assert model.max_scores_[:3].tolist() == [2, 40, 3]
    pd.testing.assert_frame_equal(
        model.predict_proba(doubled), plain.predict_proba(scores), atol=0.01
    )
    assert model.predict_proba(doubled.assign(a=1, b=39)).notna().all(axis=None)


@pytest.mark.parametrize("form", ["sequential", "cumulative"])
def test_steps_that_nobody_passed_leave_the_other_standard_errors_alone(scores, form):
    plain, longer = (
        qml.PolytomousDINA(Q, form, max_score).fit(scores).standard_errors(scores).standard_error
        for max_score in (None, {"a": 3})
    )
    # Hardly anyone who lacks its attributes gets as far as the third step of item i.
    vague = {("guess", "i", 3)} if form == "sequential" else set()
    assert set(plain.index[plain.isna()]) == vague
    assert set(longer.index[longer.isna()]) == {("guess", "a", 3), ("slip", "a", 3)} | vague
    np.testing.assert_allclose(longer[plain.index], plain, rtol=0.02)


def test_a_score_above_the_fitted_scale_is_refused(scores):
    with pytest.raises(qml.InputError, match=r"'a' is scored 0 to 1.*hold 2"):
        qml.PolytomousDINA(Q).fit(scores).predict(scores.assign(a=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "graded"}, "form must be one of"),
        ({"max_score": 0}, "max_score must be a whole number"),
        ({"max_score": {"z": 2}}, "'z', but .* no such item"),
        ({"q": pd.concat({1: Q, 3: Q}).swaplevel()}, "'a' must be numbered 1, 2"),
        ({"q": pd.concat({1: Q, 2: Q}).swaplevel()}, "0 to 2"),
        ({"q": pd.concat({1: Q, 2: 0 * Q}).swaplevel()}, "no attribute to item 'a, step 2'"),
        ({"q": pd.concat({1: Q}).swaplevel(), "form": "cumulative"}, "needs form='sequential'"),
    ],
)
def test_bad_options_are_named(scores, options, message):
    with pytest.raises(qml.InputError, match=message):
        qml.PolytomousDINA(**{"q": Q} | options).fit(scores)
