"""Drawing a model's parameters from their posterior: which chains are run, and for how long."""

from collections.abc import Sequence
from itertools import compress
from typing import cast

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.averaging import ParameterDraws, spread_evenly
from qml.engine.chains.bank import FEWEST_SWEEPS, BankChain
from qml.engine.chains.convergence import r_hat
from qml.engine.chains.family import FamilyChain
from qml.engine.chains.growth import GrowthChain
from qml.engine.chains.guess_slip import GuessSlipChain
from qml.engine.chains.persons import cell_edges, link_answers, start_persons
from qml.engine.chains.sampler import Sampled, run_chain, run_until_agreed
from qml.engine.latent import LatentModel
from qml.engine.measurement.dina import DINAItems
from qml.engine.measurement.scoring import StepAnswers
from qml.engine.order import Order
from qml.engine.patterns import RIGHT, WRONG, Patterns
from qml.profiles import in_binary, prerequisite_pairs

MAX_REDUCED_CLASSES = 2**14
"""Of all items together: each takes time in every sweep, and room in every draw."""
MAX_GUESS_SLIP_CLASSES = 2**10
"""A sweep over a model of guesses and slips weighs every class for every person."""
MOST_BANK_STATES = 5_000_000
"""Beyond this many persons × attributes, a random sample of persons fixes a bank's parameters."""

# These lengths give the calibration of the study models.diagnosis, and models.banks for a bank.
N_CHAINS, DRAWS_A_CHAIN, _THINNING, _MOST_VISITS = 4, 48, 6, 6e8
_BANK_CHAINS, _BANK_DRAWS, MOST_BANK_SWEEPS, _BANK_VISITS = 2, 20, 2400, 1.2e8
_GUESS_SLIP_BURN_IN = 50
# Intervals of growth are quantiles, and take more draws than a diagnosis keeps (models.growth).
_GROWTH_DRAWS, _KEPT_GROWTH_DRAWS, _GROWTH_VISITS, _HIGHEST_R_HAT = 250, 200, 2e9, 1.1
_FREE_VISITS = 1e4  # so few answers cost next to nothing, so their draws lie further apart
# Rows with larger weights than this allows stand for several persons each.
_MOST_COPIES = 20_000


def draw_parameters(
    problem: LatentModel,
    maxima: Sequence[Floats],
    order: Order,
    item_models: Sequence[str],
    structure: str,
    seed: int,
) -> ParameterDraws:
    """Sample the posterior of a `problem` of the G-DINA family, until its chains agree.

    Up to half of the chains set out from the `maxima` that EM found, and the others find a mode of
    their own. So where the two methods would differ, the diagnosis allows for both solutions.
    """
    patterns, q, profiles = problem.patterns, problem.measurement.q, problem.structure.profiles
    # An item whose answers are all the same has no say, and nor has a person without other answers.
    codes = problem.measurement.scoring.step_codes(patterns.codes)
    seen = codes[patterns.weights > 0]
    varies = (seen == RIGHT).any(axis=0) & (seen == WRONG).any(axis=0)
    codes, in_use = codes[:, varies], varies.repeat(np.diff(cell_edges(q)))
    q, item_models = q[varies], list(compress(item_models, varies))
    rows, weights = one_row_each(patterns.weights * (codes <= RIGHT).any(axis=1))
    evidence = None
    if problem.evidence.shape[1] > 1:
        evidence = np.ones((len(problem.evidence), 2 ** q.shape[1]))
        evidence[:, in_binary(profiles)] = problem.evidence.clip(1e-100)
    known = codes[rows], q, prerequisite_pairs(profiles), patterns.groups[rows], evidence
    source = np.random.default_rng(seed)
    starts = [_plausible_profiles(problem, at, rows, source) for at in maxima[: N_CHAINS // 2]]
    model = q, item_models, structure

    def new_chains() -> list[FamilyChain]:
        return [
            FamilyChain(start_persons(*known), weights, *model, generator, rows, start)
            for generator, start in zip(
                source.spawn(N_CHAINS), starts + [None] * N_CHAINS, strict=False
            )
        ]

    return _as_draws(
        run_until_agreed(new_chains, DRAWS_A_CHAIN, _THINNING, _MOST_VISITS), in_use, order
    )


def draw_bank(
    answers: StepAnswers,
    weights: Floats,
    q: Integers,
    order: Order,
    item_models: Sequence[str],
    structure: str,
    generator: np.random.Generator,
    most_sweeps: int,
) -> ParameterDraws:
    """The same for a bank. A larger one gets fewer sweeps, since each tells more."""
    # The draws of a step that nobody reached would be the prior's alone, so it has no say.
    is_reached = np.bincount(answers.steps, minlength=len(q)) > 0
    in_use, q = is_reached.repeat(np.diff(cell_edges(q))), q[is_reached]
    answers = answers._replace(steps=(is_reached.cumsum(dtype=np.int32) - 1)[answers.steps])
    model = q, list(compress(item_models, is_reached)), structure
    visits = len(answers.steps) + len(weights) * q.shape[1]
    n_sweeps = int(np.clip(_BANK_VISITS / visits, FEWEST_SWEEPS, most_sweeps))

    def new_chains() -> list[BankChain]:
        generators = generator.spawn(_BANK_CHAINS)
        return [BankChain(answers, weights, *model, own, n_sweeps // 3) for own in generators]

    thinning = 2 * n_sweeps // (3 * _BANK_DRAWS)
    return _as_draws(run_until_agreed(new_chains, _BANK_DRAWS, thinning, 0), in_use, order)


def draw_growth(
    answers: StepAnswers,
    weights: Floats,
    groups: Integers,
    n_occasions: int,
    q: Integers,
    order: Order,
    item_models: Sequence[str],
    generator: np.random.Generator,
) -> tuple[ParameterDraws, Floats, bool]:
    """The same for a row of `answers` for each person and occasion.

    Also returns every draw of `GrowthChain`'s counts, and whether the chains agree on the rates.
    """

    def new_chain(generator: np.random.Generator) -> GrowthChain:
        persons = link_answers(*answers, len(weights) * n_occasions, q)
        return GrowthChain(persons, weights, groups, q, item_models, generator)

    def is_settled(draws: Floats) -> bool:
        masters = layout.split(draws)[2][..., 1].sum(axis=(2, 4), dtype=float)
        # Where nearly everybody is a master, a count hardly moves, and half a person is no dispute.
        by_rate = masters.reshape(*masters.shape[:2], -1).transpose(2, 0, 1)
        return all(
            np.ptp(own.mean(axis=1)) < 0.5 or r_hat(own) <= _HIGHEST_R_HAT for own in by_rate
        )

    layout = new_chain(generator)
    lengths = _GROWTH_DRAWS, int(np.clip(_FREE_VISITS / layout.cost, 1, 4)), _GROWTH_VISITS
    sampled = run_until_agreed(
        lambda: [*map(new_chain, generator.spawn(N_CHAINS))], *lengths, is_settled
    )
    success, rates, counts = layout.split(np.concatenate(sampled.draws))
    kept, back = spread_evenly(len(success), _KEPT_GROWTH_DRAWS), np.argsort(order.attributes)
    found = success[kept], rates[kept], sampled.error, sampled.disagreement[back]
    draws = ParameterDraws(order.items, order.attributes, *found)
    return draws, counts[:, :, :, :, back], is_settled(sampled.draws)


def draw_guesses_and_slips(problem: LatentModel, mode: Floats, seed: int) -> Floats:
    """Short chains from near the `mode`, under a prior that falls evenly from 0 to 1.

    Returns the draws (chain, draw, parameter) of a `GuessSlipChain`.
    """
    # The chain draws whole persons, so fractions of one are rounded along the sample.
    patterns, items = problem.patterns, cast(DINAItems, problem.measurement).as_sampled()
    weights = np.diff(patterns.weights.cumsum().round(), prepend=0)
    patterns = Patterns(patterns.codes, weights, patterns.groups)
    problem = LatentModel(patterns, items, problem.structure, problem.evidence)
    generators = np.random.default_rng(seed).spawn(N_CHAINS)
    chains = [GuessSlipChain(problem, mode, 1.0, generator) for generator in generators]
    lengths = DRAWS_A_CHAIN // 2, _GUESS_SLIP_BURN_IN, _THINNING // 2
    return np.stack([run_chain(chain, *lengths) for chain in chains])


def one_row_each(frequencies: Floats) -> tuple[Integers, Floats]:
    """The rows, each repeated for every person that it stands for, and the copies' weights."""
    unit = max(1, frequencies.sum() / _MOST_COPIES)
    copies = np.ceil((frequencies / unit).round(9)).astype(int)
    rows = np.repeat(np.arange(len(copies)), copies)
    return rows, frequencies[rows] / copies[rows]


def _plausible_profiles(
    problem: LatentModel, parameters: Floats, rows: Integers, generator: np.random.Generator
) -> Integers:
    """For each of these `rows` of the patterns, attributes drawn by their own probabilities."""
    mastery = problem.mastery(parameters)[rows]
    # One number serves all of a person's attributes, so that no prerequisite is broken.
    return (generator.random((len(rows), 1)) < mastery).astype(np.int8)


def _as_draws(sampled: Sampled, in_use: Integers, order: Order) -> ParameterDraws:
    """With a probability of one half in each cell that was not `in_use`."""
    draws = np.concatenate(sampled.draws)
    success = np.full((len(draws), len(in_use)), 0.5, np.float32)
    success[:, in_use], rates = np.split(draws, [in_use.sum()], axis=1)
    rates = rates.reshape(len(rates), len(order.attributes), -1).copy()
    # A chain may run with the ability reversed, which fits as well, since its grid is symmetric.
    is_reversed = (rates[..., -1] - rates[..., 0]).sum(axis=1) < 0
    rates[is_reversed] = rates[is_reversed, :, ::-1]
    disagreement = sampled.disagreement[np.argsort(order.attributes)]
    return ParameterDraws(
        order.items, order.attributes, success, rates, sampled.error, disagreement
    )
