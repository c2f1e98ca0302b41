"""From a model's name or estimator, and the options, to the estimator for the cleaned test."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import qml
from qml.arguments import read_choice, require_number
from qml.arrays import Table
from qml.cleaning.cleaned import Cleaned
from qml.data.cells import to_numbers
from qml.data.limits import MAX_SCORE, MIN_SCORE
from qml.data.names import listing, name_key, name_keys
from qml.data.q_matrix import as_q_matrix
from qml.data.scales import read_max_scores, reading_limit
from qml.engine.item_choice import CHOICE_RULES
from qml.engine.items import NAMED_MODELS
from qml.errors import InputError
from qml.models.options import read_item_models, read_structures
from qml.models.partial_credit import has_partial_credit, split_max_score
from qml.models.predictions import Predictions
from qml.models.q_layouts import QLayout, as_layout
from qml.profiles import MAX_PROFILE_ATTRIBUTES

OTHER_MODELS = {
    "partial-mastery": "PartialMastery",
    "nida": "NIDA",
    "polytomous": "PolytomousDINA",
    "ms-dina": "MultiStrategyDINA",
    "mix-dina": "MixDINA",
}
BEST = "best"
_OPTIONS_OF_BOTH = {"max_score", "missing", "weight_kind"}
_FEW_PROFILES = 8


def model_name(name: Any, argument: str = "model") -> str:
    """`BEST`, an item model, a rule that chooses among them, or one of the `OTHER_MODELS`."""
    return read_choice(argument, name, [BEST, *NAMED_MODELS, *CHOICE_RULES, *OTHER_MODELS])


def narrow_choice(model: Any, options: Collection[str]) -> tuple[Any, bool]:
    """The model to begin with, and whether skills by degrees may yet take its place.

    An option that only one of the two models has decides between them.
    """
    if not isinstance(model, str) or model_name(model) != BEST:
        return model, False
    if "mastery_level" in options:
        return "partial-mastery", False
    return "gdina", _OPTIONS_OF_BOTH.issuperset(options)


def by_degrees(gdina: Any) -> Any:
    """The `PartialMastery` for the same test and options as this `GDINA`."""
    return qml.PartialMastery(gdina.q, **{name: getattr(gdina, name) for name in _OPTIONS_OF_BOTH})


def as_estimator(model: Any) -> Any:
    """A fresh estimator for a name, or an unfitted copy of an estimator."""
    if isinstance(model, Predictions):
        return clone(model)
    name = model_name(model)
    return getattr(qml, OTHER_MODELS[name])(None) if name in OTHER_MODELS else qml.GDINA(None, name)


def resolve_max_score(X: Table, q: Any, max_score: Any) -> tuple[Table, Any, Any]:
    """If `max_score` names a row of X or a column of q: both without it, and its values."""
    if isinstance(max_score, str) and isinstance(X, pd.DataFrame):
        is_named = pd.Index(name_keys(X.index)) == name_key(max_score)
        if is_named.sum() == 1:
            tops = pd.Series(to_numbers(X[is_named].to_numpy()[0]), X.columns)
            items = name_keys(as_q_matrix(as_layout(q).by_item).items)
            return X[~is_named], q, tops[pd.Index(name_keys(tops.index)).isin(items)]
    return X, *split_max_score(q, max_score)


def highest_score(max_score: Any, q: Any) -> int:
    """The `max_score` of the cleaning. Each item's own is checked by the model."""
    if isinstance(max_score, Real):
        require_number("max_score", max_score, Real, MIN_SCORE, MAX_SCORE)
        return reading_limit(np.array([max_score], float))
    return MAX_SCORE if has_partial_credit(q, max_score) else 1


def check_options(model: Any, options: Mapping[str, Any], others: Collection[str], q: Any) -> int:
    """Refuse `options` that the model lacks, and give the highest score that it may take."""
    own = as_estimator(model).get_params()
    if unknown := sorted(options.keys() - own.keys()):
        known = listing(sorted({*own, *others} - {"q", "max_score", "method"}), 30)
        raise InputError(f"analyze has no option {listing(unknown)}. It passes on {known}.")
    highest = (own | dict(options)).get("max_score")
    return MAX_SCORE if highest is None and "form" in own else highest_score(highest, q)


def configure(
    model: Any, options: Mapping[str, Any], layout: QLayout, cleaned: Cleaned, seed: int
) -> Any:
    """The estimator for the items and attributes that cleaning has kept."""
    estimator, q = as_estimator(model), cleaned.q_matrix
    whole, kept = cleaned.cleaner.q_, cleaned.cleaner.kept_items_
    own, changes = estimator.get_params(), dict(options)
    # A free share for each of more profiles than persons makes verdicts look surer than they are.
    is_sparse = 2 ** q.shape[1] > max((~cleaned.set_aside).sum(), _FEW_PROFILES)
    is_listed = q.shape[1] <= MAX_PROFILE_ATTRIBUTES  # an item bank chooses for itself
    if is_sparse and is_listed and isinstance(model, str) and own.get("structure") == "saturated":
        changes.setdefault("structure", "higher_order")
    # Options by item may name items that were set aside.
    if "item_model" in own:
        given = (own | changes)["item_model"]
        names = read_item_models(given, whole, model if isinstance(model, str) else "gdina")
        changes["item_model"] = given if isinstance(given, str) else pd.Series(names)[kept].tolist()
    if isinstance(tops := (own | changes).get("max_score"), Mapping | pd.Series):
        aside = name_keys(whole.items[~kept])
        changes["max_score"] = {at: top for at, top in tops.items() if name_key(at) not in aside}
    elif isinstance(tops, list | tuple | np.ndarray):
        changes["max_score"] = read_max_scores(tops, whole.items)[kept].tolist()
    is_bank = len(whole.attributes) > MAX_PROFILE_ATTRIBUTES and isinstance(estimator, qml.GDINA)
    if "structure" in own and not is_bank:
        read_structures((own | changes)["structure"], whole)  # refused now, not after the revision
    q = layout.narrow(q, kept) if layout.narrow else q
    changes |= {"random_state": seed} if "random_state" in own else {}
    return estimator.set_params(q=q, **changes)
