"""The tracker's parameters: what each means, where a fit starts, and how far skills may differ."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from qml.arrays import Floats


class Parameter(NamedTuple):
    """A parameter's prior. Both standard deviations are on the scale of the `link`."""

    typical: float
    link: str
    doubt: float = 1.0
    spread: float = 0.0
    """Among skills; 0 if all skills share the parameter."""


# The typical values are round ones near those of the study `tracking.learners`. Each parameter is
# here because held-out persons of a real log, or simulated learners, were predicted worse without.
PARAMETERS = {
    "gain": Parameter(0.1, "identity", spread=0.15),
    "skill_variance": Parameter(0.2, "log", spread=0.7),
    # The common noise sets the scale, as in any probit model, so only a skill's own is estimated.
    "noise": Parameter(1.0, "log", doubt=0.01, spread=0.25),
    "grasped_at_first": Parameter(0.7, "logit", spread=0.8),
    "grasping": Parameter(0.15, "logit", spread=0.6),
    "ease": Parameter(0.7, "identity"),
    "leap": Parameter(1.5, "log"),
    "lapse": Parameter(0.005, "logit"),
    "ability_on_first": Parameter(0.5, "identity"),
    "ability_on_grasping": Parameter(0.5, "identity"),
    "ability_variance": Parameter(0.3, "log"),
    "gain_decay": Parameter(0.3, "logit", doubt=2.0),
    "gain_variance": Parameter(0.003, "log"),
    "forgetting": Parameter(0.02, "log", doubt=1.5),
    "forgetting_delay": Parameter(1.0, "log"),
    "form_variance": Parameter(0.05, "log"),
    "form_persistence": Parameter(0.9, "logit"),
    "memory_variance": Parameter(0.05, "log"),
    "memory_gain": Parameter(0.05, "identity"),
    "guess": Parameter(0.05, "logit"),
    "slip": Parameter(0.02, "logit"),
}
"""Those that differ among skills come first."""

ROW = np.dtype([(name, float) for name in PARAMETERS])
"""One skill's parameters, as compiled code reads them."""

DOUBTS = np.array([each.doubt for each in PARAMETERS.values()])
SPREADS = np.array([each.spread for each in PARAMETERS.values() if each.spread])
N_BY_SKILL = len(SPREADS)

_LINKS = {"identity": (np.positive, np.positive), "log": (np.log, np.exp), "logit": (logit, expit)}
TYPICAL = np.array([_LINKS[each.link][0](each.typical) for each in PARAMETERS.values()])


def by_skill(common: Floats, deviations: Floats) -> Floats:
    """A `ROW` for each skill, from values on the scales of the links."""
    linked = np.tile(common, (len(deviations), 1))
    linked[:, :N_BY_SKILL] += deviations
    rows = np.empty(len(linked), ROW)
    for (name, parameter), column in zip(PARAMETERS.items(), linked.T, strict=True):
        rows[name] = _LINKS[parameter.link][1](column)
    return rows
