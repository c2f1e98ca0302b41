"""The tables of attributes and of persons, which one diagnosis gives."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Floats, Table
from qml.data.answer_log import count_answers
from qml.data.names import listing
from qml.data.response_data import ResponseData
from qml.diagnostics.consistency import split_half_agreement
from qml.diagnostics.diagnosis import Diagnosis
from qml.diagnostics.dimensions import shares_nothing
from qml.diagnostics.items import item_table as item_table
from qml.diagnostics.mastery import (
    count_bands,
    is_extreme,
    mastery_bands,
    prerequisites_of,
    remediation_order,
)
from qml.diagnostics.rate_intervals import rate_columns
from qml.diagnostics.sample import answered_sample, as_sample
from qml.errors import InputError
from qml.models.predictions import Predictions
from qml.parallel import working

LOW_AGREEMENT = 0.85
FEWEST_ITEMS = 3
NO_ANSWERS = "no answers, so no diagnosis"
_LEVEL_COVERAGE = 0.9


@runtime_checkable
class HasLevels(Protocol):
    """A posterior that also says how far each person has come in each attribute."""

    mastery_levels: Floats

    def level_intervals(self, data: ResponseData, coverage: float) -> list[Floats]: ...


@working("Attributes")
def attribute_table(
    model: Predictions,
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
        ``n_items``; ``mastery_rate``, the mean probability; ``classified_rate``, the share of
        verdicts above .5; the persons in each band (``not_mastered``, ``uncertain``,
        ``probably_mastered``, ``mastered``), and those ``not_tested``, who answered none of its
        items; the ``accuracy`` and ``consistency`` of the verdicts if the model is true, and the
        ``split_half_agreement`` that two halves of the test really show; ``mastery_rate_se`` and
        the 95% interval ``rate_lower``, ``rate_upper``; the ``disagreement`` between rival
        solutions and, where that is large, the ``rival_rate``; the ``mastery_level``, if the model
        has levels; ``bootstrap_agreement`` if given; and ``warnings``, in words.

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
    return describe_attributes(Diagnosis.of(sample), agreement)


def describe_attributes(
    diagnosis: Diagnosis, agreement: pd.Series | None = None, heads: Any = None
) -> pd.DataFrame:
    """`attribute_table`. The bands count the weights, unless each row's `heads` are given."""
    sample, mastery = diagnosis.sample, diagnosis.mastery
    model, q, attributes = sample.posterior, sample.posterior.q, sample.posterior.q.attributes
    if heads is None:
        heads = sample.person_weights.astype(int if sample.data.weights is None else float)
    rates = rate_columns(sample, mastery)
    columns = {
        "n_items": q.entries.sum(axis=0),
        "mastery_rate": rates.pop("mastery_rate"),
        "classified_rate": sample.mean_of_verdicts(mastery > 0.5),
        **count_bands(mastery, sample.n_answers, heads),
        "accuracy": diagnosis.accuracy(),
        "consistency": diagnosis.consistency(),
        "split_half_agreement": split_half_agreement(sample),
        **rates,
        "disagreement": model.disagreement,
    }
    if isinstance(model, HasLevels):
        columns["mastery_level"] = model.mastery_levels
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
    model: Predictions,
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
        remediation. A person with no answers at all has only the counts and the note. A model with
        levels adds each ``<name>_level``, and its 90% interval ``_level_lower``, ``_level_upper``.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.person_table(model, X.head(2))["n_answers"].tolist()
    [12, 12]
    """
    diagnosis = Diagnosis.of(as_sample(model, X, administered=administered))
    return describe_persons(diagnosis, prerequisites)


def describe_persons(
    diagnosis: Diagnosis, prerequisites: Iterable[tuple[Any, Any]] = ()
) -> pd.DataFrame:
    """`person_table`."""
    sample = diagnosis.sample
    model, data, attributes = sample.posterior, sample.data, sample.posterior.q.attributes
    probabilities = pd.DataFrame(diagnosis.mastery, columns=attributes)
    is_inferred = (sample.n_answers == 0) & data.answered[:, None]
    tested = probabilities.mask(sample.n_answers == 0)
    to_teach = tested.mask(is_inferred, 1)
    notes = _inferred_notes(is_inferred, attributes)
    prerequisites = [*prerequisites_of(model), *prerequisites]
    profiles = pd.DataFrame(diagnosis.profiles, probabilities.index)
    parts = [
        pd.Series(count_answers(sample.scores, axis=1), name="n_answers"),
        probabilities.add_suffix("_probability"),
        mastery_bands(tested).add_suffix("_band"),
        (tested > 0.5).astype("Int8").mask(tested.isna()).add_suffix("_mastered"),
        profiles.where(pd.Series(data.answered), axis=0),
        remediation_order(to_teach if model.q.labelled else to_teach.values, prerequisites),
        pd.Series(np.where(data.answered, notes, NO_ANSWERS), name="note"),
        pd.DataFrame(sample.n_answers, columns=attributes).add_suffix("_n_answers"),
    ]
    if isinstance(model, HasLevels):
        levels = model.level_intervals(data, _LEVEL_COVERAGE)
        for values, suffix in zip(levels, ("_level", "_level_lower", "_level_upper"), strict=True):
            parts.append(pd.DataFrame(values, columns=attributes).add_suffix(suffix))
    return pd.concat(parts, axis=1).set_axis(data.index)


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
