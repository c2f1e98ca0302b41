from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import qml
from qml.cleaning.identifiability import meets_generic_conditions
from qml.cleaning.q_checks import indistinguishable_profiles, rater_agreement
from qml.errors import InputError
from qml.profiles import all_profiles, profile_labels

DINA, STRICT, GENERIC = (
    f"identifiability ({model})" for model in ("DINA, DINO", "general, strict", "general, generic")
)


def matrix(rows):
    return np.array([list(map(int, row)) for row in rows.split()])


def findings(q, **options):
    return qml.check_q_matrix(q, **options).set_index("check")


@pytest.mark.parametrize(
    ("rows", "statuses"),
    [
        ("10 01 10 01 10 01", ["ok", "ok", "ok"]),
        ("10 01 10 01 11", ["ok", "ok", "ok"]),
        ("10 01 11 11 11", ["warning", "note", "ok"]),
        ("100 010 001 110 101 011", ["ok", "note", "warning"]),
        ("10 01 11 01", ["warning", "note", "warning"]),
        ("110 011 101 110 011 101 111", ["warning", "note", "ok"]),
        ("1 1 1", ["ok", "ok", "ok"]),
    ],
)
def test_identifiability_worked_by_hand(rows, statuses):
    assert findings(matrix(rows)).loc[[DINA, STRICT, GENERIC], "status"].tolist() == statuses


def test_checklist_names_its_faults():
    q = pd.DataFrame(matrix("1110 1110 0010 0011 0000"), list("vwxyz"), list("abcd"))
    messages = findings(q)["message"]
    assert "'z'" in messages["empty rows"]
    assert "'a' (2), 'b' (2), 'd' (1)" in messages["items per attribute"]
    assert "'a', 'b', 'd' alone" in messages["single-attribute items"]
    assert "cannot be told apart: ('a', 'b')" in messages["identical columns"]
    assert "rank 3" in messages["rank"]
    assert "'d' without 'c'" in messages["nested attributes"]
    assert "('v', 'w')" in messages["identical rows"]


def test_fraction_subtraction_has_58_classes(dataset):
    groups = indistinguishable_profiles(dataset("fractions")[1])
    assert 256 - sum(len(group) - 1 for group in groups) == 58


matrices = st.lists(st.integers(1, 7), min_size=5, max_size=9).map(lambda at: all_profiles(3)[at])


@given(matrices)
def test_profiles_against_ideal_answers(q):
    ideal = pd.DataFrame(all_profiles(3) @ q.T == q.sum(axis=1), profile_labels(all_profiles(3)))
    groups = [list(rows.index) for _, rows in ideal.groupby(list(ideal)) if len(rows) > 1]
    assert sorted(indistinguishable_profiles(q)) == sorted(groups)


@given(matrices)
def test_generic_conditions_against_exhaustive_search(q):
    columns = np.arange(6) // 2
    expected = any(
        np.delete(q, rows, axis=0).any(axis=0).all()
        and q[np.array(list(permutations(rows))), columns].all(axis=1).any()
        for rows in combinations(range(len(q)), 6)
    )
    assert meets_generic_conditions(q) == expected


def test_raters():
    first = pd.DataFrame(matrix("100 010 110 111"), list("wxyz"), list("abc"))
    second = pd.DataFrame(matrix("100 011 010 111"), list("WXYZ"), list("abc"))
    agreement = rater_agreement(first, second.iloc[::-1, ::-1])
    kappa = cohen_kappa_score(first.to_numpy().ravel(), second.to_numpy().ravel())
    assert agreement.kappa == pytest.approx(kappa)
    np.testing.assert_allclose(agreement.item_kappa, [1, 0.4, 0.4, np.nan])
    assert agreement.disagreements.to_numpy().tolist() == [["x", "c", 0, 1], ["y", "a", 1, 0]]
    messages = findings(first, second_rater=second).loc["rater disagreement", "message"]
    assert messages.iloc[0] == "Item 'x' (kappa 0.40) differs on 'c' (0 and 1)."
    with pytest.raises(InputError, match="attribute 'c', 'd'"):
        rater_agreement(first, second.rename(columns={"c": "d"}))
