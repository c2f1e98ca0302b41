"""The one EM loop, accelerated by SQUAREM (Varadhan & Roland, 2008), and its restarts."""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple, Protocol

import numpy as np

from qml.arrays import Floats

# Starts are compared once their steps are this small. One that is then ahead of the standard
# start by this much in log-likelihood is run to the end.
_SCREENING_TOLERANCE, _LEAD = 2e-3, 0.25
# If this many random starts all lead to the standard start's mode, the search can stop.
_CONFIRMATIONS = 2


class Problem(Protocol):
    """Data and a model, as the loop sees them.

    Parameters are one flat vector of probabilities, or of values on a scale such as the logit.
    """

    def start(self, generator: np.random.Generator | None) -> Floats:
        """Starting values: random ones, or the standard ones without a generator."""

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        """One plain EM step, and the objective at the parameters that it set out from."""

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        """Make an extrapolation from `anchor` valid for an E-step."""

    def rescale(self, move: Floats) -> Floats:
        """About how far probabilities go in this move of the parameters, or further."""
        return move


class Solution(NamedTuple):
    """Where a run of EM ended."""

    parameters: Floats
    objective: float
    n_steps: int
    converged: bool
    rivals: tuple["Solution", ...] = ()
    """Where the starts that led to other maxima ended, roughly."""


Check = Callable[[Floats, Floats], bool]
"""Whether the first parameters may take the place of the second, from the standard start."""


def run_starts(
    problem: Problem,
    n_init: int,
    tol: float,
    max_iter: int,
    generator: np.random.Generator,
    acceptable: Check | None = None,
    *,
    stop_early: bool = False,
) -> Solution:
    """The best `acceptable` solution from the standard start and `n_init - 1` random ones.

    With `stop_early`, the search ends if the first random starts show no sign of another maximum.
    """
    if n_init == 1:
        return run_em(problem, problem.start(None), tol, max_iter)

    def screen(generator: np.random.Generator | None) -> Solution:
        return run_em(problem, problem.start(generator), max(tol, _SCREENING_TOLERANCE), max_iter)

    def finish(begun: Solution) -> Solution:
        rest = run_em(problem, begun.parameters, tol, max_iter - begun.n_steps + 1, settle=True)
        return rest._replace(n_steps=begun.n_steps + rest.n_steps - 1)

    begun = screen(None)
    standard = finish(begun)
    unit = _coarseness(begun.objective)
    to_beat = min(begun.objective + _LEAD * unit, standard.objective) + 10 * tol * unit
    rivals = []
    for n_tried in range(1, n_init):
        rival = screen(generator)
        if not _leads_to(problem, rival, standard):
            rivals.append(rival)
        if stop_early and n_tried == _CONFIRMATIONS and not rivals:
            break
    for rival in sorted(rivals, key=lambda solution: -solution.objective):
        if rival.objective <= to_beat:
            break
        rival = finish(rival)
        if rival.objective <= standard.objective:
            break
        if acceptable is None or acceptable(rival.parameters, standard.parameters):
            return rival._replace(rivals=(standard, *rivals))
    return standard._replace(rivals=tuple(rivals))


def run_em(
    problem: Problem, start: Floats, tol: float, max_iter: int, *, settle: bool = False
) -> Solution:
    """Run EM from `start` until no probability moves by `tol` in one plain step.

    With r the first move and v the change from it to the second, a cycle extrapolates to
    ``θ + 2 a r + a² v``, where ``a = |r| / |v|`` within a reach that grows while it succeeds.

    Along a ridge, plain steps are small well before the mode. With `settle`, the loop goes on
    while it still gains, for as long as `max_iter` allows.
    """
    current, fallback, reach, n_steps = start, start, 1.0, 0
    solution = Solution(start, -np.inf, 0, False)
    floor, objectives = -np.inf, []
    while True:
        once, objective = problem.step(current)
        n_steps += 1
        # The safeguard: the extrapolation lowered the objective, by more than rounding.
        if not objective >= floor - 1e-14 * abs(floor):
            current, floor, reach = fallback, -np.inf, max(1.0, reach / 4)
            if n_steps >= max_iter:
                return solution._replace(n_steps=n_steps)
            continue
        first_move = once - current
        first = problem.rescale(first_move)
        converged = bool(np.abs(first).max() < tol)
        if converged or not solution.converged:
            solution = Solution(current, objective, n_steps, converged)
        objectives.append(objective)
        gaining = settle and (
            len(objectives) < 4 or objective - objectives[-4] > 10 * tol * _coarseness(objective)
        )
        if (converged and not gaining) or n_steps >= max_iter:
            return solution._replace(n_steps=n_steps)
        if n_steps + 3 > max_iter:  # no room for a whole cycle
            current, floor = once, -np.inf
            continue
        fallback, floor = problem.step(once)
        curvature = fallback - once - first_move
        second = problem.rescale(curvature)
        ratio = sqrt(first.dot(first) / (second.dot(second) + 1e-300))
        length = min(reach, max(1.0, ratio))
        if length == reach:
            reach *= 4
        extrapolation = current + 2 * length * first_move + length**2 * curvature
        current, _ = problem.step(problem.project(extrapolation, fallback))
        n_steps += 2


def _leads_to(problem: Problem, rival: Solution, mode: Solution) -> bool:
    """Whether a rival is converging to this mode: it is no higher, and no dip lies between."""
    unit = _coarseness(mode.objective)
    if rival.objective > mode.objective + 0.005 * unit:
        return False
    _, halfway = problem.step((rival.parameters + mode.parameters) / 2)
    return halfway >= (rival.objective + mode.objective) / 2 - 1e-6 * unit


def _coarseness(objective: float) -> float:
    """The unit for differences in log-likelihood: 1, but for huge samples or tiny weights."""
    return abs(objective) / min(max(abs(objective), 1e3), 1e5)
