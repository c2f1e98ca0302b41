"""Differential item functioning: items on which groups differ although their mastery is alike."""

from functools import partial
from numbers import Real
from typing import Any, get_args

import numpy as np
import pandas as pd
import scipy
from scipy import special

from qml.arguments import read_choice, require_choice, require_number, require_share
from qml.arrays import Booleans, Floats, Table
from qml.data.limits import check_limit
from qml.data.names import listing
from qml.diagnostics.item_fit import holm
from qml.diagnostics.sample import answered_sample
from qml.engine.information import Information
from qml.errors import InputError
from qml.groups.split import SplitFit, SplitFits
from qml.models.base import DiagnosisModel
from qml.models.options import find_places
from qml.parallel import side_by_side, working

MAX_GROUPS = 20

_MOST_ROUNDS = 5
# Wald's first round has no anchors and so little power: items below this p-value get a second.
_SUSPECT = 0.3
# Whatever the first fit has left to gain, each item's refit would count as DIF.
_TIGHT, _USUAL, _LOOSE = 2e-5, 1e-4, 1e-3


@working("DIF")
def dif(
    model: DiagnosisModel,
    X: Table,
    groups: Any = None,
    sample_weight: Any = None,
    *,
    method: str = "lr",
    anchors: Any = None,
    adjust: str = "bh",
    level: float = 0.05,
    min_effect: float = 0.05,
    information: Information = "complete",
) -> pd.DataFrame:
    """Test each item for differential item functioning.

    Every group has its own distribution of profiles, so a difference in mastery is no DIF. With
    π the share of each class in all groups together, the effect is the unsigned area::

        effect = sum_c π_c (max_g P_gc - min_g P_gc)

    Parameters
    ----------
    model : a fitted GDINA
        With or without groups. It gives the Q-matrix and the item models.
    X, groups, sample_weight
        As for `mastery_rates`.
    method : {"lr", "wald"}
        The likelihood-ratio test takes a fit for each item. Wald's is quicker, but weaker.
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
        ``p_adjusted`` and ``flagged``; and ``success_<group>``, each group's share of right answers
        if all had the same mastery. An item that only one group answered has NaN.

    References
    ----------
    Ma, W., Terzi, R., & de la Torre, J. (2021). Applied Psychological Measurement, 45, 37-53.

    Examples
    --------
    >>> q = qml.simulate(n_attributes=2, n_items=10).q_matrix
    >>> study = qml.simulate_groups(q, dif={"Item5": -0.2})
    >>> table = qml.dif(qml.GDINA(q).fit(study.responses), study.responses, study.groups)
    >>> table.index[table["flagged"]].tolist()
    ['Item5']
    """
    is_wald = read_choice("method", method, ("lr", "wald")) == "wald"
    adjusted = {"bh": _benjamini_hochberg, "holm": holm}[
        read_choice("adjust", adjust, ("bh", "holm"))
    ]
    require_choice("information", information, get_args(Information))
    require_share("level", level)
    require_number("min_effect", min_effect, Real, 0, 1)
    sample = answered_sample(model, X, sample_weight, groups=groups)
    fitted, data, items = sample.model, sample.data, sample.model.q.items
    fitted.require_binary("dif", one_strategy=True)
    if fitted.specification.constraints or not fitted.specification.item_models:
        raise InputError(f"dif needs a qml.GDINA; received a {type(model).__name__}.")
    labels = pd.Index([]) if data.groups is None else data.groups.categories
    if len(labels) < 2:
        raise InputError(f"dif needs at least two groups; received {listing(labels) or 'none'}.")
    check_limit(len(labels), MAX_GROUPS, "groups in a test of DIF", "Merge some of them.")
    fits = SplitFits(fitted, [*map(data.part, data.group_rows())])
    df = fitted.items.count_parameters() * (fits.answered.sum(axis=1) - 1).clip(0)

    free = np.full(len(items), is_wald or anchors is not None)
    if anchors is not None:
        named = [anchors] if isinstance(anchors, str) else list(anchors)
        free[find_places(named, items, "anchors", "item", not fitted.q.labelled)] = False
    shape = len(items), len(labels), len(fitted.profiles)
    statistics, success = np.full(len(items), np.nan), np.full(shape, np.nan)
    fit = None
    tried: list[list[bool]] = []
    while len(tried) < (_MOST_ROUNDS if anchors is None else 1) and free.tolist() not in tried:
        tried.append(free.tolist())
        fit = fits.fit(free, _USUAL if is_wald else _TIGHT, fit)
        if is_wald:  # an anchor keeps the test that made it one
            statistics[free] = fit.wald_statistics(fits.answered & free[:, None], information)[free]
            for item in np.flatnonzero(free & (df > 0)).tolist():
                success[item] = fit.success(item)
        else:
            tested = np.flatnonzero(df).tolist()
            ratios = side_by_side(
                partial(_likelihood_ratio, fits, fit, free), tested, label="Items"
            )
            for item, ratio in zip(tested, ratios, strict=True):
                statistics[item], success[item] = ratio
        success[~fits.answered] = np.nan
        shares = fits.sizes @ fit.problem.tables(fit.solution.parameters)[1] / fits.sizes.sum()
        effects = (np.fmax.reduce(success, axis=1) - np.fmin.reduce(success, axis=1)) @ shares
        p_values = special.chdtrc(df, statistics)
        flagged = (adjusted(p_values) < level) & (effects >= min_effect)
        free = p_values < _SUSPECT if free.all() and is_wald else flagged

    means = success @ shares
    favoured = pd.Series(labels[np.nan_to_num(means).argmax(axis=1)], items, object)
    columns = {
        "effect": effects,
        "favours": favoured.where(~np.isnan(effects)),
        "statistic": statistics,
        "df": df,
        "p_value": p_values,
        "p_adjusted": adjusted(p_values),
        "flagged": flagged,
    }
    by_group = {f"success_{label}": own for label, own in zip(labels, means.T, strict=True)}
    return pd.DataFrame(columns | by_group, items)


def _likelihood_ratio(
    fits: SplitFits, fit: SplitFit, free: Booleans, item: int
) -> tuple[float, Floats]:
    """Twice what freeing the item gains, and its probabilities (group, class) when it is free."""
    other = fits.fit(free ^ (np.arange(len(free)) == item), _USUAL if free[item] else _LOOSE, fit)
    wide, narrow = (fit, other) if free[item] else (other, fit)
    return max(0, 2 * (wide.solution.objective - narrow.solution.objective)), wide.success(item)


def _benjamini_hochberg(p_values: Floats) -> Floats:
    tested, adjusted = ~np.isnan(p_values), p_values.copy()
    adjusted[tested] = scipy.stats.false_discovery_control(p_values[tested])
    return adjusted
