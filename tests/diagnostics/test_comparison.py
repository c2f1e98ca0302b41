import numpy as np
import pandas as pd
import pytest
from scipy import stats

import qml
from qml.diagnostics import nesting
from qml.diagnostics.comparison import compare_models

TEST = qml.simulate(n_attributes=3, n_items=12, n_persons=400, identities=2, item_model="dina")
X, Q = TEST.responses, TEST.q_matrix
WIDER = Q.assign(A1=1)
CHAIN = [("A1", "A2"), ("A2", "A3")]


def is_nested(small, large):
    return nesting.is_nested(small.fitted_, large.fitted_)


def fit(q=Q, responses=X, **options):
    return qml.GDINA(q, n_init=1, **options).fit(responses)


def test_the_ratio_is_the_difference_of_r_s_deviances(fitted, reference):
    (dina, responses), (gdina, _) = fitted("simulated", "dina"), fitted("simulated")
    dino, known = fitted("simulated", "dino")[0], reference("simulated")
    table = compare_models({"DINA": dina, "DINO": dino, "G-DINA": gdina}, responses)
    ratio = known["DINA"]["deviance"] - known["GDINA"]["deviance"]
    expected = [ratio, 14, stats.chi2.sf(ratio, 14)]
    assert table.loc["DINA", ["lr", "lr_df", "lr_p"]].tolist() == pytest.approx(expected, rel=0.01)
    assert table["tested_against"].tolist() == ["G-DINA", "G-DINA", None]
    assert "not nested" in table.loc["G-DINA", "lr_note"]


@pytest.mark.parametrize(
    ("small", "large", "nested"),
    [
        ({"item_model": "dina"}, {"item_model": "acdm"}, False),
        ({"item_model": "dina"}, {"item_model": "dina", "q": WIDER}, False),
        ({"item_model": "llm"}, {"item_model": "llm", "q": WIDER}, True),
        ({"item_model": "llm"}, {"item_model": "rrum", "q": WIDER}, False),
        ({"item_model": "rrum"}, {"q": WIDER.iloc[::-1, ::-1]}, True),
        ({"item_model": "dina", "q": WIDER}, {}, False),
        ({"item_model": "dina"}, {"monotone": True}, False),
        ({"item_model": "dina", "monotone": True}, {}, True),
        ({"item_model": "dina"}, {"structure": "higher_order"}, False),
        ({"structure": "higher_order_rasch"}, {"structure": "higher_order"}, True),
        ({"structure": "independent"}, {}, True),
        ({"structure": CHAIN}, {"structure": CHAIN[:1], "q": Q.iloc[:, ::-1]}, True),
        ({"structure": CHAIN}, {"structure": [("A2", "A1")]}, False),
        ({"item_model": "dina"}, {"q": Q.iloc[:, :2].assign(A1=1)}, False),
    ],
)
def test_nesting(small, large, nested):
    assert is_nested(fit(**small), fit(**large)) is nested


def test_nesting_of_the_other_models():
    nida = qml.NIDA(Q, "saturated", n_init=1).fit(X)
    assert is_nested(nida, fit(item_model="rrum"))
    assert not is_nested(nida, fit(item_model="acdm"))
    assert is_nested(qml.NIDA(Q, "independent", n_init=1).fit(X), nida)
    strategies = [Q, Q.set_axis(["A2", "A3", "A1"], axis=1)[Q.columns]]
    either = qml.MultiStrategyDINA(strategies, n_init=1).fit(X)
    assert is_nested(either, fit(strategies[0] | strategies[1]))
    assert not is_nested(either, fit())


@pytest.mark.parametrize(
    ("options", "words"), [({"responses": X[:300]}, "other data"), ({"prior": (2, 2)}, "priors")]
)
def test_no_test_without_maximum_likelihood(options, words):
    row = compare_models([fit(item_model="dina"), fit(**options)], X).loc[1]
    assert np.isnan(row["lr_p"]) and words in row["lr_note"]


def test_only_models_of_the_same_items_are_compared():
    with pytest.raises(qml.InputError, match="same items"):
        compare_models([fit(), fit(Q[1:])], X)
    with pytest.raises(qml.InputError, match="list of fitted models"):
        compare_models(fit(), X)


def test_a_reason_for_one_model_leaves_the_others_numbers():
    q = pd.DataFrame(np.vstack([np.eye(3), np.ones((3, 3))]), X.columns[:6], Q.columns)
    table = compare_models([fit(q, item_model="dina", structure="independent"), fit(q)], X)
    assert table["m2"].dtype == float
    assert table["m2_reason"].astype(bool).tolist() == table["m2"].isna().tolist() == [False, True]
