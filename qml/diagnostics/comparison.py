"""Several models of one test, side by side."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Table
from qml.data.names import listing, name_keys, shown
from qml.diagnostics.fit import fit_statistics
from qml.diagnostics.nesting import is_nested
from qml.diagnostics.sample import answered_sample
from qml.errors import InputError
from qml.models.partial_mastery import PartialMastery, one_ability_model
from qml.models.posterior import Posterior, as_fitted
from qml.models.predictions import Predictions
from qml.models.profile_posterior import ProfilePosterior
from qml.parallel import progress

# EM's stopping rule leaves a deviance about this far from its minimum.
_SLACK = 0.1
_NO_TEST = {"tested_against": None, "lr": np.nan, "lr_df": np.nan, "lr_p": np.nan}


def compare_models(
    models: Mapping[Any, Predictions] | Sequence[Predictions],
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
    groups: Any = None,
) -> pd.DataFrame:
    """The fit of each model, with a likelihood-ratio test of those that are nested in another.

    The difference in deviance is referred to chi-square on the difference in parameters.

    Parameters
    ----------
    models : mapping from name to fitted model, or list of fitted models
        All of the same items. They may include a `PartialMastery`, and that of `one_ability`.
    X, sample_weight, administered
        As for `fit_statistics`.
    groups : array-like of shape (n_persons,), optional
        For the models that were fitted with groups.

    Returns
    -------
    DataFrame with a row for each model
        The entries of `fit_statistics`. Then ``tested_against``, the largest model that has this
        one as a special case, with the difference in deviance ``lr``, ``lr_df`` and ``lr_p``; and
        ``lr_note``, which says why where there is no test.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> models = {"dina": qml.GDINA(q, "dina").fit(X), "gdina": model}
    >>> qml.compare_models(models, X).loc["dina", "tested_against"]
    'gdina'
    """
    if isinstance(models, list | tuple):
        models = dict(enumerate(models, 1))
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            "models must be a list of fitted models, or a mapping from names to them; "
            f"received {shown(models)}."
        )
    fitted = {name: as_fitted(model) for name, model in models.items()}
    _require_same_items(fitted)
    fits = {
        name: fit_statistics(
            model, fitted[name].match(X, sample_weight, administered, groups)
        ).to_dict()
        for name, model in progress(models.items(), "Models", len(models))
    }
    table = pd.DataFrame(list(fits.values()))
    table = table.fillna(dict.fromkeys(table.filter(like="_reason"), ""))
    listed = {
        name: one.over_profiles("likelihood ratio")
        for name, one in fitted.items()
        if one.lists_profiles
    }
    tests = pd.DataFrame([_likelihood_ratio(name, listed, fits) for name in models], dtype=object)
    table = table.join(tests.astype({"lr": float, "lr_df": float, "lr_p": float}))
    return table.set_axis(pd.Index(list(models), name="model", tupleize_cols=False))


def one_ability(
    model: Predictions, X: Table, sample_weight: Floats | None = None, *, guessing: bool = True
) -> PartialMastery:
    """The item response model of one ability, fitted to the same items and scores as `model`.

    It is the rival that a diagnosis model has to beat in `compare_models`.

    Parameters
    ----------
    model, X, sample_weight
        A fitted model, and what it was fitted to.
    guessing : bool
        False gives the two-parameter normal ogive.

    Returns
    -------
    PartialMastery
        Its ``item_parameters_`` have each item's slope and difficulty, and ``predict_ability``
        gives the persons' abilities.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, model = test.responses, qml.GDINA(test.q_matrix).fit(test.responses)
    >>> table = qml.compare_models({"gdina": model, "irt": qml.one_ability(model, X)}, X)
    >>> table["bic"].idxmin()
    'gdina'
    """
    sample = answered_sample(model, X, sample_weight, by_group=False)
    return one_ability_model(sample.posterior, guessing=guessing).fit(sample.data)


def _require_same_items(models: Mapping[Any, Posterior]) -> None:
    items = [set(name_keys(model.q.items)) for model in models.values()]
    if odd := set.union(*items) - set.intersection(*items):
        raise InputError(
            "Likelihoods can be compared only on the same items, but some of the models lack "
            f"{listing(sorted(odd))}."
        )


def _likelihood_ratio(
    name: Hashable, models: Mapping[Any, ProfilePosterior], fits: Mapping[Any, dict[str, Any]]
) -> dict[str, Any]:
    if name not in models:
        return _NO_TEST | {"lr_note": "only models that list their profiles are tested"}
    small, size = models[name], fits[name]["n_parameters"]
    hosts = [
        other
        for other, model in models.items()
        if fits[other]["n_parameters"] > size and is_nested(small, model)
    ]
    if not hosts:
        return _NO_TEST | {"lr_note": "not nested in a larger model here"}
    obstacles = {other: _obstacle(models[other], fits[other]) for other in (name, *hosts)}
    host = max(hosts, key=lambda other: (not obstacles[other], fits[other]["n_parameters"]))
    for other in (name, host):
        if obstacles[other]:
            return _NO_TEST | {"lr_note": f"{shown(other)} {obstacles[other]}"}
    ratio, df = fits[name]["deviance"] - fits[host]["deviance"], fits[host]["n_parameters"] - size
    if ratio < -_SLACK:
        return _NO_TEST | {"lr_note": f"{shown(host)} is at a local maximum: raise its n_init"}
    on_edge = len(small.profiles) < len(models[host].profiles)
    return {
        "tested_against": host,
        "lr": max(ratio, 0),
        "lr_df": df,
        "lr_p": special.chdtrc(df, max(ratio, 0)),
        "lr_note": "p is too large: prerequisites set proportions to 0" if on_edge else "",
    }


def _obstacle(model: ProfilePosterior, fit: dict[str, Any]) -> str:
    """Why the model's likelihood on these responses is no maximum, or nothing if it is."""
    if model.has_prior:
        return "was estimated with priors"
    if model.groups and model.groups.shrunk:
        return "has groups that are shrunk towards the whole"
    if model.skips:
        return "was fitted to the skips too: use missing='ignore'"
    if not np.isclose(model.log_likelihood, fit["log_likelihood"], rtol=1e-9, atol=_SLACK):
        return "was fitted to other data or weights" + (
            ", or needs its groups" if model.groups else ""
        )
    return ""
