"""The posterior of an item bank, which is inferred by propagation and lists no profiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers
from qml.data.answer_log import AnswerLog
from qml.data.groups import GroupShifts
from qml.data.limits import check_limit
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.engine.averaging import ParameterDraws, spread_evenly
from qml.engine.chains.persons import bit_values, cell_edges, draw_profiles, link_answers
from qml.engine.chains.population import ABILITY_WEIGHTS
from qml.engine.measurement.scoring import SequentialScoring, StepAnswers
from qml.engine.order import Order
from qml.engine.patterns import row_blocks
from qml.engine.propagation import Beliefs, given_ability, propagate
from qml.engine.sampling import MOST_BANK_STATES, MOST_BANK_SWEEPS, draw_bank
from qml.models.posterior import BANK, PlausibleValues, Posterior, scores_from_steps
from qml.profiles import MAX_PROFILE_ATTRIBUTES, all_profiles

MAX_REDUCED_CLASSES, MAX_ITEM_SIZE, MAX_MASTERIES = 2**16, 10, 100_000_000

# Every draw counts where the items' probabilities spread so widely, and fewer where they are surer.
_WIDE_SPREAD, _FEWEST_DRAWS = 0.08, 4
# A person's chain first leaves its start, and then moves between two plausible values.
FIRST_SWEEPS, LATER_SWEEPS = 12, 2


def is_bank(q: QMatrix, data: ResponseData) -> bool:
    """Whether a test is past what a list of profiles can serve."""
    return len(q.attributes) > MAX_PROFILE_ATTRIBUTES or isinstance(data.scores, AnswerLog)


def check_bank(q: QMatrix, data: ResponseData) -> None:
    """Refuse, before any work, a bank past the limits."""
    sizes, remedy = q.entries.sum(axis=1, dtype=np.int64), "Give items fewer attributes."
    check_limit(sizes.max(), MAX_ITEM_SIZE, "attributes in one item of a bank", remedy)
    check_limit((2**sizes).sum(), MAX_REDUCED_CLASSES, "reduced classes in a bank's items", remedy)
    _check_masteries(q, data)


def order_of_names(q: QMatrix, n_steps: Integers) -> tuple[Integers, Order]:
    """The items in the order of their names, and the `Order` of their steps and the attributes."""
    items, attributes = (np.argsort(at.to_numpy(dtype=str)) for at in (q.items, q.attributes))
    return items, Order(items, attributes, np.zeros(0, int)).by_step(n_steps)


def sample_bank(
    q: QMatrix,
    step_q: Integers,
    n_steps: Integers,
    data: ResponseData,
    item_models: Sequence[str],
    structure: str,
    generator: np.random.Generator,
    most_sweeps: int = MOST_BANK_SWEEPS,
) -> ParameterDraws:
    """Draw the parameters. Items, attributes and persons go in an order that no file decides."""
    items, order = order_of_names(q, n_steps)
    persons = generator.permutation(data.own_order())[: MOST_BANK_STATES // len(q.attributes)]
    log = AnswerLog.of(data.scores)[persons].take(items)
    answers = SequentialScoring(n_steps[items]).step_answers(log.persons, log.items, log.scores)
    model = order.of_q(step_q), order, [item_models[step] for step in order.items], structure
    return draw_bank(answers, data.frequencies[persons], *model, generator, most_sweeps)


@dataclass(frozen=True, eq=False, kw_only=True)
class BankPosterior(Posterior):
    """A `Posterior` under draws of G-DINA items and of one general ability.

    Attributes
    ----------
    step_q : int array of shape (n_steps, n_attributes)
    draws : ParameterDraws
    shifts : GroupShifts, or None
    is_higher_order : bool
    """

    step_q: Integers
    draws: ParameterDraws
    shifts: GroupShifts | None = None
    is_higher_order: bool = True

    kind = BANK

    def match(self, *arguments: Any, **options: Any) -> ResponseData:
        data = super().match(*arguments, **options)
        _check_masteries(self.q, data)
        return data

    def mastery(self, data: ResponseData) -> Floats:
        return _where_answered(self.beliefs(data.scores).mastery, data)

    def mastery_in_groups(self, data: ResponseData) -> Floats:
        if self.groups is None or self.shifts is None:
            return super().mastery_in_groups(data)
        shifts = self.shifts.log_odds[self.groups.indices(data.groups)]
        return _where_answered(self.beliefs(data.scores, shifts).mastery, data)

    @property
    def mastery_rates(self) -> Floats:
        rates = self.draws.rates.mean(axis=0, dtype=float) @ ABILITY_WEIGHTS
        return rates[np.argsort(self.draws.attributes)]

    @property
    def pair_rates(self) -> Floats:
        rates = self.draws.rates[:, np.argsort(self.draws.attributes)].astype(float)
        both = np.einsum("dkl,dml->km", rates * ABILITY_WEIGHTS, rates) / len(rates)
        np.fill_diagonal(both, self.mastery_rates)
        return both

    @property
    def group_rates(self) -> Floats:
        return super().group_rates if self.shifts is None else self.shifts.rates

    @property
    def disagreement(self) -> Floats:
        found = self.draws.disagreement
        return super().disagreement if found is None else found

    @property
    def has_ability(self) -> bool:
        return self.is_higher_order

    def abilities(self, data: ResponseData) -> Floats:
        if not self.is_higher_order:
            return super().abilities(data)
        return _where_answered(self.beliefs(data.scores).abilities, data)

    def predicted_shares(self, data: ResponseData) -> Floats:
        """At the mean of the draws. Given the ability, the attributes are taken as independent."""
        evidence = self.beliefs(data.scores, quick=True).evidence
        rates = self.draws.rates.mean(axis=0, dtype=float)[np.argsort(self.draws.attributes)]
        blocks = row_blocks(len(data), rates.size)
        shares = [self._expected_shares(*given_ability(evidence[rows], rates)) for rows in blocks]
        return _where_answered(np.vstack(shares), data)

    def plausible_values(
        self, data: ResponseData, n_draws: int, generator: np.random.Generator
    ) -> Iterator[PlausibleValues]:
        persons = link_answers(*self._answers(data.scores), len(data), self._entries)
        for turn, draw in enumerate(generator.integers(len(self.draws), size=n_draws)):
            success, rates = self.draws.success[draw].astype(float), self.draws.rates[draw]
            n_sweeps = LATER_SWEEPS if turn else FIRST_SWEEPS
            draw_profiles(persons, success, rates.astype(float), n_sweeps, generator)
            mastered = persons.mastered[:, np.argsort(self.draws.attributes)].astype(np.int8)
            yield PlausibleValues(mastered, mastered, partial(self._passing, success, mastered))

    def alternatives(self, data: ResponseData, n_draws: int) -> Sequence[Posterior]:
        chosen = spread_evenly(len(self.draws), n_draws)
        return [replace(self, draws=self.draws.take([draw])) for draw in chosen]

    def scores_by_reduced_class(self, item: int) -> Floats:
        needed, steps = self.q.entries[item] == 1, np.flatnonzero(self.steps.step_items == item)
        profiles = np.zeros((2 ** int(needed.sum()), len(needed)), np.int8)
        profiles[:, needed] = all_profiles(int(needed.sum()))
        classes = np.arange(len(profiles))
        return scores_from_steps(self._passing(self._success, profiles, classes, steps[:, None]))

    def step_probabilities(self) -> list[Floats]:
        """The posterior mean in each reduced class of each step."""
        return [
            self._success[first + all_profiles(int(row.sum())) @ values[row == 1]]
            for first, row, values in zip(self._first_cells, self.step_q, self._bits, strict=True)
        ]

    def guesses_and_slips(self) -> pd.DataFrame:
        """Each step's posterior means and standard deviations."""
        first, last = self._first_cells, self._first_cells + self._bits.sum(axis=1)
        guess, slip = self.draws.success[:, first], 1 - self.draws.success[:, last]
        columns = {
            "guess": guess.mean(axis=0),
            "guess_se": guess.std(axis=0, ddof=1),
            "slip": slip.mean(axis=0),
            "slip_se": slip.std(axis=0, ddof=1),
            "discrimination": (1 - slip - guess).mean(axis=0),
        }
        return pd.DataFrame(columns, dtype=float)

    def beliefs(self, scores: Any, shifts: Floats | None = None, quick: bool = False) -> Beliefs:
        """Of an array or a log of scores, with `shifts` of each person's log-odds beforehand.

        `quick` takes the mean of the draws, and not each in turn.
        """
        draws, back = self.draws, np.argsort(self.draws.attributes)
        if quick:
            success, rates = (at.mean(axis=0, keepdims=True) for at in (draws.success, draws.rates))
        else:
            share = min(1, (np.median(draws.success.std(axis=0)) / _WIDE_SPREAD) ** 2)
            used = spread_evenly(len(draws), max(_FEWEST_DRAWS, round(share * len(draws))))
            success, rates = draws.success[used], draws.rates[used]
        shifts = None if shifts is None else shifts[:, draws.attributes]
        found = propagate(self._answers(scores), len(scores), self._entries, success, rates, shifts)
        return Beliefs(found.mastery[:, back], found.abilities, found.evidence[:, back])

    def _expected_shares(self, weights: Floats, mastery: Floats) -> Floats:
        """From the `weights` of the abilities, and `mastery` (person, attribute, ability)."""
        rows, kinds = np.unique(self.q.entries, axis=0, return_inverse=True)
        shares = np.empty((len(weights), len(kinds)))
        for kind, row in enumerate(rows):
            own, classes = mastery[:, row == 1, None], all_profiles(int(row.sum())).T[..., None]
            joint = np.where(classes, own, 1 - own).prod(axis=1) @ weights[..., None]
            items = np.flatnonzero(kinds == kind)
            shares[:, items] = joint[..., 0] @ np.transpose([self._by_item[at] for at in items])
        return shares

    @cached_property
    def _by_item(self) -> list[Floats]:
        return list(map(self.by_reduced_class, range(len(self.q.items))))

    def _answers(self, scores: Any) -> StepAnswers:
        """With the steps numbered as the draws have them."""
        items = pd.unique(self.steps.step_items[self.draws.items])
        log = AnswerLog.of(scores).take(items)
        scoring = SequentialScoring(self.n_steps[items])
        return scoring.step_answers(log.persons, log.items, log.scores)

    def _passing(
        self, success: Floats, mastered: Integers, persons: Integers, steps: Integers
    ) -> Floats:
        cells = self._first_cells[steps]
        for attributes, values in self._needs:
            cells = cells + values[steps] * mastered[persons, attributes[steps]]
        return success[cells]

    @cached_property
    def _entries(self) -> Integers:
        return self.step_q[np.ix_(self.draws.items, self.draws.attributes)]

    @cached_property
    def _success(self) -> Floats:
        return self.draws.success.mean(axis=0, dtype=float)

    @cached_property
    def _first_cells(self) -> Integers:
        """Where each step's cells begin in a draw."""
        return cell_edges(self._entries)[np.argsort(self.draws.items)]

    @cached_property
    def _bits(self) -> Integers:
        """How far each attribute moves a step's cell (step, attribute)."""
        back = np.ix_(np.argsort(self.draws.items), np.argsort(self.draws.attributes))
        return bit_values(self._entries)[back]

    @cached_property
    def _needs(self) -> list[tuple[Integers, Integers]]:
        """Each step's first attribute with its `_bits`, then each one's second, and so on."""
        attributes = np.argsort(-self._bits, axis=1)[:, : int(self.step_q.sum(axis=1).max())]
        values = np.take_along_axis(self._bits, attributes, axis=1)
        return list(zip(attributes.T, values.T, strict=True))


def _where_answered(by_person: Floats, data: ResponseData) -> Floats:
    by_person[~data.answered] = np.nan
    return by_person


def _check_masteries(q: QMatrix, data: ResponseData) -> None:
    size, remedy = len(data) * len(q.attributes), "Fit a sample, then score the rest in parts."
    check_limit(size, MAX_MASTERIES, "probabilities (persons × attributes)", remedy)
