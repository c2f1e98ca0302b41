"""The check of the answer key against the options that strong persons chose."""

import numpy as np
import pandas as pd

from qml.arrays import MISSING, Booleans, Floats, Table
from qml.cleaning.recorded import Recorded
from qml.data.cells import as_text, code_key
from qml.data.log import Log
from qml.data.names import name_key, shown

CHECK = "answer key"
_STRONG_SHARE, _FEWEST_STRONG = 1 / 3, 3
_CLEAR = 2  # standard errors


def rival_options(recorded: Recorded, set_aside: Booleans) -> pd.DataFrame:
    """The keyed items on which strong persons prefer an option that is marked wrong.

    The columns are that ``strong_option``, and the ``strong_option_share`` of the strongest third
    who chose it. The key's own answer is not given, since results are passed around.
    """
    found, items = {}, recorded.q.items
    keyed = [index for index, item in enumerate(items) if name_key(item) in recorded.coding.key]
    if keyed:
        scores, cells = recorded.data.scores, pd.DataFrame(recorded.table)
        observed = scores != MISSING
        means = scores.sum(axis=0, where=observed) / observed.sum(axis=0).clip(1)
        totals = scores.sum(axis=1, where=observed) - np.einsum("ij,j->i", observed, means)
        others = (observed.sum(axis=1) - 1).clip(1)
    for index in keyed:
        rows = observed[:, index] & ~set_aside
        if recorded.meanings is not None:
            rows &= recorded.meanings[:, index] == 0  # a declared code is no choice
        own, chosen = scores[rows, index], cells.iloc[:, recorded.data.columns[index]].to_numpy()
        rest = (totals[rows] - own + means[index]) / others[rows]
        if rows.any() and (rival := _rival(chosen[rows], own > 0, rest)):
            found[items[index]] = rival
    return pd.DataFrame(found.values(), list(found), ["strong_option", "strong_option_share"])


def log_rival_options(rivals: pd.DataFrame, log: Log) -> None:
    """Log `rival_options`. The items stay as they were scored: only their author can decide."""
    reasons = [
        f"Of the strongest third, {share:.0%} chose {shown(option)}, which the key marks wrong."
        for option, share in rivals.to_numpy()
    ]
    remedy = "Check the key; if it is wrong, correct it and run again."
    log.add(CHECK, "item", rivals.index, "warning", reasons, remedy)


def _rival(chosen: Table, is_right: Booleans, rest: Floats) -> tuple[str, float] | None:
    indices, spellings = pd.factorize(chosen)
    options = pd.factorize(np.array(list(map(code_key, spellings)), dtype=object))[0][indices]
    is_strong = rest >= np.quantile(rest, 1 - _STRONG_SHARE)
    votes = np.bincount(options[is_strong & ~is_right], minlength=1)
    if votes.max() < max(_FEWEST_STRONG, (is_strong & is_right).sum() + 1):
        return None
    # On a hard item, a lure can draw most of the strong. Those who resist it are stronger still.
    is_rival = options == votes.argmax()
    if is_right.any() and rest[is_right].mean() >= rest[is_rival].mean():
        return None
    if not is_rival.all():
        lead = rest[is_rival].mean() - rest[~is_rival].mean()
        if lead < _CLEAR * rest.std() * np.sqrt(1 / is_rival.sum() + 1 / (~is_rival).sum()):
            return None
    return as_text(chosen[is_rival][0]).strip(), votes.max() / is_strong.sum()
