"""What the default forest knows about each entry of a Q-matrix."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from qml.arrays import Floats, Integers
from qml.parallel import at_once
from qml.revision.posterior import summaries
from qml.revision.posterior.ability import OneAbility, fit_one_ability
from qml.revision.posterior.mastery import MasteryChain, run_mastery_chain
from qml.revision.posterior.network import weigh_by_networks
from qml.revision.sample import Subsample
from qml.revision.task import Task

FEATURE_VERSION = 4
POSTERIORS = ("mastery", "network")
_SCOPES = ("", "row_", "column_", "like_", "mean_")
FEATURE_GROUPS = {
    **{name: tuple(f"{name}_{scope}error" for scope in _SCOPES) for name in POSTERIORS},
    "indices": ("pvaf_gain", "likelihood_gain", "r_gain"),
    "agreement": (
        "mastery_unweighted_error",
        "mastery_least_error",
        "chain_spread",
        "gap",
        "accord",
    ),
    "misfit": ("residual_mean", "residual_square", "item_residual", "lead_over_one_ability"),
    "signal": ("signal", "signal_effect", "signal_p_value", "attribute_signal"),
    "design": (
        *("expert", "row_size", "row_excess", "column_size", "column_excess", "column_spread"),
        *("density", "attributes", "items_per_attribute", "answers_per_item", "missing_share"),
        *("ease", "ease_spread", "prior_log_odds"),
    ),
}
FEATURE_NAMES = tuple(name for group in FEATURE_GROUPS.values() for name in group)

# A chain this far below the best in log-likelihood counts 1/e as much.
_LIKELIHOOD_SCALE = 10.0

Evidence = dict[str, Floats | float]
"""Features by name. Each broadcasts to item × attribute."""


class _Chain(NamedTuple):
    chain: MasteryChain
    log_likelihood: float


def entry_features(task: Task) -> Floats:
    """One row for each entry of the Q-matrix, read across, with the columns `FEATURE_NAMES`."""
    evidence = gather_evidence(task)
    columns = [np.broadcast_to(evidence[name], task.q.shape).ravel() for name in FEATURE_NAMES]
    return np.stack(columns, axis=1).astype(np.float32)


def gather_evidence(task: Task) -> Evidence:
    """Run the sampler and the networks, and read the features from them."""
    sample = task.sample
    jobs: list[Callable[[], Any]] = [partial(_pair_evidence, task)]
    jobs += [partial(_run_chain, task, generator) for generator in task.streams().chains]
    # With a thread for each job, no core idles while the last one runs.
    n_threads = len(jobs) if task.n_jobs == -1 else task.n_jobs
    (evidence, ability), *chains = at_once(*jobs, n_jobs=n_threads)
    evidence |= _design_evidence(task.q, sample)
    evidence |= _mastery_evidence(task.q, sample, ability, chains)
    errors = np.reshape([evidence[f"{name}_error"] for name in POSTERIORS], (2, -1))
    scores = (errors - errors.mean(axis=1, keepdims=True)) / (
        errors.std(axis=1, keepdims=True) + 1e-9
    )
    return evidence | {"gap": np.ptp(errors, axis=0).mean(), "accord": scores.prod(axis=0).mean()}


def _run_chain(task: Task, generator: np.random.Generator) -> _Chain:
    chain = run_mastery_chain(task.sample.codes, task.q, task.locked, generator)
    return _Chain(chain, summaries.log_likelihood(task.sample.answers, chain.draws))


def _design_evidence(q: Integers, sample: Subsample) -> Evidence:
    sizes, ease = q.sum(axis=1, keepdims=True), sample.correlations.ease
    answers_per_item = sample.answers.sum(dtype=float) / len(q)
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
        "answers_per_item": answers_per_item,
        "missing_share": 1 - answers_per_item / len(sample.answers),
        "ease": ease[:, None] - ease.mean(),
        "ease_spread": ease.std(),
    }


def _error_evidence(name: str, errors: Floats, q: Integers) -> Evidence:
    """A posterior's probability of an error, and its totals by row, column, value and matrix."""
    among_zeros = errors[q == 0].sum() / max(1, (q == 0).sum())
    return {
        f"{name}_error": errors,
        f"{name}_row_error": errors.sum(axis=1, keepdims=True) - errors,
        f"{name}_column_error": errors.mean(axis=0),
        f"{name}_like_error": np.where(q, errors[q == 1].mean(), among_zeros),
        f"{name}_mean_error": errors.mean(),
    }


def _pair_evidence(task: Task) -> tuple[Evidence, OneAbility]:
    """From the correlations between items: the networks and the signal, and one ability's fit."""
    ability, signal = fit_one_ability(task.sample.answers), task.signal
    posterior, prior = weigh_by_networks(task.sample.correlations, ability, task.q, task.locked)
    evidence = _error_evidence("network", expit(posterior) * ~task.locked, task.q) | {
        "prior_log_odds": prior,
        "signal": signal.standard_scores[0],
        "signal_effect": signal.effects[0],
        "signal_p_value": signal.p_values[0],
        "attribute_signal": signal.standard_scores[1:],
    }
    return evidence, ability


def _mastery_evidence(
    q: Integers, sample: Subsample, ability: OneAbility, chains: list[_Chain]
) -> Evidence:
    answers, likelihoods = sample.answers, np.array([chain.log_likelihood for chain in chains])
    each = np.array([np.abs(chain.probabilities - q) for chain, _ in chains])
    errors = np.average(each, 0, softmax(likelihoods / _LIKELIHOOD_SCALE))
    best = chains[likelihoods.argmax()].chain
    gains = summaries.index_gains(answers, best.draws, (best.probabilities > 0.5).astype(int))
    scores = summaries.residual_scores(answers, best.draws)
    return {
        **_error_evidence("mastery", errors, q),
        **dict(zip(FEATURE_GROUPS["indices"], (1 - 2 * q) * gains, strict=True)),
        "mastery_unweighted_error": each.mean(axis=0),
        "mastery_least_error": each.min(axis=0),
        "chain_spread": each.std(axis=0).mean(),
        "residual_mean": scores.mean() * len(q) ** 0.5,
        "residual_square": (scores**2).mean(),
        "item_residual": scores.max(axis=1, keepdims=True),
        "lead_over_one_ability": (likelihoods.max() - ability.log_likelihood) / answers.sum(),
    }
