"""What a model file holds of each class, and how older files become today's.

- A new attribute: add it to the class's `fields`. If older files need a value, add a migration.
- A renamed attribute: point its field at the new name. The format does not change.
- A field with a new meaning: append a migration. The class's version is their number plus one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Fields = dict[str, Any]


@dataclass(frozen=True)
class Schema:
    """How one class is stored.

    Attributes
    ----------
    fields : mapping from a field in the file to the attribute that it fills
        The constructor's arguments are public names, and are stored under those unless listed.
    migrations : sequence of functions
        The first turns the fields of version 1 into those of version 2, and so on.
    """

    fields: Mapping[str, str] = field(default_factory=dict)
    migrations: Sequence[Callable[[Fields], Fields]] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


def _same(*names: str) -> dict[str, str]:
    """Fields that bear the names of their attributes."""
    return {name: name for name in names}


def _one_point_each(fields: Fields) -> Fields:
    is_fitted = "kept_items_" in fields
    return fields | {"points_": np.ones(len(fields["kept_items_"]))} if is_fitted else fields


_ESTIMATOR = _same("q_", "n_features_in_", "feature_names_in_")
_TRANSFORMER = _ESTIMATOR | _same("_sklearn_output_config")
_MODEL = _ESTIMATOR | _same(
    *("profiles_", "class_proportions_", "structure_", "structure_parameters_"),
    *("log_likelihood_", "n_parameters_", "n_persons_", "converged_", "n_iter_"),
    *("unanswered_items_", "cleaner_"),
)
_SKIPS = _same("missing_", "missing_reason_", "skip_log_odds_", "delivery_")
_CHAINS = _same("draws_", "chain_diagnostics_")
_STRATEGIES = _same("guess_slip_", "strategies_", "strategy_q_")

SCHEMAS: dict[str, Schema] = {
    "QMatrix": Schema(_same("entries", "items", "attributes", "labelled", "named")),
    "Forest": Schema(_same("roots", "features", "thresholds", "links", "values", "n_features")),
    "GDINA": Schema(
        _MODEL | _SKIPS | _same("item_probabilities_", "item_models_", "item_choice_", "prior_")
    ),
    "NIDA": Schema(_MODEL | _CHAINS | _same("guess_slip_")),
    "PolytomousDINA": Schema(_MODEL | _same("guess_slip_", "form_", "max_scores_", "step_q_")),
    "MultiStrategyDINA": Schema(_MODEL | _STRATEGIES),
    "MixDINA": Schema(_MODEL | _STRATEGIES | _CHAINS | _same("tied_items_")),
    "RFTIImputer": Schema(
        _TRANSFORMER
        | _same("threshold_", "search_", "unfilled_", "forests_", "means_", "delivery_")
        | _same("items_", "order_", "output_order_", "unanswered_items_")
    ),
    "Cleaner": Schema(
        _TRANSFORMER
        | _same("q_matrix_", "kept_items_", "key_", "booklets_", "log_")
        | _same("min_answered_", "min_time_", "points_"),
        migrations=[_one_point_each],
    ),
    "QMatrixReviser": Schema(
        _ESTIMATOR | _same("q_matrix_", "probabilities_", "changes_", "doubtful_", "model_")
    ),
    "EntryForest": Schema(_same("forest", "trust", "ranges", "feature_version")),
}
"""By public name. A class that is not here is stored as its constructor's arguments alone."""
