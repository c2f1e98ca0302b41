"""What the default forest knows about each entry of a Q-matrix."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from operator import call
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from qml.arrays import MISSING, Floats, Integers
from qml.engine.patterns import GAP, binary_codes
from qml.parallel import fan_out
from qml.revision.posterior import summaries
from qml.revision.posterior.correlations import beyond_ability
from qml.revision.posterior.likeness import weigh_likeness
from qml.revision.posterior.mastery import MasteryChain, run_mastery_chain
from qml.revision.posterior.network import weigh_by_network
from qml.revision.posterior.portrait import Portrait, portray
from qml.revision.posterior.skills import run_skill_chain
from qml.revision.task import Task

MAX_ANSWERS_PER_ITEM = 10_000
"""A larger test is sampled down: beyond this, misfit and not chance limits what can be known."""

POSTERIORS = ("mastery", "skill", "likeness", "network")

_MAX_PERSONS = 30_000  # the chains tally answers in 16 bits
_N_CHAINS, _WARM_UP, _KEPT = 4, 750, 180
# A chain this far below the best in log-likelihood counts 1/e as much.
_LIKELIHOOD_SCALE = 10.0

Evidence = dict[str, Floats | float]
"""Features by name. Each broadcasts to item × attribute."""


class _Chain(NamedTuple):
    chain: MasteryChain
    log_likelihood: float


def gather_evidence(task: Task) -> Evidence:
    """Run the samplers, and read the features from them."""
    sampler, *generators = np.random.default_rng(task.seed).spawn(_N_CHAINS + 3)
    codes = _sample_persons(task.scores, sampler)
    portrait = portray(codes, task.q.shape[1])
    answers = portrait.answers

    def mastery(locked: Any, n_warm_up: int, n_kept: int, generator: np.random.Generator) -> _Chain:
        chain = run_mastery_chain(codes, task.q, locked, n_warm_up, n_kept, generator)
        return _Chain(chain, summaries.log_likelihood(answers, chain.draws))

    jobs: list[Callable[[], Any]] = [
        partial(_portrait_evidence, task, portrait, generators.pop()),
        partial(mastery, np.ones_like(task.locked), 60, 48, generators.pop()),
        *(partial(mastery, task.locked, _WARM_UP, _KEPT, generator) for generator in generators),
    ]
    from_portrait, anchored, *free = fan_out(call, jobs, task.n_jobs, prefer="threads")
    evidence = _design_evidence(task.q, codes, portrait.ease) | from_portrait
    evidence |= _mastery_evidence(task.q, answers, anchored, free)
    best = max(chain.log_likelihood for chain in free)
    evidence["lead_over_one_ability"] = (best - portrait.one_ability.log_likelihood) / answers.sum()
    for pair in combinations(POSTERIORS, 2):
        first, second = (np.reshape(evidence[f"{name}_doubt"], (-1, 1)) for name in pair)
        evidence["{}_{}_gap".format(*pair)] = np.abs(first - second).mean()
        evidence["{}_{}_accord".format(*pair)] = _correlations(first, second).item()
    return evidence


def _sample_persons(scores: Integers, generator: np.random.Generator) -> Integers:
    """The codes of enough persons, in random order. Every item keeps an answer."""
    order = generator.permutation(len(scores))
    answered = scores[order] != MISSING
    n_persons = min(len(order), _MAX_PERSONS, round(MAX_ANSWERS_PER_ITEM / answered.mean()))
    places = np.union1d(np.arange(n_persons), answered.argmax(axis=0))
    return binary_codes(scores[order[places]])


def _design_evidence(q: Integers, codes: Integers, ease: Floats) -> Evidence:
    n_answers, sizes = (codes != GAP).sum(axis=0), q.sum(axis=1, keepdims=True)
    return {
        "expert": q,
        "row_size": sizes,
        "row_excess": sizes - sizes.mean(),
        "column_size": q.sum(axis=0),
        "column_excess": q.mean(axis=0) / q.mean(),
        "column_spread": q.mean(axis=0).std() / q.mean(),
        "density": q.mean(),
        "attributes": q.shape[1],
        "items_per_attribute": len(q) / q.shape[1],
        "answers_per_item": n_answers.mean(),
        "missing_share": (codes == GAP).mean(),
        "ease": ease[:, None] - ease.mean(),
        "ease_spread": ease.std(),
    }


def _doubt_evidence(name: str, probabilities: Floats, q: Integers) -> Evidence:
    """A posterior's chance that the expert is wrong: here, nearby, and in the whole matrix."""
    doubt = np.abs(probabilities - q)
    among_zeros = doubt[q == 0].sum() / max(1, (q == 0).sum())
    return {
        f"{name}_doubt": doubt,
        f"{name}_row_doubt": doubt.sum(axis=1, keepdims=True) - doubt,
        f"{name}_column_doubt": doubt.mean(axis=0),
        f"{name}_like_doubt": np.where(q, doubt[q == 1].mean(), among_zeros),
        f"{name}_mean_doubt": doubt.mean(),
    }


def _portrait_evidence(task: Task, portrait: Portrait, generator: np.random.Generator) -> Evidence:
    """From the three posteriors that read the correlations between items."""
    likeness = weigh_likeness(portrait.residuals, portrait.ease, task.q, task.locked)
    return {
        **_skill_evidence(task, portrait, generator),
        **_doubt_evidence("network", weigh_by_network(portrait, task.q, task.locked), task.q),
        **_doubt_evidence("likeness", likeness.probabilities, task.q),
        "likeness_factor": likeness.log_factors,
        "likeness_prior": likeness.log_priors,
        "likeness_support": likeness.support,
        "likeness_suspicion": likeness.suspicion,
    }


def _skill_evidence(task: Task, portrait: Portrait, generator: np.random.Generator) -> Evidence:
    q, toward_flip, straight = task.q, 1 - 2 * task.q, portrait.straight
    chain = run_skill_chain(straight, q, task.locked, generator)
    plain = run_skill_chain(portrait.plain, q, task.locked, generator)
    loadings = chain.loadings * straight.strengths[:, None]
    left = beyond_ability(straight.values - loadings @ loadings.T) * np.sqrt(portrait.pair_counts)
    return _doubt_evidence("skill", chain.probabilities, q) | {
        "skill_factor": toward_flip * chain.log_factors,
        "skill_anchored_factor": toward_flip * chain.anchored_log_factors,
        "skill_loading": chain.loadings,
        "plain_skill_doubt": np.abs(plain.probabilities - q),
        "plain_skill_factor": toward_flip * plain.log_factors,
        "distinctness": chain.distinctness,
        "mean_distinctness": chain.distinctness.mean(),
        "strength": straight.strengths[:, None],
        "mean_strength": straight.strengths.mean(),
        "factor_misfit": straight.misfit,
        "skill_misfit": np.log((left**2).mean() + 0.01),
        "hidden_factor": np.log(np.linalg.eigvalsh(left)[-1] / np.sqrt(len(q)) + 0.01),
    }


def _mastery_evidence(
    q: Integers, answers: Floats, anchored: _Chain, free: list[_Chain]
) -> Evidence:
    """From the chains that were free, and one that was held at the expert's Q-matrix."""
    likelihoods = np.array([chain.log_likelihood for chain in free])
    each = np.array([chain.probabilities for chain, _ in free])
    probabilities = np.average(each, 0, softmax(likelihoods / _LIKELIHOOD_SCALE))
    best, held = free[likelihoods.argmax()].chain, anchored.chain
    evidence = _doubt_evidence("mastery", probabilities, q)
    for name, draws, around in (
        ("anchored", held.draws, q),
        ("free", best.draws, best.probabilities > 0.5),
    ):
        gains = (1 - 2 * q) * summaries.index_gains(answers, draws, around.astype(int))
        for index, gain in zip(("pvaf", "likelihood", "r"), gains, strict=True):
            evidence[f"{name}_{index}_gain"] = gain

    before, after = (summaries.mastery_shares(chain.draws, q.shape[1]) for chain in (held, best))
    scores = summaries.residual_scores(answers, best.draws)
    gain = likelihoods.max() - anchored.log_likelihood
    between = _correlations(after, after) * (1 - np.eye(q.shape[1]))
    discrimination = np.mean([np.ptp(draw.chances, axis=0) for draw in best.draws], axis=0)
    return evidence | {
        "mastery_unweighted_doubt": np.abs(each.mean(axis=0) - q),
        "mastery_least_doubt": np.abs(each - q).min(axis=0),
        "chain_spread": each.std(axis=0).mean(),
        "drift": np.diag(_correlations(before, after)),
        "mean_drift": np.diag(_correlations(before, after)).mean(),
        "mastery_rate": after.mean(axis=0),
        "rate_shift": np.abs(after.mean(axis=0) - before.mean(axis=0)),
        "closest_attribute": between.max(axis=0),
        "attribute_correlation": between.sum() / (q.shape[1] * (q.shape[1] - 1)),
        "gain_per_change": gain / (1 + np.abs(probabilities - q).sum()),
        "gain_per_answer": gain / answers.sum(),
        "residual_mean": scores.mean() * len(q) ** 0.5,
        "residual_square": (scores**2).mean(),
        "item_residual": scores.max(axis=1, keepdims=True),
        "discrimination": discrimination[:, None],
        "discrimination_spread": discrimination.std(),
    }


def _correlations(first: Floats, second: Floats) -> Floats:
    """Between the columns of two tables; zero for a constant column."""
    first, second = (
        (part - part.mean(axis=0)) / (part.std(axis=0) + 1e-9) for part in (first, second)
    )
    return first.T @ second / len(first)
