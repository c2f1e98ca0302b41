"""The step that draws how common attributes are, with a general ability behind them all."""

from typing import NamedTuple

import numpy as np

from qml.arrays import Floats
from qml.compiled import helper
from qml.engine.chains.priors import (
    accepts,
    draw_prior,
    expit,
    log_prior,
    random_step,
    start_prior,
)

ABILITIES = np.linspace(-3, 3, 12)
ABILITY_WEIGHTS = np.exp(-(ABILITIES**2) / 2) / np.exp(-(ABILITIES**2) / 2).sum()


class PopulationState(NamedTuple):
    """Each attribute's curve of mastery over ability."""

    curves: Floats
    """The levels (about the log-odds of the mastery rates), and then the slopes."""
    priors: Floats
    """Of those two, so that the attributes are shrunk towards one another."""
    n_free: int
    """2; or 1 to hold the slopes at zero, or 0 to hold the levels there too."""
    rates: Floats
    """By attribute and ability."""


def start_population(n_attributes: int, structure: str) -> PopulationState:
    n_free = {"uniform": 0, "independent": 1}.get(structure, 2)
    priors = np.array([start_prior(0.0, 0.7, 0.5), start_prior(1.0, 1.5, 0.5)])
    rates = np.full((n_attributes, len(ABILITIES)), 0.5)
    return PopulationState(np.zeros((2, n_attributes)), priors, n_free, rates)


@helper
def draw_population(
    population: PopulationState, counts: Floats, generator: np.random.Generator
) -> None:
    """Redraw the curves, given persons by attribute, ability and whether they have mastered it."""
    curves, priors, rates = population.curves, population.priors, population.rates
    proposed = np.empty(len(ABILITIES))
    for part in range(population.n_free):
        for attribute in range(len(rates)):
            old, n_persons = curves[part, attribute], 0.0
            for ability in range(len(ABILITIES)):
                n_persons += counts[attribute, ability, 0] + counts[attribute, ability, 1]
            new = curves[part, attribute] = old + (1 + part) * random_step(n_persons, generator)
            level, slope = curves[0, attribute], curves[1, attribute]
            gain = log_prior(new, priors[part]) - log_prior(old, priors[part])
            for ability in range(len(ABILITIES)):
                rate = expit(level * np.sqrt(1 + slope**2 / 3) + slope * ABILITIES[ability])
                proposed[ability], before = rate, rates[attribute, ability]
                gain += counts[attribute, ability, 1] * np.log(rate / before)
                gain += counts[attribute, ability, 0] * np.log((1 - rate) / (1 - before))
            if accepts(gain, generator):
                for ability in range(len(ABILITIES)):
                    rates[attribute, ability] = proposed[ability]
            else:
                curves[part, attribute] = old
        draw_prior(priors[part], curves[part], generator)
