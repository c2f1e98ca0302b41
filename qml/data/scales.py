"""Partial credit: the scores that each item can take, and their ranks as categories 0, 1, 2, ..."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from qml.arguments import require_number
from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.answer_log import AnswerLog, scores_seen
from qml.data.limits import MAX_SCORE, MIN_SCORE
from qml.data.names import listing, name_key, name_keys, shown
from qml.data.response_data import ResponseData
from qml.errors import InputError


@dataclass(frozen=True, eq=False)
class Scale:
    """What a model takes each item's scores to be.

    Attributes
    ----------
    levels : array of shape (n_items, n_categories)
        The points of each category, rising, and then infinity where an item has no more.
    max_scores : array of shape (n_items,)
        The highest valid score, which may be above any that was seen.
    """

    levels: Floats
    max_scores: Floats

    @classmethod
    def seen_in(cls, data: ResponseData, max_scores: Floats, n_steps: Integers | None) -> Self:
        """Steps lead between the scores that somebody has, unless the Q-matrix gives `n_steps`."""
        check_range(data, max_scores)
        points, scores, levels = data.category_points(), data.scores[data.weighted_rows], []
        for item, categories in enumerate(scores_seen(scores)):
            seen = points[item, categories]
            seen = seen if len(seen) > 1 else np.array([0, seen.max(initial=1)])
            if n_steps is not None and len(seen) != n_steps[item] + 1:
                if seen.max() > n_steps[item] or (seen % 1).any():
                    raise InputError(
                        f"Item {shown(data.items[item])} has {n_steps[item]} steps in the "
                        f"Q-matrix, but scores {listing((f'{at:g}' for at in seen), quote=False)}. "
                        "Give it a step between each two, or declare any code in missing_codes."
                    )
                seen = np.arange(n_steps[item] + 1)
            levels.append(seen)
        return cls(np.array(list(zip_longest(*levels, fillvalue=np.inf)), float).T, max_scores)

    @property
    def n_steps(self) -> Integers:
        """Of each item."""
        return np.isfinite(self.levels).sum(axis=1) - 1

    def categories(self, data: ResponseData) -> ResponseData:
        """The same answers on this scale. A valid score that it lacks goes to the nearest level."""
        if data.levels is self.levels:
            return data
        check_range(data, self.max_scores)
        points = np.nan_to_num(data.category_points(), posinf=0)
        nearest = abs(points[:, :, None] - self.levels[:, None]).argmin(axis=2)
        return _recoded(data, nearest, self.levels)


def on_whole_points(data: ResponseData, max_scores: Integers | None = None) -> ResponseData:
    """For a model whose categories are the points themselves, up to any `max_scores`."""
    if max_scores is not None:
        check_range(data, max_scores)
    if data.levels is None:
        return data
    points = np.nan_to_num(data.levels, posinf=0)
    if any((points[item, seen] % 1).any() for item, seen in enumerate(scores_seen(data.scores))):
        raise InputError("This model takes whole points. GDINA with max_score takes any number.")
    return _recoded(data, points, None)


def _recoded(data: ResponseData, scores: Table, levels: Floats | None) -> ResponseData:
    """With `scores` (item × category) in the place of each category, and on these `levels`."""
    lookup = np.column_stack([scores, np.full(len(scores), MISSING)]).astype(np.int8)
    old, items = data.scores, np.arange(len(lookup))
    new: Any = old.recoded(lookup) if isinstance(old, AnswerLog) else lookup[items, old]
    return replace(data, scores=new, levels=levels)


def read_max_scores(option: Any, items: pd.Index) -> Floats:
    """One for each item: from a number, a list in their order, or a mapping, which leaves 1."""
    if isinstance(option, pd.Series) and isinstance(option.index, pd.RangeIndex):
        option = option.to_numpy()
    if isinstance(option, Mapping | pd.Series):
        given = {name_key(item): top for item, top in option.items()}
        if unknown := sorted(given.keys() - set(name_keys(items))):
            raise InputError(f"max_score names {listing(unknown)}, but there is no such item.")
        option = [given.get(key, 1) for key in name_keys(items)]
    tops = list(option) if isinstance(option, list | tuple | np.ndarray) else [option] * len(items)
    if len(tops) != len(items):
        raise InputError(
            f"max_score needs a value for each of the {len(items)} items; got {len(tops)}."
        )
    for top in tops:
        require_number("max_score", top, Real, MIN_SCORE, MAX_SCORE)
    return np.array(tops, float)


def reading_limit(max_scores: Floats) -> int:
    """The `max_score` under which to read such items; parts of a point need more than 1."""
    return max(2, int(np.ceil(max_scores.max())))


def check_range(data: ResponseData, max_scores: Floats) -> None:
    """Refuse a score above its item's highest."""
    tops = data.scores.max(axis=0).clip(0)
    highest = data.category_points()[np.arange(len(tops)), tops]
    if (too_high := (highest > max_scores) & ~np.isclose(highest, max_scores)).any():
        item = too_high.argmax()
        raise InputError(
            f"Item {shown(data.items[item])} is scored 0 to {max_scores[item]:g}, but the "
            f"responses hold {highest[item]:g}. If that is a score, fit again with it in the "
            "item's max_score or steps; if a code, declare it in missing_codes."
        )
