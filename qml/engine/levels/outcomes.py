"""The answers, laid out in blocks for the compiled loops, and the two passes over them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from qml.arrays import Booleans, Floats, Integers, distinct_rows
from qml.engine.levels.parameters import SkillDistribution
from qml.engine.levels.propagation import Block, Steps, Sums, Work, settle, sweep
from qml.parallel import side_by_side

FAILED, PASSED = 1, 2

# The work is divided in the same way on any number of cores, so that sums are rounded alike.
_BLOCK_ANSWERS, _BLOCK_FLOATS, _MOST_TASKS = 2**16, 2**21, 16


class SkillBeliefs(NamedTuple):
    """The normal posteriors of the skills of a block of persons."""

    rows: slice
    means: Floats
    covariances: Floats
    log_likelihoods: Floats

    @property
    def variances(self) -> Floats:
        return np.einsum("ikk->ik", self.covariances)


@dataclass(frozen=True, eq=False)
class StepOutcomes:
    """Persons' outcomes on the steps that they tried.

    Attributes
    ----------
    table : csr_array of shape (n_persons, n_steps)
        `FAILED` or `PASSED`, and empty for a step that was not tried.
    q : array of shape (n_steps, n_skills)
    weights : float array of shape (n_persons,)
    groups : int array of shape (n_persons,)
    """

    table: csr_array
    q: Integers
    weights: Floats
    groups: Integers

    @classmethod
    def of(
        cls,
        listed: tuple[Integers, Integers, Integers],
        q: Integers,
        weights: Floats,
        groups: Integers | None = None,
    ) -> Self:
        """From each answer's person, in rising order, its step, and 1 if it was passed."""
        persons, steps, passed = listed
        starts = np.searchsorted(persons, np.arange(len(weights) + 1)).astype(np.int32)
        cells = passed.astype(np.int8) + np.int8(FAILED), steps.astype(np.int32), starts
        groups = np.zeros(len(weights)) if groups is None else groups
        outcomes = csr_array(cells, shape=(len(weights), len(q)))
        return cls(outcomes, q, weights.astype(float), groups.astype(np.int64))

    def take(self, rows: Integers | Booleans | slice) -> Self:
        """These persons alone."""
        return type(self)(self.table[rows], self.q, self.weights[rows], self.groups[rows])

    @cached_property
    def counts(self) -> Floats:
        """The weight of the persons who failed each step, and that of those who passed it."""
        counts = np.zeros((2, len(self.q)))
        for rows in self._rows:
            outcomes = self.table[rows]
            counts += [self.weights[rows] @ (outcomes == outcome) for outcome in (FAILED, PASSED)]
        return counts

    def sweeper(self) -> Callable[[Steps, SkillDistribution], Sums]:
        """What sums the derivatives at given parameters, and keeps the sites between its calls."""
        blocks = [self._block(rows)[0] for rows in self._rows]
        tasks = [(block, _empty_sites(block)) for block in blocks]

        def at(steps: Steps, population: SkillDistribution) -> Sums:
            def run(first: int) -> Sums:
                sums, work = _empty_sums(steps, population), _work(self.q.shape[1])
                for block, sites in tasks[first::_MOST_TASKS]:
                    sweep(block, steps, *population, sites, sums, work)
                return sums

            parts = side_by_side(run, range(min(len(tasks), _MOST_TASKS)))
            return Sums._make(map(sum, zip(*parts, strict=True)))

        return at

    def summarize(
        self, steps: Steps, population: SkillDistribution, summary: Callable[[SkillBeliefs], Floats]
    ) -> Floats:
        """A row for each person. Each starts from the prior, and so depends on nobody else."""
        n_skills, unused = self.q.shape[1], _empty_sums(steps, population)

        def run(rows: slice) -> Floats:
            block, order = self._block(rows)
            found = [np.empty((len(order), *[n_skills] * n_axes)) for n_axes in (1, 2, 0)]
            settle(block, steps, *population, _empty_sites(block), unused, _work(n_skills), *found)
            back = np.argsort(order)
            return summary(SkillBeliefs(rows, *(values[back] for values in found)))

        return np.concatenate(side_by_side(run, self._rows))

    @cached_property
    def _rows(self) -> list[slice]:
        n_persons, (n_steps, n_skills) = len(self.weights), self.q.shape
        n_floats = n_persons * max(n_skills**2, n_steps)
        n_blocks = 1 + max(self.table.nnz // _BLOCK_ANSWERS, n_floats // _BLOCK_FLOATS)
        edges = np.unique(np.linspace(0, n_persons, n_blocks + 1).astype(int))
        return [*map(slice, edges[:-1], edges[1:])]

    @cached_property
    def _needs(self) -> csr_array:
        return csr_array(self.q != 0, dtype=np.float32)

    def _block(self, rows: slice) -> tuple[Block, Integers]:
        """These persons sorted by form, and their order."""
        outcomes, groups = self.table[rows], self.groups[rows]
        met = (outcomes @ self._needs).toarray() > 0
        firsts, forms = distinct_rows(np.column_stack([groups, np.packbits(met, axis=1)]))
        order = np.argsort(forms, kind="stable")
        outcomes = outcomes[order]
        block = Block(
            form_starts=np.append(0, np.bincount(forms).cumsum()),
            form_groups=groups[firsts],
            met_starts=np.append(0, met[firsts].sum(axis=1).cumsum()),
            met=np.nonzero(met[firsts])[1].astype(np.uint32),
            answer_starts=outcomes.indptr.astype(np.uint32),
            steps=outcomes.indices.astype(np.uint32),
            passed=outcomes.data == PASSED,
            weights=self.weights[rows][order],
        )
        return block, order


def _empty_sites(block: Block) -> Floats:
    return np.zeros((len(block.steps), 2))


def _empty_sums(steps: Steps, population: SkillDistribution) -> Sums:
    n_steps, width = len(steps.sizes), 3 + steps.slopes.shape[1]
    by_step = np.zeros((n_steps, width)), np.zeros((n_steps, width, width))
    means, covariances = population
    return Sums(*by_step, np.zeros(means.shape), *np.zeros((2, *covariances.shape)))


def _work(n_skills: int) -> Work:
    prior, covariance, first, second, third = np.zeros((5, n_skills, n_skills))
    centre, deviation, pull, gradient = np.zeros((4, n_skills + 3))
    local = np.zeros(n_skills, np.uint32)
    return Work(local, prior, centre, covariance, deviation, pull, first, second, third, gradient)
