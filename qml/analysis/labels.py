"""Names for arrays, which a report and its tables need."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qml.arrays import Table
from qml.data.cleaning import Cleaned


def labelled(cleaned: Cleaned) -> Cleaned:
    """The same result as DataFrames. Item3 stays the third item, whatever was set aside."""
    q, kept = cleaned.cleaner.q_, cleaned.cleaner.kept_items_
    q_matrix = q.frame().loc[kept, q.entries[kept].any(axis=0)]
    persons = getattr(cleaned.responses, "index", None)

    def named(table: Table) -> Table:
        return pd.DataFrame(np.asarray(table), persons, q_matrix.index, copy=False)

    given = None if cleaned.administered is None else named(cleaned.administered)
    responses = named(cleaned.responses)
    return replace(cleaned, responses=responses, q_matrix=q_matrix, administered=given)
