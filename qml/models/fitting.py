"""What every `fit` does around its estimation: checking the sample, and undoing a failure."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from qml.arrays import MISSING, Booleans, Floats, Integers
from qml.data.names import listing
from qml.data.q_matrix import QMatrix
from qml.data.responses import Responses
from qml.errors import DataWarning, InputError

Fit = TypeVar("Fit", bound=Callable[..., Any])


def all_or_nothing(fit: Fit) -> Fit:
    """Make a `fit` that fails, or is interrupted, leave its estimator as it was."""

    @wraps(fit)
    def guarded(model: Any, *arguments: Any, **options: Any) -> Any:
        before = dict(vars(model))
        try:
            return fit(model, *arguments, **options)
        except BaseException:
            model.__dict__ = before
            raise

    return cast(Fit, guarded)


def validate_weights(sample_weight: Any, n_persons: int) -> Floats | None:
    """Sample weights as floats: one for each person, none negative, not all zero."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}.") from error
    if weights.shape != (n_persons,):
        raise InputError(f"sample_weight must have shape ({n_persons},); got {weights.shape}.")
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError("Sample weights must be finite, not negative, and not all zero.")
    return weights


def count_persons(responses: Responses, weights: Floats | None) -> float:
    """The total weight of the persons who answered something."""
    answered = responses.scores.max(axis=1) != MISSING
    return float(answered.sum() if weights is None else weights @ answered)


def warn_of_small_weights(weights: Floats | None) -> None:
    """Weights that were scaled to add up to 1 would pass for a sample of one person."""
    if weights is not None and weights.sum() < (n_persons := np.count_nonzero(weights)) / 10:
        warnings.warn(
            f"Weights count persons, and these {n_persons:,} add up to {weights.sum():.3g}. "
            "Standard errors, fit statistics, priors and choices between models take the sample "
            "to be that small. Scale the weights to a mean of 1.",
            DataWarning,
            stacklevel=4,
        )


def warn_of_constant_items(responses: Responses, q: QMatrix) -> None:
    """Name the binary items that are always right or always wrong."""
    constant = (responses.scores == 0).any(axis=0) != (responses.scores == 1).any(axis=0)
    if constant.any():
        warnings.warn(
            f"All answers to item {listing(q.items[constant])} are the same, so such items say "
            "nothing about mastery. Check their scoring; qml.clean sets them aside.",
            DataWarning,
            stacklevel=4,
        )


def unanswered_items(responses: Responses, weights: Floats | None) -> Booleans:
    """Which items were answered by nobody who has any weight."""
    scores = responses.scores if weights is None else responses.scores[weights > 0]
    return scores.max(axis=0) == MISSING


def fitting_order(
    responses: Responses, q: QMatrix, weights: Floats | None, *, allow_unanswered: bool = False
) -> Integers:
    """An order of the items that does not depend on how the files list them.

    Random starts and rounding follow the order of items, so a fit takes them in this one. Items
    that nobody answered are refused, or named in a warning if the model can do without them.
    """
    unanswered, scores = unanswered_items(responses, weights), responses.scores
    if unanswered.any():
        fact = f"Nobody answered item {listing(q.items[unanswered])}"
        unmeasured = q.attributes[~q.entries[~unanswered].any(axis=0)]
        if len(unmeasured):
            fact += f", so nothing measures attribute {listing(unmeasured)}"
        if len(unmeasured) or not allow_unanswered:
            raise InputError(f"{fact}. Remove such items, as qml.clean does.")
        warnings.warn(f"{fact}. Such items have no say in a diagnosis.", DataWarning, stacklevel=4)
    weights = np.ones(len(scores)) if weights is None else weights
    keys = [np.einsum("ij,i->j", scores, weights).round(6)]
    if len(set(keys[0].tolist())) < len(q.items):
        # Names come last, since items without any are named after their places.
        by_ability = weights * np.sqrt(np.einsum("ij->i", scores, dtype=float) + len(q.items))
        keys[:0] = q.items.to_numpy(dtype=str), np.einsum("ij,i->j", scores, by_ability).round(6)
    return np.lexsort(keys)
