"""Whether persons get better with practice: learning curves, and how much each of them rises."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from scipy.sparse.linalg import lsqr

from qml.arrays import Floats, Integers
from qml.tracking.log import PracticeLog
from qml.tracking.tags import Tags

_MOST_OPPORTUNITIES, _FEWEST_ANSWERS, _FEWEST_PERSONS = 30, 10, 10
_ENOUGH_LINES = 500_000
# A log shows learning if the rise is this many standard errors, and this much of the points.
_CLEAR, _SMALLEST_RISE = 3.5, 0.03
# With less than this share of the variation in practice left, order and items cannot be told apart.
_SMALLEST_SHARE = 1e-3


def learning_curves(log: PracticeLog, tags: Tags, predicted: Floats) -> pd.DataFrame:
    """The ``observed`` and ``predicted`` share of the points at each opportunity to use a skill."""
    uses = _opportunities(log, tags)
    uses = uses[uses["opportunity"] <= _MOST_OPPORTUNITIES]
    uses = uses.assign(observed=log.shares[uses["line"]], predicted=predicted[uses["line"]])
    points = uses.groupby(["attribute", "opportunity"])
    table = points[["observed", "predicted"]].mean()
    table.insert(0, "n_answers", points.size())
    table = table[table["n_answers"] >= _FEWEST_ANSWERS].reset_index()
    return table.assign(attribute=tags.attributes[table["attribute"]])


def learning_gains(log: PracticeLog, tags: Tags) -> tuple[pd.DataFrame, bool]:
    """Each skill's ``learning_gain`` with its standard error, and whether the log shows learning.

    The gain is the rise in the share of the points from the first opportunity to the typical last
    one. It comes from a regression on the logarithm of the opportunity, with an effect for each
    person's skill and for each item. A plain curve would mislead, as the weaker persons practise
    longer and later items may be harder. If all take the same items in the same order, no gain can
    be found, and so an ordinary test shows no learning.
    """
    log = log.sample(_ENOUGH_LINES)
    # Another try at the same item shows what its feedback told, and not what practice taught.
    log = log.take((np.diff(log.items, prepend=-1) != 0) | (np.diff(log.persons, prepend=-1) != 0))
    uses = _opportunities(log, tags)
    practice, attributes = np.log(uses["opportunity"].to_numpy()), uses["attribute"].to_numpy()
    pairs, items = (
        uses["pair"].to_numpy(),
        log.items[uses["line"]] * len(tags.attributes) + attributes,
    )
    design = hstack([_indicators(pairs), _indicators(pd.factorize(items)[0])], format="csr")

    def unexplained(values: Floats) -> Floats:
        return values - design @ lsqr(design, values, atol=1e-5, btol=1e-5)[0]

    left, shares = unexplained(practice), unexplained(log.shares[uses["line"]])
    uses = uses.assign(square=left**2, product=left * shares, whole=practice**2, span=practice)
    by_pair = uses.groupby(["attribute", "person"]).agg(
        {"square": "sum", "product": "sum", "whole": "sum", "span": "max"}
    )
    by_skill = {name: _gain(persons) for name, persons in by_pair.groupby("attribute")}
    table = pd.DataFrame(by_skill, ["learning_gain", "learning_gain_se"]).T
    by_person = by_pair.groupby("person").sum().assign(span=_typical_span(by_pair))
    gain, error = _gain(by_person)
    shows_learning = bool(gain > _CLEAR * error and gain > _SMALLEST_RISE)
    return table.reindex(range(len(tags.attributes))).set_axis(tags.attributes), shows_learning


def _gain(persons: pd.DataFrame) -> tuple[float, float]:
    """From each person's sums. The standard error takes persons as clusters."""
    square, product, whole = persons[["square", "product", "whole"]].to_numpy().T
    n_persons = np.count_nonzero(whole)
    if n_persons < _FEWEST_PERSONS or square.sum() < _SMALLEST_SHARE * whole.sum():
        return np.nan, np.nan
    slope, span = product.sum() / square.sum(), _typical_span(persons)
    variance = ((product - slope * square) ** 2).sum() * n_persons / (n_persons - 1)
    return span * slope, span * np.sqrt(variance) / square.sum()


def _typical_span(persons: pd.DataFrame) -> float:
    """The mean logarithm of the last opportunity, among those who had more than one."""
    return persons["span"][persons["span"] > 0].mean()


def _opportunities(log: PracticeLog, tags: Tags) -> pd.DataFrame:
    """A row for each skill of each line, which counts that person's uses of it from 1."""
    entries = tags.weights[log.items].tocoo()
    persons, attributes = log.persons[entries.row], entries.col
    pairs, _ = pd.factorize(persons * len(tags.attributes) + attributes)
    uses = pd.DataFrame(
        {"line": entries.row, "person": persons, "attribute": attributes, "pair": pairs}
    )
    return uses.assign(opportunity=uses.groupby("pair").cumcount() + 1)


def _indicators(codes: Integers) -> csr_array:
    """Columns of length one, with which the regression takes few steps."""
    return csr_array((np.bincount(codes)[codes] ** -0.5, (np.arange(len(codes)), codes)))
