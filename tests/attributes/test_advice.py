"""Advice on the list of attributes, with faults planted in simulated tests."""

import numpy as np
import pandas as pd
import pytest

import qml
from qml.attributes.advice import COLUMNS, _kind
from qml.attributes.applying import advised_q_matrix
from qml.errors import LimitError

SETTINGS = {"n_attributes": 3, "n_items": 20, "density": 0.3, "quality": "good", "identities": 2}
TEST = qml.simulate(**SETTINGS, distribution="correlated", missing_rate=0.1)
X, Q = TEST.responses, TEST.q_matrix
SPLIT = Q.assign(A1=Q["A1"] * ([1, 0] * 10), B=Q["A1"] * ([0, 1] * 10))


def check(X, q, **options):
    model = qml.GDINA(q, n_init=1, **options).fit(X)
    return model, qml.check_attributes(model, X)


def advice_of(*rows):
    return pd.DataFrame(rows, columns=["suggestion", "attribute", "other", "items"])


@pytest.mark.parametrize(
    "settings",
    [
        {"distribution": "mvn"},
        {"wrong": 0.15},
        {"distribution": "correlated", "correlation": 0.7, "softness": 0.7, "general_ability": 0.3},
        {"n_attributes": 1},
        {"n_persons": 12},
    ],
)
def test_a_right_list_gets_no_advice(settings):
    test = qml.simulate(**SETTINGS | settings)
    advice = check(test.responses, test.q_matrix)[1]
    assert advice.empty and tuple(advice.columns) == COLUMNS
    assert advice.attrs["continuous"] == ("softness" in settings)


def test_a_split_attribute_is_merged_again_whatever_the_order_or_the_structure():
    model, advice = check(X, SPLIT)
    assert advice.iloc[:, :3].to_numpy().tolist() == [["merge", "A1", "B"]]
    assert qml.apply_advice(model, advice).q.equals(Q.rename(columns={"A1": "A1+B"}))
    other = check(X.iloc[::-1, ::-1], SPLIT.iloc[::-1], structure="higher_order")[1]
    assert other.iloc[:, :3].equals(advice.iloc[:, :3])


def test_an_omitted_attribute_is_added_with_its_items_also_for_arrays():
    q = Q.assign(A1=Q["A1"] | (Q["A1"] + Q["A2"] == 0)).drop(columns="A3")
    model, advice = check(X.to_numpy(), q.to_numpy())
    (row,) = advice.itertuples()
    assert (row.suggestion, row.kind) == ("add", "skill")
    assert row.held_out_gain > 5 * row.standard_error
    np.testing.assert_array_equal(qml.apply_advice(model, advice).q[:, -1], Q["A3"])


def test_a_passage_is_told_from_a_skill():
    generator, passage = np.random.default_rng(1), Q.index[8:12]
    lost = generator.random((len(X), 1)) < 0.4
    answers = X.copy()
    answers[passage] = X[passage].mask(lost & (generator.random((len(X), 4)) < 0.85), 0)
    (row,) = check(answers, Q)[1].itertuples()
    assert (row.attribute, row.kind, row.items) == ("Testlet1", "testlet", tuple(passage))
    assert _kind(np.arange(4), 0.6, False) == _kind(np.arange(3) * 5, 0, False) == "cannot tell"
    assert _kind(np.arange(8) * 3, 0, True) == "cannot tell"


def test_prerequisites_are_found_applied_and_not_advised_twice():
    test = qml.simulate(**SETTINGS, n_persons=2000, distribution="hierarchy")
    model, advice = check(test.responses, test.q_matrix)
    assert advice["suggestion"].tolist() == ["prerequisite"] * 2
    for row in advice.itertuples():
        assert (test.profiles[row.attribute] >= test.profiles[row.other]).all()
    ordered = qml.apply_advice(model, advice).fit(test.responses)
    assert len(ordered.profiles_) == len(test.profiles.drop_duplicates())
    assert qml.check_attributes(ordered, test.responses).empty


def test_pieces_of_advice_combine():
    advice = advice_of(
        ("merge", "A1", "B", ()),
        ("merge", "B", "A2", ()),
        ("prerequisite", "B", "A3", ()),
        ("add", "reading", None, ["Item2", "Item5"]),
    )
    q, pairs = advised_q_matrix(SPLIT, advice, [("A1", "A2")])
    assert q.columns.tolist() == ["A1+A2+B", "A3", "reading"] and pairs == [("A1+A2+B", "A3")]
    assert q.index[q["reading"] == 1].tolist() == ["Item2", "Item5"]
    assert advised_q_matrix(Q, advice[:0])[0].equals(Q)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("join", "A1", "A2", ()), "suggestion"),
        (("merge", "A1", "A9", ()), "A9"),
        (("add", "New", None, "Item1, Item2"), "must be a list"),
        (("add", "A1", None, ["Item1"]), "more than one attribute"),
    ],
)
def test_bad_advice_is_refused(row, message):
    with pytest.raises(qml.InputError, match=message):
        advised_q_matrix(Q, advice_of(row))


def test_a_huge_test_is_refused():
    test = qml.simulate(n_attributes=2, n_items=501, n_persons=40)
    with pytest.raises(LimitError, match="500 items"):
        check(test.responses, test.q_matrix, tol=0.1)


def test_advice_follows_weights_and_partial_credit_under_either_model():
    test = qml.simulate(**SETTINGS, max_score=2)
    q = test.q_matrix
    split = q.assign(A1=q["A1"] * ([1, 0] * 10), B=q["A1"] * ([0, 1] * 10))
    apart = test.responses.copy()
    apart.loc[:, split["B"] == 1] = apart.loc[::-1, split["B"] == 1].to_numpy()
    both = pd.concat([test.responses, apart], ignore_index=True)
    weights = np.repeat([200, 1], len(apart))
    model = qml.PartialMastery(split, max_score=2).fit(both, sample_weight=weights)
    advice = qml.check_attributes(model, both)
    assert advice.iloc[:, :3].to_numpy().tolist() == [["merge", "A1", "B"]]
    assert qml.apply_advice(model, advice).fit(both).mastery_level_.index[0] == "A1+B"
    assert "merge" not in qml.check_attributes(model, both, weights[::-1])["suggestion"].tolist()
