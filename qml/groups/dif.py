"""Differential item functioning: items on which groups differ although their mastery is alike."""

from numbers import Real
from typing import Any, get_args

import numpy as np
import pandas as pd
import scipy
from scipy import special

from qml.arguments import read_choice, require_choice, require_number, require_share
from qml.arrays import Floats, Table
from qml.data.limits import check_limit
from qml.data.names import listing
from qml.diagnostics.sample import answered_sample
from qml.engine.information import Information
from qml.errors import InputError
from qml.groups.score_test import ScoreTests
from qml.groups.split import RefitTests
from qml.models.base import DiagnosisModel
from qml.models.intervals import holm
from qml.models.options import find_indices
from qml.parallel import working

MAX_GROUPS = 20

_MOST_ROUNDS = 8
# Wald's first round has no anchors and so little power: items below this p-value get a second.
_SUSPECT = 0.3


@working("DIF")
def dif(
    model: DiagnosisModel,
    X: Table,
    groups: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    *,
    administered: Table | None = None,
    method: str = "score",
    anchors: Any = None,
    adjust: str = "bh",
    level: float = 0.05,
    min_effect: float = 0.05,
    information: Information = "complete",
) -> pd.DataFrame:
    """Test each item for differential item functioning.

    Every group has its own mastery, so a difference in mastery is no DIF. With P_g the share of an
    item's points that a person expects in group g, the effect is the unsigned area::

        effect = the mean over all persons of (max_g P_g - min_g P_g)

    Parameters
    ----------
    model : a fitted diagnosis model
        With or without groups.
    X, groups, sample_weight, clusters, administered
        As for `mastery_differences`.
    method : {"score", "lr", "wald"}
        The score test serves every model and design, and needs no refit. The likelihood-ratio test
        and Wald's refit a `GDINA` with items split by group, and take the persons as independent.
    anchors : list of items, optional
        Those that are known to work alike in all groups; Wald's test leaves them untested. By
        default they are purified: flagged items are set free, and the tests are made again.
    adjust : {"bh", "holm"}
        For the false discovery rate (Benjamini-Hochberg), or for any false flag at all.
    level, min_effect : float
        An item is flagged if its adjusted p-value is below the one, and its effect reaches the
        other.
    information : {"complete", "incomplete", "itemwise"}
        For Wald's test. The R package GDINA takes "incomplete", with ``anchors=[]``.

    Returns
    -------
    DataFrame with a row for each item
        ``effect``; the group that the item ``favours``; ``statistic``, ``df``, ``p_value``,
        ``p_adjusted`` and ``flagged``; and ``success_<group>``, each group's share of the points
        if all had the same mastery. An item that only one group answered has NaN.

    References
    ----------
    Ma, W., Terzi, R., & de la Torre, J. (2021). Applied Psychological Measurement.

    Examples
    --------
    >>> q = qml.simulate(n_attributes=2, n_items=10).q_matrix
    >>> study = qml.simulate_groups(q, dif={"Item5": -0.2})
    >>> table = qml.dif(qml.GDINA(q).fit(study.responses), study.responses, study.groups)
    >>> table.index[table["flagged"]].tolist()
    ['Item5']
    """
    method = read_choice("method", method, ("score", "lr", "wald"))
    adjusted = {"bh": _benjamini_hochberg, "holm": holm}[
        read_choice("adjust", adjust, ("bh", "holm"))
    ]
    require_choice("information", information, get_args(Information))
    require_share("level", level)
    require_number("min_effect", min_effect, Real, 0, 1)
    sample = answered_sample(model, X, sample_weight, administered, groups, clusters)
    posterior, data, items = sample.posterior, sample.data, sample.posterior.q.items
    labels = pd.Index([]) if data.groups is None else data.groups.categories
    if len(labels) < 2:
        raise InputError(f"dif needs at least two groups; received {listing(labels) or 'none'}.")
    check_limit(len(labels), MAX_GROUPS, "groups in a test of DIF", "Merge some of them.")

    is_wald = method == "wald"
    free = np.full(len(items), is_wald or anchors is not None)
    if anchors is not None:
        named = [anchors] if isinstance(anchors, str) else list(anchors)
        free[find_indices(named, items, "anchors", "item", not posterior.q.labelled)] = False
    test = (
        ScoreTests(posterior, data)
        if method == "score"
        else RefitTests(posterior, data, information if is_wald else None)
    )
    tried: list[list[bool]] = []
    while len(tried) < (_MOST_ROUNDS if anchors is None else 1) and free.tolist() not in tried:
        tried.append(free.tolist())
        statistics, df, effects, success = test(free)
        p_values = special.chdtrc(df, statistics)
        flagged = (adjusted(p_values) < level) & (effects >= min_effect)
        if is_wald:
            free = p_values < _SUSPECT if free.all() else flagged
        else:
            # An item with DIF makes its neighbours look different, so the clearest go free first.
            clearest = statistics[flagged & ~free].max(initial=0)
            free = flagged & (free | (statistics >= clearest / 2))

    favoured = pd.Series(labels[np.nan_to_num(success).argmax(axis=1)], items, object)
    columns = {
        "effect": effects,
        "favours": favoured.where(~np.isnan(effects)),
        "statistic": statistics,
        "df": df,
        "p_value": p_values,
        "p_adjusted": adjusted(p_values),
        "flagged": flagged,
    }
    by_group = {f"success_{label}": own for label, own in zip(labels, success.T, strict=True)}
    return pd.DataFrame(columns | by_group, items)


def _benjamini_hochberg(p_values: Floats) -> Floats:
    tested, adjusted = ~np.isnan(p_values), p_values.copy()
    adjusted[tested] = scipy.stats.false_discovery_control(p_values[tested])
    return adjusted
