"""The parts of the mastery and skill samplers, against direct calculation."""

import numpy as np
import pytest
from scipy.special import betaln
from scipy.stats import multivariate_normal

import qml
from qml.engine.patterns import GAP
from qml.revision.posterior import loadings, summaries
from qml.revision.posterior.ability import fit_one_ability, weigh_classes
from qml.revision.posterior.correlations import item_correlations
from qml.revision.posterior.expert import consult, draw_expert_prior
from qml.revision.posterior.item_shapes import EIGHTHS, log_gamma_table, shape_evidence
from qml.revision.posterior.mastery import Draw, run_mastery_chain
from qml.revision.posterior.skills import run_skill_chain


def answers_of(responses):
    return np.concatenate([responses == 0, responses == 1], axis=1).astype(np.float32)


def arrays(**settings):
    test = qml.simulate(**settings)
    codes = test.responses.fillna(GAP).to_numpy(np.int8)
    tables = (codes, test.q_matrix.to_numpy(np.int8), test.true_q_matrix.to_numpy(np.int8))
    return [np.ascontiguousarray(table) for table in tables]


@pytest.mark.parametrize(("shape", "upper"), [(0, [3]), (1, [1, 2, 3])])
def test_dina_and_dino_evidence_is_two_beta_binomials(shape, upper):
    counts = np.array([[40, 21, 17, 5], [9, 14, 20, 44]])
    priors = np.array([[6, 2], [2, 6]])
    high = counts[:, upper].sum(axis=1)
    pools = np.array([counts.sum(axis=1) - high, high])
    expected = (betaln(*(priors + pools).T) - betaln(*priors.T)).sum()
    found = shape_evidence(counts, 0b11, shape, EIGHTHS * priors, log_gamma_table(200))
    assert found == pytest.approx(expected)


def test_attributes_that_traded_places_get_their_names_back():
    q = np.tile(np.eye(3, dtype=np.int8), (5, 1))
    expert = consult(q, q < 0)
    draw_expert_prior(q[:, [1, 0, 2]] @ [1, 2, 4], expert._replace(firmness=5.0))
    assert expert.meaning.tolist() == [1, 0, 2]


def test_an_item_is_regressed_on_the_factor_scores_of_the_other_items():
    generator = np.random.default_rng(0)
    correlations = np.corrcoef(generator.normal(size=(7, 60)) + generator.normal(size=60))
    factors = loadings.start_factors(np.tile(np.eye(2, dtype=int), (4, 1))[:7], np.full(7, 0.6))
    for item in range(7):
        loadings.weigh(item, 1.0, correlations, factors)
    loadings.weigh(0, 0.0, correlations, factors)
    loadings.regress(0, 100.0, factors)

    own, others = factors.loadings[0], factors.loadings[1:]
    implied = others @ others.T
    np.fill_diagonal(implied, 1)
    scoring = np.linalg.solve(implied, others)
    squares, cross = scoring.T @ correlations[1:, 1:] @ scoring, correlations[0, 1:] @ scoring
    residual = 1 - 2 * own @ cross + own @ squares @ own
    np.testing.assert_allclose(factors.work[0], np.vstack([squares, cross]) * 100 / residual)


def test_the_evidence_for_a_vector_is_its_marginal_likelihood():
    generator = np.random.default_rng(1)
    scores, item = generator.normal(size=(30, 3)), generator.normal(size=30)
    moments = np.vstack([scores.T @ scores, item @ scores])
    centre = 0.7 * np.array([0.6, 0, 0.8])
    spreads = 0.7 * np.array([0.12, 0.02, 0.12])
    covariance = scores * spreads**2 @ scores.T + np.eye(30)
    expected = multivariate_normal(scores @ centre, covariance).logpdf(item)
    expected -= multivariate_normal(np.zeros(30)).logpdf(item)
    found = loadings.vector_evidence(0b01, 0.7, np.array([0.6, 0.5]), moments, np.zeros((4, 3)))
    assert found == pytest.approx(expected)


def test_the_likelihood_of_classes_passes_over_gaps():
    answers = answers_of(np.array([[1, np.nan], [0, 1]]))
    posterior, total = weigh_classes(answers, np.array([[0.2, 0.9], [0.1, 0.8]]), [0.5, 0.5])
    assert total == pytest.approx(np.log(0.55) + np.log(0.08), abs=1e-5)
    np.testing.assert_allclose(posterior, [[2 / 11, 9 / 11], [0.5, 0.5]], atol=1e-5)


def test_one_ability_leaves_no_second_factor_once_its_curves_are_taken_out():
    generator = np.random.default_rng(0)
    logits = 2.5 * (generator.normal(size=(8000, 1)) - np.linspace(-1.5, 1.5, 20))
    answers = answers_of(logits > generator.logistic(size=logits.shape))
    plain = item_correlations(answers, 1)
    straight = item_correlations(answers, 1, fit_one_ability(answers).curvature)
    assert straight.misfit < 2 < plain.misfit / 5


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
    codes, q, truth = arrays(n_items=24, quality="high", wrong=0.15, missing_rate=0.2)
    locked = np.zeros(q.shape, bool)
    locked[tuple(np.argwhere(q != truth)[0])] = True
    chain = run_mastery_chain(codes, q, locked, 300, 120, np.random.default_rng(0))
    assert chain.probabilities[locked] == pytest.approx(q[locked])
    assert ((chain.probabilities > 0.5) == truth).mean() > 0.96
    scores = summaries.residual_scores(answers_of(codes), chain.draws)
    assert (scores**2).mean() < 1.5


def test_the_skill_chain_finds_errors_where_mastery_is_graded():
    codes, q, truth = arrays(
        n_attributes=3, n_items=24, n_persons=4000, density=0.25, quality="good",
        distribution="correlated", softness=0.6, general_ability=0.3, item_model="acdm", wrong=0.15,
    )  # fmt: skip
    answers = answers_of(codes)
    correlations = item_correlations(answers, 3, fit_one_ability(answers).curvature)
    chain = run_skill_chain(correlations, q, q < 0, np.random.default_rng(0))
    assert ((chain.probabilities > 0.5) != truth).sum() <= (q != truth).sum() / 4
