"""Choosing what to do about missing responses: ignore them, or take skips as evidence."""

from qml.arrays import MISSING, Floats, Integers
from qml.data.response_data import ResponseData
from qml.engine.latent import LatentModel
from qml.engine.skipping import SkippingModel
from qml.errors import LimitError
from qml.models.fitting import warn

MISSING_OPTIONS = ("auto", "ignore", "informative")

# "auto" wants both a clear effect (p < .0005) and one large enough to matter in a huge sample.
_CLEAR_STATISTIC, _SMALLEST_EFFECT = 20.0, 0.15


def choose_skipping_model(
    missing: str, answers: LatentModel, solved: Floats, data: ResponseData, items: Integers
) -> tuple[SkippingModel | None, str]:
    """The joint model of answers and skips, or None to ignore them; and the reason.

    `answers` has been `solved` with missing responses ignored, and holds the `items` in that order.
    """
    if missing == "ignore":
        return None, "as asked"
    if data.scores.min() != MISSING:
        return None, "because there are none"
    presented = data.presented()
    if not (presented & ~data.observed)[data.weighted_rows].any():
        return None, "because all are items not given or not reached"
    try:
        joint = SkippingModel(answers, solved, presented[:, items], data.weights)
    except LimitError as error:
        if missing == "informative":
            raise
        warn(f"Gaps were ignored. {error}")
        return None, "because a model of them would be too large"
    if missing == "informative":
        return joint, "as asked"
    statistic, effect = joint.test()
    evidence = f"(score statistic {statistic:,.1f}, first log-odds ratio {effect:.2f})"
    if statistic < _CLEAR_STATISTIC or effect < _SMALLEST_EFFECT:
        return None, f"because skips barely follow mastery {evidence}"
    return joint, f"because persons skip the items that they have not mastered {evidence}"
