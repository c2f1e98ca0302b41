"""Choosing whether skipped items are evidence of skills that come by degrees."""

import numpy as np

from qml.data.answer_log import AnswerLog
from qml.data.response_data import ResponseData
from qml.engine.levels.skips import fit_skips
from qml.errors import LimitError
from qml.models.level_posterior import LevelPosterior, LevelSkips

# "auto" wants a clear effect (p < .0005), and one large enough to matter in a huge sample.
_CLEAR_STATISTIC, _SMALLEST_SLOPE = 12.1, 0.15
_ENOUGH_CELLS = 1_000_000


def choose_skips(
    missing: str, fitted: LevelPosterior, data: ResponseData
) -> tuple[LevelSkips | None, str]:
    """The model of skipping, or None to ignore gaps; and the reason. `fitted` ignores them."""
    if missing == "ignore":
        return None, "Gaps are ignored, as asked."
    if isinstance(data.scores, AnswerLog):
        if missing == "informative":
            raise LimitError("A log this large does not show which items a person skipped.")
        return None, "Gaps are ignored, because a log does not show which items were skipped."
    if data.observed.all():
        return None, "Gaps are ignored, because there are none."
    presented = data.presented()
    rows = np.flatnonzero((presented & ~data.observed).any(axis=1) & (data.frequencies > 0))
    if not len(rows):
        return None, "Gaps are ignored, because all are items not given or not reached."
    if (stride := len(rows) * len(data.items) // _ENOUGH_CELLS) > 1:
        rows = rows[np.argsort(data.row_keys()[rows], kind="stable")[::stride]]
    skippers = data.take(rows)
    strengths = fitted.summarize(skippers, lambda block: block.means @ fitted.mixes.T)
    found = fit_skips(presented[rows], skippers.observed, strengths, skippers.frequencies)
    is_clear = found.statistic >= _CLEAR_STATISTIC and found.slope >= _SMALLEST_SLOPE
    if missing == "auto" and not is_clear:
        return None, "Gaps are ignored, because skips barely follow mastery."
    why = "because persons skip the items of their weaker skills" if is_clear else "as asked"
    skips = LevelSkips(found.effects, found.slope, data.design)
    return skips, f"Skipped items count as evidence, {why}."
