"""The three tables of a report: items, attributes and persons."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Table
from qml.data.answer_log import AnswerLog, count_answers
from qml.data.names import listing
from qml.data.response_data import ResponseData
from qml.diagnostics.accuracy import mastery_and_consistency
from qml.diagnostics.answers import list_answers
from qml.diagnostics.classification import entropy
from qml.diagnostics.dimensions import shares_nothing
from qml.diagnostics.item_fit import item_fit
from qml.diagnostics.item_flags import rank_items
from qml.diagnostics.mastery import (
    answers_by_attribute,
    count_bands,
    is_extreme,
    mastery_bands,
    prerequisites_of,
    remediation_order,
)
from qml.diagnostics.sample import Sample, answered_sample, as_sample
from qml.errors import InputError, LimitError
from qml.models.base import DiagnosisModel
from qml.models.estimates import ParameterTables
from qml.parallel import working
from qml.profiles import most_probable, profile_labels

LOW_AGREEMENT = 0.85
FEWEST_ITEMS = 3
NO_ANSWERS = "no answers, so no diagnosis"
_ENOUGH_ANSWERS = 300_000  # for the items' correlations with the rest

FullestTables = tuple[str, ParameterTables] | None


@working("Items")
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
        ``attributes``; ``guess``, ``slip`` and ``discrimination``, which if they are the model's
        own parameters have ``guess_se`` and ``slip_se``; the columns of `item_fit`; the
        ``rest_correlation`` with the other items; ``flags``, in words; and a ``rank``, which is 1
        for the item to look at first.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.item_table(model, X).columns[:4].tolist()
    ['attributes', 'model', 'guess', 'guess_se']
    """
    data = answered_sample(model, X, sample_weight, administered, by_group=False).data
    return describe_items(model, data, fullest_parameter_tables(model, data))


def describe_items(
    model: DiagnosisModel,
    data: ResponseData,
    found: FullestTables,
    rival_options: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """`item_table`, given the `fullest_parameter_tables`, which are costly on a long test."""
    fitted = model.fitted_
    fit = item_fit(model, data) if fitted.lists_profiles else _item_means(data)
    q = fitted.q
    names = q.attributes.to_numpy(dtype=str)
    table = pd.DataFrame({"attributes": [", ".join(names[row == 1]) for row in q.entries]}, q.items)
    if (parameters := model.item_parameters_).index.equals(q.items):
        table = table.join(parameters)
        for name in ("guess", "slip"):
            if found:
                errors = found[1].items["standard_error"].xs(name, level="parameter")
                table.insert(table.columns.get_loc(name) + 1, f"{name}_se", errors.to_numpy())
    if "guess" not in table:
        none, every = fitted.expected_shares[:, [0, -1]].T
        table = table.assign(guess=none, slip=1 - every, discrimination=every - none)
    table = table.join(fit)
    table["rest_correlation"] = list_answers(data, q.entries, _ENOUGH_ANSWERS).rest_correlations()
    if rival_options is not None and len(rival_options):
        table = table.join(rival_options)
    return rank_items(table)


@working("Attributes")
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
        ``mastered``), and those ``not_tested``, who answered none of its items; the ``accuracy``
        and ``consistency`` of the 0/1 decisions; ``bootstrap_agreement`` if given; and
        ``warnings``, in words.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.attribute_table(model, X).columns[:3].tolist()
    ['n_items', 'mastery_rate', 'classified_rate']
    """
    sample = answered_sample(model, X, sample_weight, administered, by_group=False)
    q, attributes = sample.posterior.q, sample.posterior.q.attributes
    mastery, consistency = mastery_and_consistency(sample)
    shares = sample.weights / sample.data.size
    weights = sample.weights.astype(int) if sample.data.weights is None else sample.weights
    columns = {
        "n_items": q.entries.sum(axis=0),
        "mastery_rate": shares @ mastery,
        "classified_rate": shares @ (mastery > 0.5),
        **count_bands(
            mastery, answers_by_attribute(sample.scores, sample.posterior.trusted_entries), weights
        ),
        "accuracy": shares @ np.maximum(mastery, 1 - mastery),
        "consistency": consistency,
    }
    warnings = {
        "nothing to measure": np.full(len(attributes), shares_nothing(sample.data, q.entries)),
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
        and whether it is a ``tie``; the posterior's ``entropy`` in nats; ``remediation``; a
        ``note``; and each ``<name>_n_answers``. With no answer on an attribute, its probability is
        inferred from the others: the note says so, and it has no band, no 0/1 and no place in the
        remediation. A person with no answers at all has only the counts and the note.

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
    attributes, (mastery, verdicts) = sample.posterior.q.attributes, _mastery_and_profiles(sample)
    probabilities = pd.DataFrame(mastery, columns=attributes)
    n_answers = answers_by_attribute(sample.scores, sample.posterior.trusted_entries)
    is_inferred = (n_answers == 0) & sample.data.answered[:, None]
    tested, to_teach = probabilities.mask(is_inferred), probabilities.mask(is_inferred, 1)
    notes = _inferred_notes(is_inferred, attributes)
    prerequisites = [*prerequisites_of(sample.posterior), *prerequisites]
    parts = [
        pd.Series(count_answers(sample.scores, axis=1), name="n_answers"),
        probabilities.add_suffix("_probability"),
        mastery_bands(tested).add_suffix("_band"),
        (tested > 0.5).astype("Int8").mask(tested.isna()).add_suffix("_mastered"),
        pd.DataFrame(verdicts, probabilities.index).where(pd.Series(sample.data.answered), axis=0),
        remediation_order(
            to_teach if sample.posterior.q.labelled else to_teach.values, prerequisites
        ),
        pd.Series(np.where(sample.data.answered, notes, NO_ANSWERS), name="note"),
        pd.DataFrame(n_answers, columns=attributes).add_suffix("_n_answers"),
    ]
    return pd.concat(parts, axis=1).set_axis(sample.data.index)


def fullest_parameter_tables(model: DiagnosisModel, data: ResponseData) -> FullestTables:
    """The fullest information matrix within the limits, and the tables from it."""
    for information in ("complete", "incomplete", "itemwise"):
        with suppress(LimitError):
            return information, model.parameter_tables(data, information)
    return None


def _mastery_and_profiles(sample: Sample) -> tuple[Floats, dict[str, Any]]:
    """Each person's probabilities and, if the model lists the profiles, the most probable one."""
    model, n_persons = sample.posterior, len(sample.scores)
    if not model.lists_profiles:
        return model.mastery(sample.data), {}
    model = sample.model
    mastery, (highest, spread) = (
        np.empty((n_persons, len(model.q.attributes))),
        np.empty((2, n_persons)),
    )
    best, ties = np.empty(n_persons, int), np.empty(n_persons, bool)
    for block in model.diagnoses(sample.data):
        rows, posterior = block.rows, block.by_profile
        mastery[rows], spread[rows] = block.mastery, entropy(posterior)
        best[rows], ties[rows] = most_probable(posterior)
        highest[rows] = posterior[np.arange(len(posterior)), best[rows]]
    mastery[~sample.data.answered] = np.nan
    return mastery, {
        "profile": np.array(profile_labels(model.profiles), dtype=object)[best],
        "profile_posterior": highest,
        "tie": pd.array(ties, dtype="boolean"),
        "entropy": spread,
    }


def _item_means(data: ResponseData) -> pd.DataFrame:
    """The part of `item_fit` that needs no model."""
    log = AnswerLog.of(data.scores)
    weights, n_items = data.frequencies[log.persons], len(data.items)
    counts, sums = (np.bincount(log.items, at, n_items) for at in (weights, weights * log.scores))
    table = pd.DataFrame({"n_answers": counts, "mean_score": sums}, data.items)
    return table.assign(mean_score=table["mean_score"] / table["n_answers"])


def _inferred_notes(is_inferred: Booleans, attributes: pd.Index) -> np.ndarray:
    notes, names = np.full(len(is_inferred), "", dtype=object), attributes.to_numpy()
    for row in np.flatnonzero(is_inferred.any(axis=1)):
        untested = listing(names[is_inferred[row]], quote=False)
        notes[row] = f"No answers on {untested}: the probability is inferred from other attributes."
    return notes


def _in_words(conditions: Mapping[str, Any]) -> list[str]:
    """For each row, the names of the conditions that hold."""
    names = np.array(list(conditions))
    return ["; ".join(names[row]) for row in np.column_stack(list(conditions.values()))]
