"""Which items each person had the chance to answer. Only a gap among those is a skip.

How a test was delivered is learned once, from the sample, and then applied a person at a time.
"""

from typing import Any, TypeAlias

import numpy as np

from qml.arrays import MISSING, Booleans, Floats
from qml.data.gaps import booklet_gaps, find_booklets, find_pace, not_reached
from qml.data.responses import Responses
from qml.engine.skip_sets import distinct_rows
from qml.errors import InputError

Delivery: TypeAlias = dict[str, Any]
"""Plain values, so that a model that holds them can be saved. Items are in test order.

``order``: the Q-matrix's items in test order. ``booklets``: the items that each recognised booklet
leaves out. ``declared``: the same for each distinct row of the mask. ``pace``: see `find_pace`.
"""

# With more forms than this, as in an adaptive test, answers do not reveal a person's form.
_MOST_FORMS = 256


def learn_delivery(
    responses: Responses, administered: Booleans | None, weights: Floats | None = None
) -> Delivery:
    """Recognise booklets and time pressure. The test's order is that of the input's columns."""
    order = np.argsort(responses.columns)
    rows = slice(None) if weights is None else weights > 0
    observed = (responses.scores != MISSING)[rows][:, order]
    left_out = np.zeros((1, len(order)), dtype=bool)
    if administered is not None:
        left_out = ~administered[rows][:, order]
    booklets = find_booklets(observed | left_out)
    pace = find_pace(observed, left_out | booklet_gaps(observed, booklets))
    return {"order": order, "booklets": booklets, "declared": _forms(left_out), "pace": pace}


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


def _forms(left_out: Booleans) -> Booleans:
    """The distinct rows, the shortest form first; none if there are too many."""
    forms = left_out[distinct_rows(np.packbits(left_out, axis=1))[0]]
    forms = forms if len(forms) <= _MOST_FORMS else forms[:0]
    return forms[np.argsort(-forms.sum(axis=1), kind="stable")]
