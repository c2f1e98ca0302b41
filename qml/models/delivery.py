"""Which items each person had the chance to answer. Only a gap among those is a skip.

How a test was delivered is learned once, from the sample, and then applied a person at a time.
"""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Integers, distinct_rows
from qml.data.gaps import booklet_gaps, find_booklets
from qml.data.names import name_keys
from qml.data.responses import Responses
from qml.data.unreached import find_pace, not_reached
from qml.errors import InputError

Delivery: TypeAlias = dict[str, Any]
"""Plain values, so that a model that holds them can be saved. Items are in test order.

``order``: the Q-matrix's items in test order. ``booklets``: the items that each recognised booklet
leaves out. ``declared``: the same for each distinct row of the mask. ``pace``: see `find_pace`.
"""

# With more forms than this, as in an adaptive test, answers do not reveal a person's form.
_MOST_FORMS = 256


def learn_delivery(
    responses: Responses,
    items: pd.Index,
    administered: Booleans | None,
    weights: Floats | None = None,
) -> Delivery:
    """Recognise the test's order, its booklets and any time pressure.

    A file need not list the `items` in the order of the test. So that of their names, that of the
    Q-matrix and that of the columns are tried, and the one in which most go unreached is kept.
    """
    rows = slice(None) if weights is None else weights > 0
    observed = (responses.scores != MISSING)[rows]
    left_out = np.zeros((1, len(items)), bool) if administered is None else ~administered[rows]
    orders = _order_of_names(items), range(len(items)), np.argsort(responses.columns)
    trials = [
        _learn_in_order(np.array(order), observed, left_out)
        for order in dict.fromkeys(map(tuple, orders))
    ]
    return max(trials, key=lambda trial: trial[0])[1]


def offered_items(
    delivery: Delivery, observed: Booleans, administered: Booleans | None
) -> Booleans:
    """The items (person × item) that were both given and reached; none without any answer."""
    if administered is not None and (observed & ~administered).any():
        raise InputError(
            f"The mask `administered` is False for {(observed & ~administered).sum():,} cells that "
            "hold an answer. It must be True wherever the person was given the item."
        )
    order, declared = delivery["order"], delivery["declared"]
    observed = observed[:, order]
    if administered is not None:
        design = ~administered[:, order]
    else:
        design = booklet_gaps(observed, declared)
        if declared.any(axis=1).all():
            # No form was the whole test, so for a person who fits none, any gap may be by design.
            unknown = ~design.any(axis=1)
            design[unknown] = ~observed[unknown]
    design |= booklet_gaps(observed, delivery["booklets"])
    unseen = design | not_reached(observed, design, delivery["pace"])
    return (~unseen & observed.any(axis=1, keepdims=True))[:, np.argsort(order)]


def _learn_in_order(
    order: Integers, observed: Booleans, left_out: Booleans
) -> tuple[int, Delivery]:
    """The number of gaps not reached, and the delivery, if the test came in this order."""
    observed, left_out = observed[:, order], left_out[:, order]
    booklets = find_booklets(observed | left_out)
    design = left_out | booklet_gaps(observed, booklets)
    pace = find_pace(observed, design)
    delivery = {"order": order, "booklets": booklets, "declared": _forms(left_out), "pace": pace}
    return int(not_reached(observed, design, pace).sum()), delivery


def _order_of_names(items: pd.Index) -> list[int]:
    """The order in which E2 comes before E10."""
    keys = [re.sub(r"\d+", lambda digits: digits[0].zfill(12), key) for key in name_keys(items)]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _forms(left_out: Booleans) -> Booleans:
    """The distinct rows, the shortest form first; none if there are too many."""
    forms = left_out[distinct_rows(np.packbits(left_out, axis=1))[0]]
    forms = forms if len(forms) <= _MOST_FORMS else forms[:0]
    return forms[np.argsort(-forms.sum(axis=1), kind="stable")]
