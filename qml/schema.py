"""What a model file holds of each class, and how older files become today's.

- A new attribute: add it to the class's `fields`. If older files need a value, add a migration.
- A renamed attribute: point its field at the new name. The format does not change.
- A field with a new meaning: append a migration. The class's version is their number plus one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qml.data.administration import AdministrationDesign
from qml.data.groups import Groups, GroupShifts
from qml.data.own_sample import OwnSample
from qml.data.scales import Scale
from qml.engine.averaging import GuessSlipDraws, ParameterDraws
from qml.forests.migration import from_release_0_1, without_absolute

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


def _private(*names: str) -> dict[str, str]:
    """Fields whose attributes have the same names after an underscore."""
    return {name: f"_{name}" for name in names}


def _one_point_each(fields: Fields) -> Fields:
    is_fitted = "kept_items_" in fields
    return fields | {"points_": np.ones(len(fields["kept_items_"]))} if is_fitted else fields


def _design_as_object(fields: Fields) -> Fields:
    """Version 1 has a dictionary."""
    if "delivery_" in fields:
        delivery = fields.pop("delivery_")
        fields["design_"] = delivery and AdministrationDesign(**delivery)
    return fields


def _plug_in(fields: Fields) -> Fields:
    """Earlier versions have no draws to average over."""
    if "item_probabilities_" not in fields:  # not fitted
        return fields
    kept = dict.fromkeys(["diagnosis", "diagnosis_"], "plug_in")
    return fields | kept | {"why": "as when the model was saved", "draws": None}


def _groups_of_the_draws(fields: Fields) -> Fields:
    """Earlier versions lent an averaged diagnosis the groups' odds from EM, smoothed."""
    fields.pop("_admits_ignorance", None)
    if fields.get("groups_") is None or fields.get("draws") is None:
        return fields
    shares = (
        fields["structure_parameters_"][: len(fields["strategies_"])]
        if "tied_items_" in fields
        else 1
    )
    whole = np.outer(shares, fields["class_proportions_"]).ravel()
    slack = 0.1 / len(whole)
    odds = (fields["groups_"].proportions + slack) / (whole + slack)
    profiles = np.resize(fields["profiles_"], (len(whole), fields["profiles_"].shape[1]))
    rates = fields["groups_"].proportions @ profiles
    return fields | {"group_shifts": GroupShifts(np.log(odds), rates)}


def _growth_as_draws(fields: Fields) -> Fields:
    """Version 1 has bare arrays, and no groups."""
    if "order" in fields:
        order, success, rates, counts = map(fields.pop, ("order", "success", "rates", "counts"))
        fields["draws"] = ParameterDraws(order, np.arange(rates.shape[3]), success, rates, np.nan)
        fields |= {"counts": counts[:, None], "groups": None, "survey": ()}
    return fields


def _unrelated_items_unknown(fields: Fields) -> Fields:
    return (
        fields | {"verdict_": None, "unrelated_items_": None} if "q_matrix_" in fields else fields
    )


def _guess_slip_as_probabilities(fields: Fields) -> Fields:
    """Version 1 has guesses and slips, and no priors or skips."""
    if "guess_slip_" not in fields:  # not fitted
        return fields
    guess, slip = fields.pop("guess_slip_").T
    return fields | {
        "item_probabilities_": list(np.column_stack([guess, 1 - slip])),
        "missing_": "ignore",
        "missing_reason_": "Gaps are ignored, as asked.",
        **dict.fromkeys(["prior_", "skip_log_odds_", "design_"]),
    }


_ESTIMATOR = _same("q_", "n_features_in_", "feature_names_in_")
_TRANSFORMER = _ESTIMATOR | _same("_sklearn_output_config")
_MODEL = _ESTIMATOR | _same(
    *("profiles_", "class_proportions_", "structure_", "structure_parameters_"),
    *("log_likelihood_", "n_parameters_", "n_persons_", "converged_", "n_iter_"),
    *("item_probabilities_", "unanswered_items_", "prior_", "cleaner_", "groups_"),
    *(
        "missing_",
        "missing_reason_",
        "skip_log_odds_",
        "design_",
        "retagged_",
        "_sklearn_output_config",
    ),
)
_MODEL |= _same("diagnosis_") | _private("why", "draws", "group_shifts", "own_sample")
_CHAINS = _same("draws_", "chain_diagnostics_")
_STRATEGIES = _same("strategies_", "strategy_q_")
_FROM_GUESS_SLIP = [_guess_slip_as_probabilities, _plug_in, _groups_of_the_draws]

PARTS = {
    part.__name__: part
    for part in (
        AdministrationDesign,
        Groups,
        GroupShifts,
        GuessSlipDraws,
        OwnSample,
        ParameterDraws,
        Scale,
    )
}
"""The classes that files hold although they are no public names."""

SCHEMAS: dict[str, Schema] = {
    "QMatrix": Schema(_same("entries", "items", "attributes", "labelled", "named", "steps")),
    "Forest": Schema(_same("roots", "features", "thresholds", "links", "values", "n_features")),
    "AdministrationDesign": Schema(_same("order", "booklets", "declared", "pace")),
    "ParameterDraws": Schema(
        _same("items", "attributes", "success", "rates", "error", "disagreement")
    ),
    "GroupShifts": Schema(_same("log_odds", "rates")),
    "OwnSample": Schema(_same("digest", "given", "answered")),
    "GuessSlipDraws": Schema(_same("success", "proportions")),
    "Scale": Schema(_same("levels", "max_scores")),
    "Groups": Schema(_same("labels", "proportions", "n_parameters", "shrunk")),
    "GDINA": Schema(
        _MODEL | _same("item_models_", "item_choice_", "scale_", "step_q_"),
        [_design_as_object, _plug_in, _groups_of_the_draws],
    ),
    "NIDA": Schema(_MODEL | _CHAINS, _FROM_GUESS_SLIP),
    "PolytomousDINA": Schema(_MODEL | _same("form_", "max_scores_", "step_q_"), _FROM_GUESS_SLIP),
    "MultiStrategyDINA": Schema(_MODEL | _STRATEGIES, _FROM_GUESS_SLIP),
    "MixDINA": Schema(_MODEL | _STRATEGIES | _CHAINS | _same("tied_items_"), _FROM_GUESS_SLIP),
    "NPC": Schema(_ESTIMATOR | _same("profiles_", "ideal_responses_")),
    "GNPC": Schema(_ESTIMATOR | _same("profiles_", "ideal_responses_", "n_iter_")),
    "GrowthGDINA": Schema(
        _same("q_", "occasions_", "n_persons_", "converged_", "scale_", "step_q_")
        | _same("cleaner_", "retagged_")
        | _private("draws", "counts", "groups", "survey", "own_sample"),
        [_growth_as_draws],
    ),
    "RFTIImputer": Schema(
        _TRANSFORMER
        | _same("threshold_", "search_", "unfilled_", "forests_", "means_", "design_")
        | _same("items_", "order_", "output_order_", "unanswered_items_", "cleaner_"),
        [_design_as_object],
    ),
    "Cleaner": Schema(
        _TRANSFORMER
        | _same("q_matrix_", "kept_items_", "key_", "booklets_", "log_")
        | _same("min_answered_", "min_time_", "points_"),
        migrations=[_one_point_each],
    ),
    "QMatrixReviser": Schema(
        _ESTIMATOR
        | _same("q_matrix_", "probabilities_", "changes_", "doubtful_")
        | _same("log_bayes_factors_", "sources_")
        | {"model_": "_model"},
        migrations=[
            lambda fields: fields | {"log_bayes_factors_": None} if "q_" in fields else fields
        ],
    ),
    "QMatrixEstimator": Schema(
        _same("q_matrix_", "probabilities_", "n_attributes_", "one_ability_", "continuous_")
        | _same("evidence_", "typical_items_", "n_features_in_", "feature_names_in_")
        | _same("verdict_", "unrelated_items_"),
        [_unrelated_items_unknown],
    ),
    "ItemTagger": Schema(
        _same("q_", "texts_", "attribute_texts_", "embeddings_", "weights_", "evidence_")
        | _same("q_matrix_", "probabilities_", "suggestions_")
    ),
    "PartialMastery": Schema(
        _TRANSFORMER
        | _same("scale_", "step_q_", "groups_", "cleaner_", "n_persons_", "unanswered_items_")
        | _same("converged_", "n_iter_", "n_parameters_", "log_likelihood_", "retagged_")
        | _same("missing_", "missing_reason_")
        | _private("own_sample", "parameters", "group_population", "item_counts")
        | _private("mastery_levels", "skips", "correlation_errors", "item_errors")
    ),
    "MasteryTracker": Schema({"fit": "_stored"} | _same("converged_", "codes_")),
    "EntryForest": Schema(migrations=[from_release_0_1, without_absolute]),
}
"""By class name. A class that is not here is stored as its constructor's arguments alone."""
