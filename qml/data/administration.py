"""The administration design: which items were presented to each person.

Only a missing response to a presented item is a skip. The design is learned once, from the sample,
and then applied a person at a time.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qml.arrays import Booleans, Integers, distinct_rows
from qml.data.booklets import find_booklets, left_out_by_booklet
from qml.data.names import name_keys
from qml.data.unreached import find_pace, not_reached
from qml.errors import InputError

# With more forms than this, as in an adaptive test, answers do not reveal a person's form.
_MOST_FORMS = 256


@dataclass(frozen=True, eq=False)
class AdministrationDesign:
    """The test's order, its booklets and any time pressure.

    Attributes
    ----------
    order : int array of shape (n_items,)
        The Q-matrix's items in test order, which the next two follow.
    booklets : bool array of shape (n_booklets, n_items)
        The items that each recognised booklet leaves out.
    declared : bool array of shape (n_forms, n_items)
        The same for each distinct row of `administered`.
    pace : pair of floats
        See `find_pace`.
    """

    order: Integers
    booklets: Booleans
    declared: Booleans
    pace: tuple[float, float]

    def presented(self, observed: Booleans, administered: Booleans | None = None) -> Booleans:
        """The items (person × item) that were both given and reached; none without any answer."""
        if administered is not None and (n_clashes := (observed & ~administered).sum()):
            raise InputError(
                f"The mask `administered` is False for {n_clashes:,} cells that hold an answer. "
                "It must be True wherever the person was given the item."
            )
        observed = observed[:, self.order]
        if administered is not None:
            left_out = ~administered[:, self.order]
        else:
            left_out = left_out_by_booklet(observed, self.declared)
            if self.declared.any(axis=1).all():
                # No form was the whole test, so a person who fits none may lack any item by design.
                unknown = ~left_out.any(axis=1)
                left_out[unknown] = ~observed[unknown]
        left_out |= left_out_by_booklet(observed, self.booklets)
        unseen = left_out | not_reached(observed, left_out, self.pace)
        return (~unseen & observed.any(axis=1, keepdims=True))[:, np.argsort(self.order)]


def learn_design(
    observed: Booleans,
    administered: Booleans | None,
    items: pd.Index,
    columns: Integers,
    booklets: Booleans | None = None,
) -> AdministrationDesign:
    """Recognise the design from which answers (person × item) are `observed`.

    A file need not list the `items` in the order of the test. So that of their names, that of the
    Q-matrix and that of their `columns` are tried, and the one in which most go unreached is kept.
    `booklets` are those in the Q-matrix's order, if they have been found already.
    """
    declared = np.zeros((1, len(items)), bool) if administered is None else ~administered
    listed = tuple(range(len(items)))
    orders = dict.fromkeys(map(tuple, [_order_of_names(items), listed, np.argsort(columns)]))
    trials = []
    for order in map(list, orders):
        seen, forms = observed[:, order], declared[:, order]
        found = booklets if tuple(order) == listed else None
        found = find_booklets(seen | forms) if found is None else found
        left_out = forms | left_out_by_booklet(seen, found)
        pace = find_pace(seen, left_out)
        design = AdministrationDesign(np.array(order), found, _forms(forms), pace)
        if (seen | left_out).all():  # no gap is left for another order to explain
            return design
        trials.append((not_reached(seen, left_out, pace).sum(), design))
    return max(trials, key=lambda trial: trial[0])[1]


def _order_of_names(items: pd.Index) -> list[int]:
    """The order in which E2 comes before E10."""
    keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), key) for key in name_keys(items)]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _forms(left_out: Booleans) -> Booleans:
    """The distinct rows, the shortest form first; none if there are too many."""
    forms = left_out[distinct_rows(np.packbits(left_out, axis=1))[0]]
    forms = forms if len(forms) <= _MOST_FORMS else forms[:0]
    return forms[np.argsort(-forms.sum(axis=1), kind="stable")]
