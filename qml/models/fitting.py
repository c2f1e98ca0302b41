"""What every `fit` does around its estimation: checking the sample, warning, undoing a failure."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from qml.arrays import Booleans
from qml.data.answer_log import AnswerLog
from qml.data.names import listing
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.errors import DataWarning, InputError
from qml.parallel import working

Fit = TypeVar("Fit", bound=Callable[..., Any])

_silenced: ContextVar[tuple[type[Warning], ...]] = ContextVar("silenced", default=())


def all_or_nothing(fit: Fit) -> Fit:
    """Make a `fit` that fails, or is interrupted, leave its estimator as it was.

    One that lasts shows that it is at work.
    """

    @wraps(fit)
    def guarded(model: Any, *arguments: Any, **options: Any) -> Any:
        before = dict(vars(model))
        try:
            with working(f"Fitting {type(model).__name__}"):
                return fit(model, *arguments, **options)
        except BaseException:
            model.__dict__ = before
            raise

    return cast(Fit, guarded)


@contextmanager
def refitting(category: type[Warning] = DataWarning) -> Iterator[None]:
    """Inside the block, this thread's fits give no such warning: the first fit has said it all.

    The filters of `warnings` would not do: all threads share them.
    """
    token = _silenced.set((*_silenced.get(), category))
    try:
        yield
    finally:
        _silenced.reset(token)


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn from the line of the user's that called qml."""
    if category in _silenced.get():
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("qml."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_sample(data: ResponseData, q: QMatrix) -> None:
    """Point out constant items, and items that nobody answered."""
    constant = _is_given(data.scores, 0) != _is_given(data.scores, 1)
    if constant.any() and data.scores.max() <= 1:
        warn(
            f"All answers to item {listing(q.items[constant])} are the same, so such items say "
            "nothing about mastery. Check their scoring; qml.clean sets them aside."
        )
    check_unanswered_items(data, q)


def _is_given(scores: Any, score: int) -> Booleans:
    """Whether anybody has this score on each item, in an array or a log."""
    return scores.count(0, score) > 0 if isinstance(scores, AnswerLog) else (scores == score).any(0)


def check_unanswered_items(data: ResponseData, q: QMatrix) -> None:
    """Name the items that nobody answered, and refuse them if an attribute has no others."""
    if (unanswered := data.unanswered_items).any():
        fact = f"Nobody answered item {listing(q.items[unanswered])}"
        if len(unmeasured := q.attributes[~q.entries[~unanswered].any(axis=0)]):
            raise InputError(
                f"{fact}, so nothing measures attribute {listing(unmeasured)}. "
                "Remove such items, as qml.clean does."
            )
        warn(f"{fact}. Such items have no say in a diagnosis.")
