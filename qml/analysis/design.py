"""How the persons were sampled: their groups, weights, clusters and occasions."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from qml.arrays import Floats, Table
from qml.cleaning.cleaned import Cleaned
from qml.cleaning.item_checks import sample_size
from qml.cleaning.person_checks import CHECK
from qml.data.chronology import order_of_time
from qml.data.limits import check_limit
from qml.data.log import Log
from qml.data.names import has_names, listing, name_key, name_keys, repeated_names, shown
from qml.data.occasions import MAX_OCCASIONS
from qml.data.person_values import check_group_sizes, read_labels
from qml.data.side_by_side import HEADINGS, stack_occasions
from qml.data.weights import effective_weights, read_weights
from qml.errors import InputError

if TYPE_CHECKING:
    from qml.cleaning.cleaner import Cleaner

FLAGS = {
    "groups": "--group",
    "sample_weight": "--weight or --count",
    "clusters": "--cluster",
    "occasions": "--occasion",
}
"""The keywords of a design, and their options on the command line."""


@dataclass(frozen=True, eq=False)
class Design:
    """What is known of each row of the responses. The weights themselves go with the data.

    Attributes
    ----------
    groups, clusters, occasions : Categorical, or None
        The occasions' categories are in order of time.
    weights : array, or None
        Before anybody was set aside.
    weight_kind : {"sampling", "counts"}
    record : dict
        For each keyword that was given, the name of its column, or True.
    """

    groups: Any = None
    clusters: Any = None
    occasions: Any = None
    weights: Floats | None = None
    weight_kind: str = "sampling"
    record: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(
        cls, cleaned: Cleaned, given: dict[str, Any], occasion_order: Any, weight_kind: str
    ) -> Self:
        """Check the keywords, each of which names a column or has a value for each row."""
        data, found = cleaned.data, dict[str, Any]()
        for keyword, values in given.items():
            column = data.by_person(keyword, values)
            if keyword == "sample_weight":
                found["weights"] = read_weights(column, weight_kind)
            else:
                name = f"Column {shown(values)}" if isinstance(values, str) else keyword
                found[keyword] = read_labels(name, column.convert_dtypes())
            if keyword == "occasions":
                found[keyword] = _in_order(found[keyword], column, occasion_order)
        if occasion_order is not None and "occasions" not in given:
            raise InputError("--occasion-order (occasion_order=) needs --occasion (occasions=).")
        record = {key: value if isinstance(value, str) else True for key, value in given.items()}
        return cls(**found, weight_kind=weight_kind, record=record)

    @property
    def head_counts(self) -> Any:
        """The persons on each row: its count if the weights are counts, and otherwise one."""
        return self.weights if self.weights is not None and self.weight_kind == "counts" else 1

    def apply(self, cleaned: Cleaned) -> Cleaned:
        """The cleaned responses with all but their groups, once each is seen to be large enough."""
        if self.weights is not None:
            cleaned = _weighted(cleaned, self.weights, self.weight_kind)
        if self.groups is not None:
            replace(cleaned.data, groups=self.groups).group_rows()
        clusters, is_counted = self.clusters, np.ndim(self.head_counts) > 0
        if self.occasions is not None and self.weights is not None:
            _check_one_weight_each(cleaned)
        if self.occasions is not None and clusters is None and not is_counted:
            # One person's rows are not independent, so each person is a unit of the sample.
            clusters = pd.Categorical(name_keys(cleaned.data.index))
        data = replace(cleaned.data, clusters=clusters, occasions=self.occasions)
        log = self._recounted(cleaned) if is_counted or self.occasions is not None else cleaned.log
        return replace(cleaned, data=data, log=log)

    def _recounted(self, cleaned: Cleaned) -> pd.DataFrame:
        """The log, without what cleaning said because it took each row for one person."""
        log, recounted = cleaned.log, Log()
        heads = pd.Series(self.head_counts * ~cleaned.set_aside)
        if self.occasions is not None:
            heads = heads.groupby(np.array(name_keys(cleaned.data.index))).max()
            log = _without_repeated_ids(log)
        sample_size(int(heads.sum()), cleaned.q_matrix.shape[1], recounted)
        return recounted.after(log[log["gate"] != "sample size"].reset_index(drop=True))


def split_columns(X: Table, given: dict[str, Any]) -> tuple[Table, pd.DataFrame | None]:
    """X without the named columns, lest cleaning take one for an item; and those columns."""
    columns = X.columns if isinstance(X, pd.DataFrame) else pd.Index([])
    keys, named = pd.Index(name_keys(columns)), np.zeros(len(columns), bool)
    for keyword, heading in given.items():
        if isinstance(heading, str):
            if (keys == name_key(heading)).sum() != 1:
                others = [*columns[:5], *columns[5:][-5:]]
                raise InputError(
                    f"{FLAGS[keyword]} ({keyword}=) must name one column of the responses; got "
                    f"{shown(heading)}. The first and last are {listing(others, 10) or 'unnamed'}."
                )
            named |= keys == name_key(heading)
    return (X.loc[:, ~named], X.loc[:, named]) if named.any() else (X, None)


def with_columns(cleaned: Cleaned, columns: pd.DataFrame) -> Cleaned:
    """Put back what `split_columns` took."""
    own = pd.concat([cleaned.person_columns, columns], axis=1)
    return replace(cleaned, data=replace(cleaned.data, person_columns=own))


def clean_again(cleaner: "Cleaner", X: Table, times: Table, occasions: Any) -> Cleaned:
    """Another cohort, cleaned as the first was, with labels and with any occasions."""
    if occasions is None:
        return cleaner.clean(X, times=times).with_labels()
    if isinstance(occasions, str) and occasions == HEADINGS:
        X = stack_occasions(X, cleaner.q_)
    X, named = split_columns(X, {"occasions": occasions})
    cleaned = cleaner.clean(X, times=times)
    cleaned = cleaned if named is None else with_columns(cleaned, named)
    labels = read_labels(
        "occasions", cleaned.data.by_person("occasions", occasions).convert_dtypes()
    )
    _check_once_each(cleaned.data.index, labels)
    data, log = replace(cleaned.data, occasions=labels), _without_repeated_ids(cleaned.log)
    return replace(cleaned, data=data, log=log).with_labels()


def _without_repeated_ids(log: pd.DataFrame) -> pd.DataFrame:
    return log[(log["gate"] != "alignment") | (log["subject"] != "person")]


def _check_once_each(persons: pd.Index, occasions: pd.Categorical) -> None:
    if (is_twice := pd.MultiIndex.from_arrays([name_keys(persons), occasions]).duplicated()).any():
        first = is_twice.argmax()
        raise InputError(
            f"Person {shown(persons[first])} stands twice on occasion {shown(occasions[first])}."
        )


def _weighted(cleaned: Cleaned, weights: Floats, kind: str) -> Cleaned:
    log, data, kept = Log(), cleaned.data, weights * ~cleaned.set_aside
    if not kept.any():
        raise InputError("Everybody with a weight above 0 was set aside: there is nothing to fit.")
    is_weightless = (weights == 0) & ~cleaned.set_aside
    log.add(CHECK, "person", data.index[is_weightless], "set aside", "The weight is 0.")
    data = replace(
        data, weights=kept if kind == "counts" else effective_weights(kept), weight_kind=kind
    )
    set_aside = cleaned.set_aside | is_weightless
    return replace(cleaned, data=data, set_aside=set_aside, log=log.after(cleaned.log))


def _check_one_weight_each(cleaned: Cleaned) -> None:
    data = cleaned.data.take(~cleaned.set_aside)
    kinds = pd.Series(data.weights).groupby(np.array(name_keys(data.index))).transform("nunique")
    if len(varied := data.index[kinds.to_numpy() > 1].unique()):
        raise InputError(
            f"Person {listing(varied)} has different weights on different occasions. Growth takes "
            "one weight for each person, such as the study's longitudinal weight."
        )


def _in_order(occasions: pd.Categorical, column: pd.Series, order: Any) -> pd.Categorical:
    """With the categories in order of time, once the persons are seen to be followed."""
    labels, persons = occasions.categories, column.index
    if len(labels) < 2:
        raise InputError(f"Growth needs two occasions or more; there is only {listing(labels)}.")
    check_limit(len(labels), MAX_OCCASIONS, "occasions", "Is it the right column?")
    check_group_sizes(pd.Series(np.bincount(occasions.codes), labels))
    if not has_names(persons) or not repeated_names(persons):
        raise InputError(
            "No ID stands on more than one occasion. Name the column of IDs with --id-column, or "
            "make it the index. To compare different persons, pass the occasions as groups."
        )
    _check_once_each(persons, occasions)
    if order is None and getattr(column.dtype, "ordered", False):
        return occasions
    return occasions.reorder_categories(labels[order_of_time(labels, order, str(column.name))])
