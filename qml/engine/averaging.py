"""A diagnosis that is averaged over draws of the parameters, and the drawing of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import cast

import numpy as np

from qml.arrays import Booleans, Floats, Integers
from qml.engine.chains.family import LONGEST_BURN_IN, FamilyChain
from qml.engine.chains.guess_slip import GuessSlipChain
from qml.engine.chains.persons import cell_edges, place_values, start_persons, visit_profiles
from qml.engine.chains.population import ABILITY_WEIGHTS
from qml.engine.chains.sampler import run_chains
from qml.engine.latent import LatentModel
from qml.engine.measurement.dina import DINAItems, flip_slips
from qml.engine.measurement.item_set import ItemSet
from qml.engine.order import Order
from qml.engine.patterns import RIGHT, WRONG, binary_probabilities, class_posterior, row_blocks
from qml.engine.structures import AttributeStructure
from qml.parallel import side_by_side
from qml.profiles import in_binary, prerequisite_pairs

MAX_REDUCED_CLASSES = 2**14
"""Of all items together: each takes time in every sweep, and room in every draw."""
MAX_GUESS_SLIP_CLASSES = 2**10
"""A sweep over a model of guesses and slips weighs every class for every person."""

_N_CHAINS, _DRAWS_A_CHAIN, _THINNING = 4, 48, 6
_GUESS_SLIP_BURN_IN = 50
# Sampling goes on until the Monte Carlo error of all but a hundredth of the persons is this small
# on every attribute, or until so many answers have been visited.
_SMALL_ERROR, _MOST_VISITS = 0.05, 6e8
# Chains first double in length, within an eighth of that. Those that still disagree mostly keep to
# their modes, which calls for more of them rather than longer ones.
_MOST_SWEEPS, _MOST_BATCHES = 6000, 4
# Rows with larger weights than this allows stand for several persons each.
_MOST_COPIES = 20_000

_MOST_PROFILES_TO_SUM, _SWEEPS_A_DRAW, _PERSONS_A_THREAD = 512, 6, 32


@dataclass(frozen=True, eq=False)
class ParameterDraws:
    """Draws from the posterior of a G-DINA model, with items and attributes in the fit's order.

    Attributes
    ----------
    items, attributes : int arrays
        Their places in the Q-matrix. With partial credit, each step is an item.
    success : array of shape (n_draws, n_cells)
        The probability of a right answer in each item's reduced classes, numbered in binary.
    rates : array of shape (n_draws, n_attributes, n_abilities)
        That of mastery, for a person who has the attribute's prerequisites.
    error : float
        The Monte Carlo error of a probability of mastery, which 99% of the persons stay within.
    """

    items: Integers
    attributes: Integers
    success: Floats
    rates: Floats
    error: float

    def posterior_blocks(
        self, codes: Integers, items: ItemSet, profiles: Integers
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield blocks of rows: their slice, and the mean over the draws of ``P(c | x, draw)``."""
        q, profiles = items.q[self.items][:, self.attributes], profiles[:, self.attributes]
        codes = items.scoring.step_codes(codes)
        average = self._sum if len(profiles) <= _MOST_PROFILES_TO_SUM else self._visit
        pairs = prerequisite_pairs(profiles)
        for rows in row_blocks(len(codes), max(int(q.sum()), 2 ** q.shape[1])):
            totals = average(np.ascontiguousarray(codes[rows][:, self.items]), q, profiles, pairs)
            totals /= totals.sum(axis=1, keepdims=True)
            yield rows, totals

    def _sum(self, codes: Integers, q: Integers, profiles: Integers, pairs: Integers) -> Floats:
        """Exactly, profile by profile."""
        cells = cell_edges(q)[:-1, None] + place_values(q) @ profiles.T
        lacking = 1.0 - profiles
        for first, then in pairs:
            lacking[:, then] *= profiles[:, first]
        totals = np.zeros((len(codes), len(profiles)))
        for success, rates in zip(self.success, self.rates.astype(float), strict=True):
            shares = np.exp(profiles @ np.log(rates) + lacking @ np.log1p(-rates)) @ ABILITY_WEIGHTS
            totals += class_posterior(codes, binary_probabilities(success[cells]), shares)
        return totals

    def _visit(self, codes: Integers, q: Integers, profiles: Integers, pairs: Integers) -> Floats:
        """By a chain for each person, from random numbers that are always the same."""
        shape = len(self.success), _SWEEPS_A_DRAW, 1, q.shape[1] + 1
        uniforms = np.random.Generator(np.random.PCG64(0)).random(shape)
        parameters = self.success.astype(float), self.rates.astype(float)
        # A last column takes the profiles that prerequisites rule out.
        columns = np.full(2 ** q.shape[1], len(profiles))
        columns[in_binary(profiles)] = np.arange(len(profiles))
        visits = np.zeros((len(codes), len(profiles) + 1))

        def visit(first: int) -> None:
            rows = slice(first, first + _PERSONS_A_THREAD)
            persons = start_persons(codes[rows], q, pairs)
            visit_profiles(persons, *parameters, uniforms, columns, visits[rows])

        side_by_side(visit, range(0, len(codes), _PERSONS_A_THREAD))
        return visits[:, :-1]


@dataclass(frozen=True, eq=False)
class GuessSlipDraws:
    """Draws from the posterior of a model of guesses and slips, in the Q-matrix's order.

    Attributes
    ----------
    success : array of shape (n_draws, n_parameters)
        Of the items `as_sampled`.
    proportions : array of shape (n_draws, n_classes)
    """

    success: Floats
    proportions: Floats

    @classmethod
    def of(cls, chains: Floats, structure: AttributeStructure, size: int) -> "GuessSlipDraws":
        """From a `GuessSlipChain`'s draws (chain, draw, parameter), of which `size` are items'."""
        draws = np.concatenate(chains).astype(float)
        draws = draws[:: max(1, len(draws) // (_N_CHAINS * _DRAWS_A_CHAIN))]
        proportions = [structure.proportions(draw[size:]) for draw in draws]
        return cls(flip_slips(draws[:, :size]), np.array(proportions, np.float32))

    def silencing(self, idle: Booleans) -> "GuessSlipDraws":
        """With no say for these pseudo-items, whose draws are the prior's alone."""
        return replace(self, success=np.where(idle.repeat(2), 0.5, self.success))

    def posterior_blocks(
        self, codes: Integers, items: ItemSet, profiles: Integers
    ) -> Iterator[tuple[slice, Floats]]:
        """As those of `ParameterDraws`."""
        items = cast(DINAItems, items).as_sampled()
        for rows in row_blocks(len(codes), self.proportions.shape[1]):
            totals = np.zeros((len(codes[rows]), self.proportions.shape[1]))
            for success, shares in zip(self.success, self.proportions.astype(float), strict=True):
                totals += class_posterior(
                    codes[rows], items.category_probabilities(success), shares
                )
            yield rows, totals / len(self.success)


Draws = ParameterDraws | GuessSlipDraws


def draw_guesses_and_slips(problem: LatentModel, mode: Floats, seed: int) -> GuessSlipDraws:
    """Short chains from near the `mode`, under a prior that falls evenly from 0 to 1."""
    generators = np.random.default_rng(seed).spawn(_N_CHAINS)
    chains = [GuessSlipChain(problem, mode, 1.0, generator) for generator in generators]
    lengths = {"burn_in": _GUESS_SLIP_BURN_IN, "thinning": _THINNING // 2}
    draws = run_chains(chains, _DRAWS_A_CHAIN // 2, **lengths, n_jobs=1)  # these hold the GIL
    return GuessSlipDraws.of(draws, problem.structure, len(problem.split(mode)[0]))


def draw_parameters(
    problem: LatentModel, order: Order, item_models: Sequence[str], structure: str, seed: int
) -> ParameterDraws:
    """Sample the posterior of a `problem` of the G-DINA family, until its chains agree."""
    patterns, q, profiles = problem.patterns, problem.measurement.q, problem.structure.profiles
    # An item whose answers are all the same has no say, and nor has a person without other answers.
    codes = problem.measurement.scoring.step_codes(patterns.codes)
    seen = codes[patterns.weights > 0]
    varies = (seen == RIGHT).any(axis=0) & (seen == WRONG).any(axis=0)
    codes, in_use = codes[:, varies], varies.repeat(np.diff(cell_edges(q)))
    q, item_models = q[varies], list(compress(item_models, varies))
    frequencies = patterns.weights * (codes <= RIGHT).any(axis=1)
    unit = max(1, frequencies.sum() / _MOST_COPIES)
    copies = np.ceil((frequencies / unit).round(9)).astype(int)
    rows = np.repeat(np.arange(len(copies)), copies)
    weights, evidence = frequencies[rows] / copies[rows], None
    if problem.evidence.shape[1] > 1:
        evidence = np.ones((len(problem.evidence), 2 ** q.shape[1]))
        evidence[:, in_binary(profiles)] = problem.evidence.clip(1e-100)
    known = codes[rows], q, prerequisite_pairs(profiles), patterns.groups[rows], evidence
    source = np.random.default_rng(seed)

    def new_chains() -> list[FamilyChain]:
        return [
            FamilyChain(start_persons(*known), weights, q, item_models, structure, generator)
            for generator in source.spawn(_N_CHAINS)
        ]

    draws, error = _run_until_agreed(new_chains, rows)
    success = np.full((len(draws), len(in_use)), 0.5, np.float32)
    success[:, in_use], rates = np.split(draws, [in_use.sum()], axis=1)
    rates = rates.reshape(len(rates), q.shape[1], -1).copy()
    return ParameterDraws(order.items, order.attributes, success, rates, error)


def _run_until_agreed(
    new_chains: Callable[[], list[FamilyChain]], rows: Integers
) -> tuple[Floats, float]:
    """Draws that are spread evenly over the chains, and the Monte Carlo error that is left."""
    chains, n_sweeps = new_chains(), _DRAWS_A_CHAIN * _THINNING
    draws, sums = _burn_in_and_draw(chains, n_sweeps), [chain.mastery for chain in chains]
    # Redrawing a parameter costs about as much as visiting fifty answers.
    budget = _MOST_VISITS / (
        _N_CHAINS * (len(chains[0].persons.link_answers) + 50 * draws.shape[2])
    )
    longest = min(_MOST_SWEEPS, budget / 8)
    while (error := _error(sums, rows, n_sweeps)) > _SMALL_ERROR and n_sweeps < longest:
        later = run_chains(chains, _DRAWS_A_CHAIN // 2, thinning=2 * n_sweeps // _DRAWS_A_CHAIN)
        draws, n_sweeps = np.concatenate([draws[:, 1::2], later], axis=1), 2 * n_sweeps
    batches, most_batches = [draws], min(_MOST_BATCHES, budget // (LONGEST_BURN_IN + n_sweeps))
    while error > _SMALL_ERROR and len(batches) < most_batches:
        batches.append(_burn_in_and_draw(chains := new_chains(), n_sweeps))
        sums += [chain.mastery for chain in chains]
        error = _error(sums, rows, n_sweeps)
    return np.concatenate(np.concatenate(batches))[:: len(batches)], error


def _burn_in_and_draw(chains: Sequence[FamilyChain], n_sweeps: int) -> Floats:
    side_by_side(FamilyChain.burn_in, chains, label="Sampling")
    return run_chains(chains, _DRAWS_A_CHAIN, thinning=n_sweeps // _DRAWS_A_CHAIN)


def _error(sums: Sequence[Floats], rows: Integers, n_sweeps: int) -> float:
    """From the spread between the chains' `sums` of mastery, once copies of a row are pooled."""
    if not len(rows):
        return 0.0
    _, firsts, copies = np.unique(rows, return_index=True, return_counts=True)
    totals = np.add.reduceat(sums, firsts, axis=1)
    errors = totals.std(axis=0, ddof=1).max(axis=1) / (copies * n_sweeps * np.sqrt(len(sums)))
    return float(np.quantile(errors.repeat(copies), 0.99))
