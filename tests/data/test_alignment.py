import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qml
from qml.data.as_arrays import align_mask
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import match_responses
from qml.errors import DataWarning, InputError
from qml.models.q_layouts import validate_strategies
from qml.revision.locks import align_locks

pytestmark = pytest.mark.filterwarnings("error")

Q = pd.DataFrame([[1, 0], [0, 1], [1, 1]], ["E1", "E2", "E10"], ["add", "carry"])
X = pd.DataFrame([[1, 0, np.nan], [0, 0, 1]], ["Li", "Wu"], Q.index)
SCORES = [[1, 0, -1], [0, 0, 1]]


def scores(X, q=Q, **options):
    return match_responses(X, validate_q_matrix(q), **options).scores.tolist()


@given(st.permutations(["E1", "E2", "E10", "class"]), st.sampled_from([str.lower, " {} ".format]))
def test_items_are_matched_by_name(order, respell):
    assert scores(X.assign(**{"class": "3b"})[order].rename(columns=respell)) == SCORES


@pytest.mark.parametrize("dtype", ["float32", "Int8", "boolean", "object", "string", "category"])
def test_any_dtype(dtype):
    assert scores(X.astype(dtype)) == SCORES


def test_q_matrix_with_names_in_its_first_column():
    assert scores(X.iloc[:, ::-1], Q.reset_index()) == SCORES
    numbered = pd.DataFrame({"item": [3, 1, 2], "add": [1, 1, 1]})
    assert scores(X.set_axis(["3", "1", "2"], axis=1).iloc[:, ::-1], numbered) == SCORES


def test_position_is_used_only_without_names_and_never_silently():
    assert scores(X.to_numpy(), Q.to_numpy().tolist()) == SCORES
    for responses, q in [(X.to_numpy(), Q), (X, Q.to_numpy()), (X, Q.set_axis([1, 2, 3]))]:
        with pytest.warns(DataWarning, match="by position"):
            assert scores(responses, q) == SCORES


@pytest.mark.parametrize(
    ("responses", "q", "message"),
    [
        (X.rename(columns={"E2": "E02"}), Q, "item 'E2'.*unmatched are 'E02'"),
        (X.add_prefix("x"), Q, "item 'E1', 'E2', 'E10'"),
        (X.assign(e1=1), Q, "More than one column .* 'E1'"),
        (X, Q.T, "transposed"),
        (X.assign(id=1), Q.to_numpy(), "3 items and the responses have 4 columns"),
        (X[:0], Q, "no persons"),
        ([1, 0, 1], Q, "two-dimensional"),
        ([[1, 0, 1], [1]], Q, "equal length"),
        (X, Q.replace(0, 2), "item 'E1', attribute 'carry' holds 2"),
        (X, None, "two-dimensional"),
    ],
)
def test_mismatch_is_named(responses, q, message):
    with pytest.raises(InputError, match=message):
        scores(responses, q)


@pytest.mark.parametrize("code", [9, 99, -1, 2, 0.5, 255, 257, np.inf, "A"])
def test_undeclared_code_is_refused_with_counts_and_the_option(code):
    with pytest.raises(InputError, match=r"'Li'.*item 'E2'.*'E2': 2.*--missing.*wrong_codes"):
        scores(X.assign(E2=code))


def test_partial_credit():
    assert scores(X * 2, max_score=2) == [[2, 0, -1], [0, 0, 2]]


def test_large_table_is_read_in_blocks():
    large = np.random.default_rng(0).integers(0, 2, (400_000, 3))
    table = pd.DataFrame(large, columns=Q.index).iloc[:, ::-1]
    np.testing.assert_array_equal(match_responses(table, validate_q_matrix(Q)).scores, large)
    large[399_999, 1] = 9
    with pytest.raises(InputError, match="row 400000"):
        scores(large, Q.to_numpy())


def test_mask_follows_names():
    shuffled = X.iloc[:, ::-1]
    responses = match_responses(shuffled, validate_q_matrix(Q))
    for mask in (X.notna(), X.notna()[::-1], shuffled.notna().to_numpy()):
        np.testing.assert_array_equal(align_mask(mask, shuffled, responses.columns), X.notna())
    for mask in (X, X.notna()[:1]):
        with pytest.raises(InputError, match="mask"):
            align_mask(mask, shuffled, responses.columns)


@pytest.mark.parametrize("shuffled", ["responses", "q_matrix"])
def test_the_labels_that_pandas_gives_still_tie_a_shuffled_table_to_the_other(dataset, shuffled):
    X, q = (pd.DataFrame(table.to_numpy()[:300]) for table in dataset("simulated"))
    model = qml.GDINA(q).fit(X)
    expected, revised = model.predict_proba(X), qml.QMatrixReviser(q, "gdi").fit(X).q_matrix_
    if shuffled == "responses":
        X = X.sample(frac=1, axis=1, random_state=0)
    else:
        q = q.sample(frac=1, random_state=0)
    cleaned = qml.clean(X, q)
    for found in (
        model.predict_proba(X),
        qml.GDINA(q).fit(X).predict_proba(X),
        qml.GDINA(cleaned.q_matrix).fit(cleaned.responses).predict_proba(cleaned.responses),
        qml.analyze(X, q, method=None).model.predict_proba(X),
    ):
        np.testing.assert_allclose(found, expected, atol=0.01)
    assert qml.QMatrixReviser(q, "gdi").fit(X).q_matrix_.sort_index().equals(revised)


def test_the_labels_that_pandas_gives_also_tie_locks_raters_and_strategies():
    q = pd.DataFrame([[1, 0], [0, 1], [1, 1]], columns=["A", "B"])
    turned = q.iloc[::-1]
    for first, second in ((q, turned), (turned, q)):
        assert qml.rater_agreement(first, second).kappa == 1
        np.testing.assert_array_equal(align_locks(second, validate_q_matrix(first)), first)
        entries = validate_strategies([first, second])[1]
        np.testing.assert_array_equal(entries[:, 0], entries[:, 1])
