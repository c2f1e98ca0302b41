"""The wording joined with the answers' probabilities."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qml.data.q_matrix import as_q_matrix
from qml.wording.joining import join_evidence
from qml.wording.texts import read_wording


def join(q, texts, errors=0.01, locked=False, effect=0):
    expert = as_q_matrix(q)
    probabilities = np.abs(expert.entries - errors)
    locked = np.broadcast_to(locked, q.shape)
    return join_evidence(read_wording(expert, texts), expert.entries, probabilities, locked, effect)


def test_the_wording_finds_what_the_answers_cannot_see(bank, misfiled):
    q, texts = bank()
    joined = join(misfiled(q), texts)
    assert np.array_equal(joined.q, q) and np.array_equal(joined.probabilities > 0.5, q)
    assert joined.sources[0].tolist() == ["wording", "wording", ""]
    assert not joined.sources[1:].any()


def test_both_sources_are_surer_than_either(bank, misfiled):
    q, texts = bank()
    errors = np.full(q.shape, 0.01)
    errors[0, :2] = 0.4
    both, alone = join(misfiled(q), texts, errors), join(misfiled(q), texts)
    assert both.sources[0, 0] == "both"
    assert both.probabilities[0, 0] > alone.probabilities[0, 0] > 0.5


def test_the_wording_has_less_say_where_the_answers_show_the_attributes_plainly(bank, misfiled):
    q, texts = bank()
    faint, plain = (join(misfiled(q), texts, effect=at).probabilities[0, 0] for at in (0.1, 0.5))
    assert faint > plain > 0.01


def test_the_wording_defends_a_right_row_against_a_faint_doubt(bank):
    q, texts = bank()
    errors = np.full(q.shape, 0.01)
    errors[0, :2] = 0.6
    joined = join(q, texts, errors)
    assert np.array_equal(joined.q, q) and joined.sources[0, 0] == "answers"


def test_clear_answers_can_give_a_row_that_no_item_has(bank):
    q, texts = bank()
    errors = np.full(q.shape, 0.001)
    errors[0, 2] = 0.999
    assert join(q, texts, errors).q[0].tolist() == [1, 0, 1]


def test_shuffled_wording_leaves_the_answers_alone(bank, misfiled):
    q, texts = bank()
    for seed in range(10):
        assert join(misfiled(q), np.random.default_rng(seed).permutation(texts)) is None
    assert read_wording(as_q_matrix(q), [""] * len(q)) is None


def test_locks_hold(bank, misfiled):
    q, texts = bank()
    locked = np.zeros(q.shape, bool)
    locked[0, 1] = locked[3] = True
    joined = join(misfiled(q), texts, locked=locked)
    assert np.array_equal(joined.q, misfiled(q))
    assert joined.probabilities[locked].tolist() == [1, 1, 0, 0]


def test_an_item_without_a_text_keeps_the_probabilities_of_the_answers(bank, misfiled):
    q, texts = bank()
    assert np.allclose(join(misfiled(q), texts.drop("Q0")).probabilities[0], [0.01, 0.99, 0.01])


def test_the_steps_of_an_item_do_not_vouch_for_each_other(bank, misfiled):
    q, texts = bank()
    steps = pd.MultiIndex.from_product([q.index, [1, 2, 3]])
    expert = replace(as_q_matrix(misfiled(q).to_numpy().repeat(3, axis=0)), steps=steps)
    entries, locked = expert.entries, np.zeros((len(steps), 3), bool)
    joined = join_evidence(read_wording(expert, texts), entries, abs(entries - 0.01), locked)
    assert np.array_equal(joined.q, q.to_numpy().repeat(3, axis=0))
    shuffled = read_wording(expert, np.random.default_rng(0).permutation(texts))
    assert join_evidence(shuffled, entries, abs(entries - 0.01), locked) is None
