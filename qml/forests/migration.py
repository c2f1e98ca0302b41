"""The forests that ``qml train`` made in earlier releases, as today's."""

from dataclasses import replace
from typing import Any

import numpy as np

_SCOPES = ("", "row_", "column_", "like_", "mean_")
_MASTERY = [f"mastery_{scope}error" for scope in _SCOPES]
_NETWORK = [f"network_{scope}error" for scope in _SCOPES]
_GAINS, _AGREEMENT = ["pvaf_gain", "likelihood_gain", "r_gain"], ["gap", "accord"]


def _gone(count: int) -> list[None]:
    return [None] * count


# What stands in for each old column. The networks do so for the skill and likeness posteriors.
_FIRST_COLUMNS = [
    *("expert", "row_size", "row_excess", "column_size", "column_excess", "ease", "ease_spread"),
    *("density", "attributes", "items_per_attribute", "answers_per_item", "missing_share"),
    *(*_MASTERY, *_NETWORK, *_NETWORK),
    *("mastery_unweighted_error", "mastery_least_error", "network_error", *_gone(4)),
    *(*_AGREEMENT, *_AGREEMENT, *_gone(6), *_GAINS, *_GAINS),
    *(*_gone(9), "chain_spread", "column_spread", *_gone(5)),
    *("residual_mean", "residual_square", "item_residual", "lead_over_one_ability", *_gone(3)),
]
_COLUMNS = {
    1: [*_FIRST_COLUMNS, "error", "error", *_gone(3)],
    2: [*_FIRST_COLUMNS, *_NETWORK, *_AGREEMENT, *_gone(4), "error", "error", *_gone(4)],
}


def from_release_0_1(fields: dict[str, Any]) -> dict[str, Any]:
    """The same trees, as an adjustment of the shipped model at half strength.

    A feature with no stand-in is held at a typical value: the median of its thresholds.
    """
    forest = fields["forest"]
    if forest is None:
        return {}
    columns, thresholds = _COLUMNS[fields["feature_version"]], forest.thresholds.copy()
    for index in (index for index, name in enumerate(columns) if name is None):
        if len(cuts := thresholds[forest.features == index]):
            thresholds[forest.features == index] = np.where(cuts < np.median(cuts), -np.inf, np.inf)
    return {
        "forest": replace(forest, thresholds=thresholds),
        "ranges": fields["ranges"],
        "columns": tuple(name or "expert" for name in columns),
        "strength": 0.5,
    }


def without_absolute(fields: dict[str, Any]) -> dict[str, Any]:
    """Release 0.2 marked the forests of release 0.1. They now adjust the odds as any other does."""
    return {name: value for name, value in fields.items() if name != "absolute"}
