"""The three tables of a report: items, attributes and persons."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Floats, Table
from qml.data.response_data import ResponseData
from qml.diagnostics.accuracy import AttributeTally
from qml.diagnostics.classification import entropy
from qml.diagnostics.item_fit import item_fit
from qml.diagnostics.mastery import (
    BANDS,
    band_codes,
    is_extreme,
    mastery_bands,
    prerequisites_of,
    remediation_order,
)
from qml.diagnostics.sample import answered_sample, as_sample
from qml.errors import InputError, LimitError
from qml.models.base import DiagnosisModel
from qml.models.estimates import ParameterTables
from qml.profiles import most_probable, profile_labels

HIGH_ERROR_RATE = 0.3
LOW_AGREEMENT = 0.85
MISFIT_LEVEL = 0.05
FEWEST_ITEMS = 3

FullestTables = tuple[str, ParameterTables] | None


def item_table(
    model: DiagnosisModel,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """A row for each item, for those who write them.

    Parameters
    ----------
    model, X, sample_weight, administered
        A fitted model, and what it was fitted to.

    Returns
    -------
    DataFrame
        ``attributes``; the model's `item_parameters_` if they are by item, such as ``guess``,
        ``slip`` and ``discrimination``, with ``guess_se`` and ``slip_se``; the columns
        of `item_fit`; and ``flags``, in words.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.item_table(model, X).columns[:4].tolist()
    ['attributes', 'model', 'guess', 'guess_se']
    """
    data = answered_sample(model, X, sample_weight, administered).data
    return describe_items(model, data, fullest_parameter_tables(model, data))


def describe_items(model: DiagnosisModel, data: ResponseData, found: FullestTables) -> pd.DataFrame:
    """`item_table`, given the `fullest_parameter_tables`, which are costly on a long test."""
    fit, fitted = item_fit(model, data), model.fitted_
    q = fitted.q
    names = q.attributes.to_numpy(dtype=str)
    table = pd.DataFrame({"attributes": [", ".join(names[row == 1]) for row in q.entries]}, q.items)
    if (parameters := model.item_parameters_).index.equals(q.items):
        table = table.join(parameters)
        for name in ("guess", "slip"):
            if found:
                errors = found[1].items["standard_error"].xs(name, level="parameter")
                table.insert(table.columns.get_loc(name) + 1, f"{name}_se", errors.to_numpy())
    none, every = fitted.expected_shares[:, [0, -1]].T
    guessed, slipped = none > HIGH_ERROR_RATE, 1 - every > HIGH_ERROR_RATE
    flags = {
        "high guess": guessed,
        "high slip": slipped,
        "nearly uninformative": guessed & slipped,
        "masters do worse": every < none,
        "not identified": table.filter(like="_se").isna().any(axis=1),
        "misfit": fit["p_adjusted"] < MISFIT_LEVEL,
    }
    return table.join(fit).assign(flags=_in_words(flags))


def attribute_table(
    model: DiagnosisModel,
    X: Table,
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
    agreement: pd.Series | None = None,
) -> pd.DataFrame:
    """A row for each attribute: how many have mastered it, and how far to trust the verdicts.

    Parameters
    ----------
    model, X, sample_weight, administered
        As for `fit_statistics`.
    agreement : Series, optional
        The result of `bootstrap_consistency`, to be shown and flagged.

    Returns
    -------
    DataFrame
        ``n_items``; ``mastery_rate``, the mean probability; ``classified_rate``, the share above
        .5; the persons in each band (``not_mastered``, ``uncertain``, ``probably_mastered``,
        ``mastered``); the ``accuracy`` and ``consistency`` of the 0/1 decisions;
        ``bootstrap_agreement`` if given; and ``warnings``, in words.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.attribute_table(model, X).columns[:3].tolist()
    ['n_items', 'mastery_rate', 'classified_rate']
    """
    sample = answered_sample(model, X, sample_weight, administered)
    q, profiles = sample.model.q, sample.model.profiles
    attributes, tally = q.attributes, AttributeTally(profiles)
    bands = np.zeros((len(BANDS), len(attributes)))
    for block in sample.model.diagnoses(sample.data):
        mastery, weights = block.mastery, sample.weights[block.rows]
        tally.add(block.by_profile, mastery > 0.5, weights)
        bands += weights @ (band_codes(mastery) == np.arange(len(BANDS))[:, None, None])
    bands = bands.round().astype(int) if sample.data.weights is None else bands
    columns = {
        "n_items": q.entries.sum(axis=0),
        "mastery_rate": tally.persons @ profiles / sample.data.size,
        "classified_rate": tally.passed.sum(axis=0) / sample.data.size,
        **{band.replace(" ", "_"): counts for band, counts in zip(BANDS, bands, strict=True)},
        "accuracy": tally.accuracy(),
        "consistency": tally.consistency(),
    }
    warnings = {
        "extreme mastery rate": is_extreme(columns["mastery_rate"]),
        f"under {FEWEST_ITEMS} items": columns["n_items"] < FEWEST_ITEMS,
    }
    if agreement is not None:
        if not isinstance(agreement, pd.Series) or not attributes.isin(agreement.index).all():
            raise InputError("agreement must be a Series by attribute, as bootstrap_consistency's.")
        columns["bootstrap_agreement"] = agreement[attributes].to_numpy()
        warnings["for reference only"] = columns["bootstrap_agreement"] < LOW_AGREEMENT
    return pd.DataFrame(columns, attributes).assign(warnings=_in_words(warnings))


def person_table(
    model: DiagnosisModel,
    X: Table,
    *,
    administered: Table | None = None,
    prerequisites: Iterable[tuple[Any, Any]] = (),
) -> pd.DataFrame:
    """A row for each row of X, for those who teach.

    Parameters
    ----------
    model, X, administered
        As for `fit_statistics`. X may hold new persons.
    prerequisites : pairs of attribute names
        For the order of remediation, besides those of the model's structure.

    Returns
    -------
    DataFrame
        ``n_answers``; for each attribute ``<name>_probability``, then each ``<name>_band``, then
        each 0/1 ``<name>_mastered``; the most probable ``profile``, its ``profile_posterior``
        and whether it is a ``tie``; the posterior's ``entropy`` in nats; ``remediation``; and a
        ``note``. A person with no answers has only the first and the last.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.person_table(model, X.head(2))["n_answers"].tolist()
    [12, 12]
    """
    sample = as_sample(model, X, administered=administered)
    attributes, n_persons = sample.model.q.attributes, len(sample.scores)
    mastery, (highest, spread) = np.empty((n_persons, len(attributes))), np.empty((2, n_persons))
    best, ties = np.empty(n_persons, int), np.empty(n_persons, bool)
    for block in sample.model.diagnoses(sample.data):
        rows, posterior = block.rows, block.by_profile
        mastery[rows], spread[rows] = block.mastery, entropy(posterior)
        best[rows], ties[rows] = most_probable(posterior)
        highest[rows] = posterior[np.arange(len(posterior)), best[rows]]
    mastery[~sample.data.answered] = np.nan
    probabilities = pd.DataFrame(mastery, columns=attributes)
    verdicts = {
        "profile": np.array(profile_labels(sample.model.profiles), dtype=object)[best],
        "profile_posterior": highest,
        "tie": pd.array(ties, dtype="boolean"),
        "entropy": spread,
    }
    prerequisites = [*prerequisites_of(sample.model), *prerequisites]
    parts = [
        pd.Series(np.count_nonzero(sample.scores != MISSING, axis=1), name="n_answers"),
        probabilities.add_suffix("_probability"),
        mastery_bands(probabilities).add_suffix("_band"),
        (probabilities > 0.5).astype("Int8").mask(probabilities.isna()).add_suffix("_mastered"),
        pd.DataFrame(verdicts).where(pd.Series(sample.data.answered), axis=0),
        remediation_order(probabilities if sample.model.q.labelled else mastery, prerequisites),
        pd.Series(np.where(sample.data.answered, "", "no answers, so no diagnosis"), name="note"),
    ]
    return pd.concat(parts, axis=1).set_axis(sample.data.index)


def fullest_parameter_tables(model: DiagnosisModel, data: ResponseData) -> FullestTables:
    """The fullest information matrix within the limits, and the tables from it."""
    for information in ("complete", "incomplete", "itemwise"):
        with suppress(LimitError):
            return information, model.parameter_tables(data, information)
    return None


def _in_words(conditions: Mapping[str, Any]) -> list[str]:
    """For each row, the names of the conditions that hold."""
    names = np.array(list(conditions))
    return ["; ".join(names[row]) for row in np.column_stack(list(conditions.values()))]
