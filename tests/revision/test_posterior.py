"""The parts of the mastery sampler, against direct calculation."""

import numpy as np
import pytest
from scipy.special import betaln

import qml
from qml.engine.patterns import NO_ANSWER
from qml.revision.posterior import summaries
from qml.revision.posterior.ability import fit_one_ability, weigh_classes
from qml.revision.posterior.expert import (
    RULED_OUT,
    draw_error_rates,
    draw_labels,
    initial_prior,
    log_agreement,
)
from qml.revision.posterior.item_shapes import EIGHTHS, log_gamma_table, shape_evidence
from qml.revision.posterior.mastery import Draw, run_mastery_chain
from qml.simulation import misspecify


def answers_of(responses):
    return np.concatenate([responses == 0, responses == 1], axis=1).astype(np.float32)


def arrays(**settings):
    test = qml.simulate(**settings)
    codes = test.responses.fillna(NO_ANSWER).to_numpy(np.int8)
    tables = (codes, test.q_matrix.to_numpy(np.int8), test.true_q_matrix.to_numpy(np.int8))
    return [np.ascontiguousarray(table) for table in tables]


@pytest.mark.parametrize(("shape", "upper"), [(0, [3]), (1, [1, 2, 3])])
def test_dina_and_dino_evidence_is_two_beta_binomials(shape, upper):
    counts = np.array([[40, 21, 17, 5], [9, 14, 20, 44]])
    priors = np.array([[6, 2], [2, 6]])
    high = counts[:, upper].sum(axis=1)
    pools = np.array([counts.sum(axis=1) - high, high])
    expected = (betaln(*(priors + pools).T) - betaln(*priors.T)).sum()
    found = shape_evidence(counts, 0b11, EIGHTHS * priors, log_gamma_table(200))[shape]
    assert found == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:overflow")  # compiled, it is silent
def test_attributes_that_traded_places_get_their_names_back():
    q = np.tile(np.eye(3, dtype=np.int8), (10, 1))
    locked = np.broadcast_to(np.arange(30)[:, None] < 3, q.shape)
    expert = initial_prior(q, locked)
    for draw in draw_error_rates, draw_labels:
        draw(q[:, [1, 0, 2]] @ [1, 2, 4], expert)
    assert expert.labels.tolist() == [1, 0, 2]


def test_the_experts_likelihood_by_hand():
    flips, misfiling = np.log([0.1, 0.2]), np.log(0.05)
    found = [log_agreement(vector, 0b001, 0, flips, misfiling) for vector in (0b001, 0b011, 0b010)]
    np.testing.assert_allclose(np.exp(found), [1 + 0.05, 0.2 + 0.05, 0.1 * 0.2 + 0.05])
    assert log_agreement(0b011, 0b001, 0b010, flips, misfiling) == RULED_OUT


def test_the_expert_is_learned_to_misfile_items_or_to_flip_entries():
    truth = np.tile(np.eye(4, dtype=np.int8), (20, 1))
    np.random.seed(0)  # noqa: NPY002 (run as Python, the helpers draw from NumPy's own generator)

    def misfiling_less_flipping(rule):
        expert = initial_prior(misspecify(truth, 0.15, np.random.default_rng(0), rule), truth < 0)
        for _ in range(40):
            draw_error_rates(truth @ [1, 2, 4, 8], expert)
        return np.median(expert.misfiling_log_odds) - expert.flip_log_odds.sum()

    assert misfiling_less_flipping("mistag") > 3 + misfiling_less_flipping("uniform")


def test_the_likelihood_of_classes_passes_over_gaps():
    answers = answers_of(np.array([[1, np.nan], [0, 1]]))
    posterior, total = weigh_classes(answers, np.array([[0.2, 0.9], [0.1, 0.8]]), [0.5, 0.5])
    assert total == pytest.approx(np.log(0.55) + np.log(0.08), abs=1e-5)
    np.testing.assert_allclose(posterior, [[2 / 11, 9 / 11], [0.5, 0.5]], atol=1e-5)


def test_one_ability_leaves_only_noise_where_it_is_all_there_is():
    generator = np.random.default_rng(0)
    logits = 2.5 * (generator.normal(size=(8000, 1)) - np.linspace(-1.5, 1.5, 20))
    residuals = fit_one_ability(
        answers_of(logits > generator.logistic(size=logits.shape))
    ).residuals
    assert residuals.std() < 3 / np.sqrt(8000)


def test_index_gains_by_hand():
    # Attribute 1 splits the item's answers into 20% and 80% right; attribute 2 does nothing.
    places = np.repeat(np.arange(4), 1000)
    right = np.arange(4000) % 1000 < np.where(places % 2, 800, 200)
    draw = Draw(np.arange(4), places, np.empty(0))
    pvaf, likelihood, _ = summaries.index_gains(
        answers_of(right[:, None]), [draw], np.array([[1, 0]])
    )
    np.testing.assert_allclose(pvaf, [[1, 0]], atol=0.01)
    expected = 4000 * (0.8 * np.log(1.6) + 0.2 * np.log(0.4))
    np.testing.assert_allclose(likelihood, [[expected, 0]], atol=0.1)


def test_the_mastery_chain_finds_planted_errors_and_keeps_locks():
    shares_right = []
    for seed in range(6):
        settings = {"n_items": 24, "quality": "high", "wrong": 0.15, "missing_rate": 0.2}
        codes, q, truth = arrays(random_state=seed, **settings)
        locked = np.zeros(q.shape, bool)
        locked[tuple(np.argwhere(q != truth)[0])] = True
        chain = run_mastery_chain(codes, q, locked, np.random.default_rng(0))
        assert chain.probabilities[locked] == pytest.approx(q[locked])
        assert (summaries.residual_scores(answers_of(codes), chain.draws) ** 2).mean() < 1.5
        shares_right.append(((chain.probabilities > 0.5) == truth).mean())
    assert np.mean(shares_right) > 0.96
