"""The shortcuts behind a revision give what the long way does."""

import numpy as np
import pytest

import qml
from qml.revision.prepared import PreparedTest
from qml.revision.refits import ItemRefits, Refits
from qml.revision.shipped import shipped_folder
from qml.storage import load_shipped


def test_in_a_long_test_one_item_refitted_says_what_all_do():
    test = qml.simulate(n_items=120, n_persons=150, n_attributes=3, wrong=0.05, missing_rate=0.1)
    prepared = PreparedTest(test.responses, test.q_matrix)
    given, true = test.q_matrix.to_numpy(), test.true_q_matrix.to_numpy()
    found = []
    for refits in (Refits(prepared, given), ItemRefits(prepared, given)):
        for item in np.flatnonzero((given != true).any(axis=1))[:5]:
            before, after = (refits.judge(refits.trial(item, q[item])) for q in (given, true))
            found.append([after[0] - before[0], (after[1] - before[1]).sum()])
    whole, alone = np.split(np.array(found), 2)
    assert abs(whole).max() > 10
    assert alone == pytest.approx(whole, abs=1)


def test_a_shipped_model_reads_as_any_other_file_does():
    path = shipped_folder("trained_models") / "forest.skops"
    quick, usual = load_shipped(path), qml.load(path)
    for name, value in usual.get_params().items():
        own = getattr(quick, name)
        np.testing.assert_equal(getattr(own, "__dict__", own), getattr(value, "__dict__", value))
