"""`qml.q_matrix_signal`: whether the answers have anything to say about a Q-matrix."""

from typing import Any

import pandas as pd

from qml.arrays import Table
from qml.parallel import working
from qml.revision.preparing import prepare


@working("Shuffling")
def q_matrix_signal(
    X: Table, q: Table, *, max_score: Any = None, random_state: Any = 0
) -> pd.DataFrame:
    """Do the answers follow this Q-matrix better than they follow a shuffled one?

    Items that share attributes should correlate more than general ability and their ease explain.
    The p-value comes from shuffling the rows of the Q-matrix. Without a signal, either the matrix
    is far off or these answers cannot judge it.

    Parameters
    ----------
    X : DataFrame or array of shape (n_persons, n_items)
        0, 1 and NaN. Each pair of items is judged on the persons who answered both.
    q : DataFrame or array of shape (n_items, n_attributes)
    max_score : optional
        As for `GDINA`. Each item is then cut nearest to its median.
    random_state : int or None

    Returns
    -------
    DataFrame
        A row "overall", and one for each attribute. ``effect`` is the correlation between what is
        left of the items' correlations and the overlap of their rows; ``p_value`` is one-sided.

    See Also
    --------
    QMatrixReviser : Finds the wrong entries.

    References
    ----------
    Mantel, N. (1967). The detection of disease clustering and a generalized regression approach.
    *Cancer Research*, 27, 209–220.

    Examples
    --------
    >>> test = qml.simulate()
    >>> float(qml.q_matrix_signal(test.responses, test.q_matrix).loc["overall", "p_value"])
    0.001
    """
    test = prepare(X, q, random_state=random_state, max_score=max_score)
    columns = {"effect": test.signal.effects, "p_value": test.signal.p_values}
    return pd.DataFrame(columns, pd.Index(["overall", *test.q.attributes], name="attribute"))
