"""The check of persons. A score, however high or low, is never a reason."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.cells import code_key, to_numbers
from qml.data.log import Log
from qml.data.matching import match_names
from qml.data.names import counted, has_names, name_keys
from qml.data.person_values import in_order_of
from qml.errors import InputError

CHECK = "invalid persons"
_MOST_SET_ASIDE = 0.2
_FAST_SHARE = 0.2  # of the median person's time
_FEWEST_CHOICES = 6


def note_booklets(booklets: Booleans, observed: Booleans, log: Log) -> None:
    """Log the booklets that were recognised from the pattern of missing responses."""
    # Items that nobody answered are left out of every booklet, and make no design.
    if len(booklets) and (count := booklets[:, observed.any(axis=0)].any(axis=1).sum()):
        reason = f"The gaps show {counted(count, 'booklet')} with items left out by design."
        log.remark(CHECK, "noted", f"{reason} Those gaps count against nobody.")


def least_share(answered: Integers, given: Integers, min_answered: float, log: Log) -> float:
    """The share of items to be answered: `min_answered`, unless few answers are the norm."""
    shares = answered[answered > 0] / given[answered > 0]
    if not len(shares) or (shares < min_answered).mean() <= _MOST_SET_ASIDE:
        return min_answered
    median = float(np.median(shares))
    log.remark(
        CHECK,
        "warning",
        f"{(shares < min_answered).mean():.0%} of persons answered under {min_answered:.0%} of "
        f"their items, so gaps are a feature of this test. The bar was lowered to "
        f"{min_answered * median:.0%}, in proportion to the median person's {median:.0%}.",
        "If items were left out by design, declare them as not administered.",
    )
    return min_answered * median


def too_few_answers(
    answered: Integers, given: Integers, share: float, persons: pd.Index, log: Log
) -> Booleans:
    """Who answered nothing, or under `share` of the items that they were given."""
    silent = answered == 0
    reason = "No answers: the row is kept, without evidence and without a diagnosis."
    log.add(CHECK, "person", persons[silent], "set aside", reason, "Check for an absence.")
    few = ~silent & (answered < share * given)
    counts = zip(answered[few].tolist(), given[few].tolist(), strict=True)
    reasons = [f"Answered only {some} of the {total} items given." for some, total in counts]
    remedy = "Read the diagnosis with care. To keep such persons in the fit, lower min_answered."
    log.add(CHECK, "person", persons[few], "set aside", reasons, remedy)
    return silent | few


def same_option(choices: Iterable[tuple[Table, Integers]], persons: pd.Index, log: Log) -> Booleans:
    """Who chose one option throughout, given each choice item's raw cells and its scores."""
    options: dict[float | str, int] = {}
    previous = np.full(len(persons), -1)
    varied = np.zeros(len(persons), dtype=bool)
    n_chosen, n_right = np.zeros((2, len(persons)), dtype=np.int32)
    for cells, scores in choices:
        indices, spellings = pd.factorize(cells)
        numbers = [options.setdefault(code_key(cell), len(options)) for cell in spellings]
        chosen = np.where(scores >= 0, np.array([*numbers, -1])[indices], -1)
        varied |= (previous >= 0) & (chosen >= 0) & (chosen != previous)
        previous = np.where(chosen >= 0, chosen, previous)
        n_chosen += chosen >= 0
        n_right += scores == 1
    # Where the key itself is mostly one option, choosing it is no sign of carelessness.
    same = ~varied & (n_chosen >= _FEWEST_CHOICES) & (3 * n_right <= 2 * n_chosen)
    reasons = [f"Chose the same option on all {count} items answered." for count in n_chosen[same]]
    log.add(CHECK, "person", persons[same], "set aside", reasons, "Do not rely on the diagnosis.")
    return same


def time_per_answer(times: Table, X: Table, items: pd.Index, observed: Booleans) -> Floats:
    """Each person's mean time for an answer; NaN where it is not known."""
    if isinstance(times, str):
        if not isinstance(X, pd.DataFrame) or times not in X.columns:
            raise InputError(f"The responses have no column {times!r} to take times from.")
        times = X[times]
    if isinstance(times, pd.Series | pd.DataFrame):
        times = _times_in_order(pd.DataFrame(times), X, items)
    cells = np.asarray(times)
    cells = cells / np.timedelta64(1, "s") if cells.dtype.kind == "m" else cells
    values = to_numbers(cells[:, None] if cells.ndim == 1 else cells)
    if values.shape not in (observed.shape, (len(observed), 1)):
        raise InputError(
            f"Expected a time for each of {len(observed):,} persons, in total or for each of "
            f"{len(items)} items; received the shape {cells.shape}."
        )
    if np.isinf(values).any() or (values < 0).any():
        raise InputError("Response times must be numbers of at least 0, or missing.")
    if values.shape[1] > 1:
        observed = observed & ~np.isnan(values)
        values = values.sum(axis=1, where=observed, keepdims=True)
    counts = observed.sum(axis=1)
    return values[:, 0] / np.where(counts > 0, counts, np.nan)


def _times_in_order(times: pd.DataFrame, X: Table, items: pd.Index) -> pd.DataFrame:
    if times.shape[1] > 1 and has_names(times.columns):
        times = times.iloc[:, match_names(items, times.columns, "response times")]
    if not isinstance(X, pd.DataFrame) or times.index.equals(X.index):
        return times
    if not has_names(times.index) or not has_names(X.index):
        return in_order_of(X.index, times, "times")
    timed, persons = pd.Index(name_keys(times.index)), pd.Index(name_keys(X.index))
    if not timed.is_unique or not persons.isin(timed).any():
        raise InputError("The response times must have one row for each person, under the same ID.")
    return times.set_axis(timed, axis=0).reindex(persons)


def least_time(pace: Floats) -> float | None:
    """The default bar for `too_fast`."""
    known = pace[~np.isnan(pace)]
    return _FAST_SHARE * float(np.median(known)) if len(known) else None


def too_fast(pace: Floats, min_time: float, persons: pd.Index, log: Log) -> Booleans:
    """Who took less than `min_time` for an answer, on average."""
    fast = pace < min_time
    reasons = [
        f"Too fast: a mean time of {time:.3g} for an answer, under {min_time:.3g}."
        for time in pace[fast]
    ]
    remedy = "Do not rely on the diagnosis. To keep such persons in the fit, lower min_time."
    log.add(CHECK, "person", persons[fast], "set aside", reasons, remedy)
    return fast


def repeated_ids(persons: pd.Index, log: Log) -> None:
    """Log IDs that stand on more than one row."""
    if persons.is_unique:
        return
    counts = persons[persons.duplicated(keep=False)].value_counts(sort=False, dropna=False)
    reasons = [f"This ID is repeated on {count} rows; all were kept." for count in counts]
    remedy = "Check whether they are one person entered twice."
    log.add("alignment", "person", counts.index, "warning", reasons, remedy)
