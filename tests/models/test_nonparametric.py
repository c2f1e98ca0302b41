"""NPC and GNPC, on cases worked by hand."""

import numpy as np
import pytest

import qml

Q = [[1, 0], [1, 0], [0, 1], [0, 1], [1, 1]]


def test_npc_takes_the_nearest_profile_and_of_equals_the_lowest():
    X = [[1, 1, 0, 0, 1], [1, 0, 0, 0, 0], [np.nan, 1, 1, np.nan, np.nan], [np.nan] * 5]
    expected = [[1, 0], [0, 0], [1, 1], [np.nan, np.nan]]
    np.testing.assert_array_equal(qml.NPC(Q).fit(X).predict(X), expected)


def test_an_item_of_dino_is_evidence_for_either_attribute():
    X = [[1, 0, 0, 0, 1]]
    assert qml.NPC(Q, "dino").fit(X).predict(X).tolist() == [[1, 0]]
    assert qml.NPC(Q, "dina").fit(X).predict(X).tolist() == [[0, 0]]


def test_gnpc_learns_the_mean_answer_of_each_partial_class():
    X = [[1, 1, 0, 0, 1]] * 3 + [[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]]
    assert qml.GNPC(Q).fit(X).ideal_responses_[-1] == pytest.approx([0, 0.75, 0, 1])
