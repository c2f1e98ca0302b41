"""The one EM loop, accelerated by SQUAREM (Varadhan & Roland, 2008), and its restarts."""

from typing import NamedTuple, Protocol

import numpy as np

from qml.arrays import Floats

# Starts are compared once their steps are this small; only the best is run to the end.
_SCREENING_TOLERANCE = 5e-4


class Problem(Protocol):
    """Data and a model, as the loop sees them.

    Parameters are one flat vector of probabilities, or of values on a scale (such as the logit)
    that moves at least as far as the probabilities do.
    """

    def start(self, generator: np.random.Generator | None) -> Floats:
        """Starting values: random ones, or the standard ones without a generator."""

    def step(self, parameters: Floats) -> tuple[Floats, float]:
        """One plain EM step, and the objective at the parameters that it set out from."""

    def project(self, proposal: Floats, anchor: Floats) -> Floats:
        """Make an extrapolation from `anchor` valid for an E-step."""


class Solution(NamedTuple):
    """Where a run of EM ended."""

    parameters: Floats
    objective: float
    n_steps: int
    converged: bool


def run_starts(
    problem: Problem, n_init: int, tol: float, max_iter: int, generator: np.random.Generator
) -> Solution:
    """The best solution from the standard start and `n_init - 1` random ones."""
    if n_init == 1:
        return run_em(problem, problem.start(None), tol, max_iter)
    starts = [problem.start(generator if number else None) for number in range(n_init)]
    screened = [
        run_em(problem, start, max(tol, _SCREENING_TOLERANCE), max_iter) for start in starts
    ]
    best = max(screened, key=lambda solution: solution.objective)
    if not best.converged:
        return best
    final = run_em(problem, best.parameters, tol, max_iter - best.n_steps + 1, settle=True)
    return final._replace(n_steps=best.n_steps + final.n_steps - 1)


def run_em(
    problem: Problem, start: Floats, tol: float, max_iter: int, *, settle: bool = False
) -> Solution:
    """Climb from `start` until no parameter moves by `tol` in one plain step.

    Along a ridge, plain steps are small well before the top. With `settle`, the loop goes on
    while it still gains, for as long as `max_iter` allows.
    """
    current, fallback, reach, n_steps = start, start, 1.0, 0
    solution = Solution(start, -np.inf, 0, False)
    floor, objectives = -np.inf, []
    while True:
        once, objective = problem.step(current)
        n_steps += 1
        if objective < floor or np.isnan(objective):  # the safeguard: that leap went downhill
            current, floor, reach = fallback, -np.inf, max(1.0, reach / 4)
            if n_steps >= max_iter:
                return solution._replace(n_steps=n_steps)
            continue
        first_move = once - current
        solution = Solution(current, objective, n_steps, bool(np.abs(first_move).max() < tol))
        objectives.append(objective)
        gaining = settle and (len(objectives) < 5 or objective - objectives[-5] > 10 * tol)
        if (solution.converged and not gaining) or n_steps >= max_iter:
            return solution
        if n_steps + 3 > max_iter:  # no room for a whole cycle
            current, floor = once, -np.inf
            continue
        fallback, floor = problem.step(once)
        bend = fallback - once - first_move
        length = min(reach, max(1.0, np.sqrt(first_move @ first_move / (bend @ bend + 1e-300))))
        if length == reach:
            reach *= 4
        leap = current + 2 * length * first_move + length**2 * bend
        current, _ = problem.step(problem.project(leap, fallback))
        n_steps += 2
