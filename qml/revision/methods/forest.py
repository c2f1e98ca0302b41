"""The default method: a forest that decides, entry by entry, whether the expert is wrong."""

import warnings
from itertools import combinations

import numpy as np

from qml.arrays import Floats, Integers
from qml.errors import DataWarning, ModelFileError
from qml.forests.forest import Forest
from qml.revision.evidence import POSTERIORS, gather_evidence
from qml.revision.shipped import find_model
from qml.revision.task import Method, Revision, Task

FEATURE_VERSION = 2
_SCOPES = ("", "row_", "column_", "like_", "mean_")
_MEASURES = ("gap", "accord")
_FIRST_FEATURES = (
    *("expert", "row_size", "row_excess", "column_size", "column_excess", "ease", "ease_spread"),
    *("density", "attributes", "items_per_attribute", "answers_per_item", "missing_share"),
    *(f"{posterior}_{scope}doubt" for posterior in POSTERIORS[:3] for scope in _SCOPES),
    *("mastery_unweighted_doubt", "mastery_least_doubt", "plain_skill_doubt"),
    *("likeness_factor", "likeness_prior", "likeness_support", "likeness_suspicion"),
    *(
        f"{first}_{second}_{measure}"
        for first, second in combinations(POSTERIORS[:3], 2)
        for measure in _MEASURES
    ),
    *("skill_factor", "skill_anchored_factor", "plain_skill_factor", "skill_loading"),
    *(
        f"{fit}_{index}_gain"
        for fit in ("anchored", "free")
        for index in ("pvaf", "likelihood", "r")
    ),
    *("distinctness", "mean_distinctness", "strength", "mean_strength", "discrimination"),
    *("drift", "mean_drift", "mastery_rate", "rate_shift", "chain_spread", "column_spread"),
    *("closest_attribute", "attribute_correlation", "gain_per_change", "gain_per_answer"),
    *("factor_misfit", "residual_mean", "residual_square", "item_residual"),
    *("lead_over_one_ability", "skill_misfit", "hidden_factor", "discrimination_spread"),
)
FEATURE_NAMES = (
    *_FIRST_FEATURES,
    *(f"network_{scope}doubt" for scope in _SCOPES),
    *(f"{first}_network_{measure}" for first in POSTERIORS[:3] for measure in _MEASURES),
)
"""A version only adds features at the end, so that the forests which users trained keep theirs."""

_N_FEATURES = {1: len(_FIRST_FEATURES), 2: len(FEATURE_NAMES)}
DOUBTS = [FEATURE_NAMES.index(f"{posterior}_doubt") for posterior in POSTERIORS]
_MISFIT = "residual_square"  # there cannot be too little of it
RANGED = {
    "attributes": "number of attributes",
    "items_per_attribute": "number of items for each attribute",
    "answers_per_item": "number of answers to an item",
    "missing_share": "share of answers missing",
    "density": "share of ones in the Q-matrix",
    _MISFIT: "misfit",
}
"""The features of a whole test whose range in training is kept, and what to call them."""

_MARGIN = 1.1


class EntryForest(Method):
    """Flip the entries that a forest, reading four posteriors, finds likelier wrong than right.

    Parameters
    ----------
    forest, trust : Forest, optional
        As ``qml train`` makes them; by default, those that come with qml. `trust` reads a whole
        test and gives each posterior a weight, and `forest` then reads each entry.
    ranges : dict, optional
        The lowest and highest value in training of some features. A test beyond them is warned of.
    feature_version : int
        Of the features that `forest` was trained on.
    """

    def __init__(
        self,
        forest: Forest | None = None,
        trust: Forest | None = None,
        ranges: dict[str, tuple[float, float]] | None = None,
        feature_version: int = FEATURE_VERSION,
    ) -> None:
        self.forest = forest
        self.trust = trust
        self.ranges = ranges
        self.feature_version = feature_version

    def revise(self, task: Task) -> Revision:
        trained = self if self.forest is not None else find_model("forest", task.q.shape[1])
        features = entry_features(task)
        trained._warn_beyond_training(features[0])
        return trained.decide(features, task.q)

    def decide(self, features: Floats, q: Integers) -> Revision:
        """The revision of `q`, from its `entry_features`."""
        if self.forest is None or self.trust is None or self.feature_version not in _N_FEATURES:
            raise ModelFileError("This forest was not trained on the features of this release.")
        features = features[:, : _N_FEATURES[self.feature_version]]
        weights = self.trust.predict(features.mean(axis=0, keepdims=True))[0]
        doubt = self.forest.predict(with_blend(features, weights))[:, 1]
        if share := network_share(weights):
            doubt += share * (features[:, DOUBTS[-1]] - doubt)
        probabilities = np.abs(q - doubt.reshape(q.shape).clip(1e-4, 1 - 1e-4))
        return Revision((probabilities > 0.5).astype(np.int8), probabilities)

    def _warn_beyond_training(self, row: Floats) -> None:
        beyond = []
        for name, (lowest, highest) in (self.ranges or {}).items():
            value = row[FEATURE_NAMES.index(name)]
            if value > highest * _MARGIN or (value < lowest / _MARGIN and name != _MISFIT):
                limits = f"trained on {_brief(lowest)} to {_brief(highest)}"
                beyond.append(f"its {RANGED[name]} is {_brief(value)} ({limits})")
        if beyond:
            message = (
                f"This test lies outside the forest's training range: {'; '.join(beyond)}. "
                "Treat the changes with care, or retrain on tests like it with qml train."
            )
            warnings.warn(message, DataWarning, stacklevel=5)


def entry_features(task: Task) -> Floats:
    """One row for each entry of the Q-matrix, read across, with the columns `FEATURE_NAMES`."""
    evidence = gather_evidence(task)
    columns = [np.broadcast_to(evidence[name], task.q.shape).ravel() for name in FEATURE_NAMES]
    return np.stack(columns, axis=1).astype(np.float32)


def with_blend(features: Floats, weights: Floats) -> Floats:
    """Add the posteriors' weights in this test, and the weighted sum and mean of their doubts.

    Trees would need many splits to learn such a sum, and would run out of tests.
    """
    blend = features[:, DOUBTS[: len(weights)]] @ weights
    added = blend, blend / (weights.sum() + 1e-3), np.tile(weights, (len(features), 1))
    return np.column_stack([features, *added]).astype(np.float32)


def network_share(weights: Floats) -> float:
    """How far the network's doubt replaces the trees': wholly, once its weight leads by a half.

    Where the other posteriors add little, trees only blur what it learned from far more tests.
    """
    by_name = dict(zip(POSTERIORS, weights, strict=False))
    return float(np.clip(2 * (by_name.pop("network", 0) - max(by_name.values())), 0, 1))


def _brief(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"
