"""The forests that ``qml train`` made in release 0.1, which read features that are gone."""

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
    """The same trees as an adjustment of the shipped model, which they meet half way.

    A feature with no stand-in is held at a typical value: the median of its thresholds.
    """
    forest = fields["forest"]
    if forest is None:
        return {}
    columns, thresholds = _COLUMNS[fields["feature_version"]], forest.thresholds.copy()
    for place in (place for place, name in enumerate(columns) if name is None):
        if len(cuts := thresholds[forest.features == place]):
            thresholds[forest.features == place] = np.where(cuts < np.median(cuts), -np.inf, np.inf)
    return {
        "forest": replace(forest, thresholds=thresholds),
        "ranges": fields["ranges"],
        "columns": tuple(name or "expert" for name in columns),
        "strength": 0.5,
        "absolute": True,
    }
