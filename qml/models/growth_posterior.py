"""The posterior of a model of growth: the items of a bank, under a population over occasions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers, Table
from qml.data.answer_log import AnswerLog
from qml.data.limits import check_limit
from qml.data.occasions import History, holds_occasions, stack_occasions, with_persons_values
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData
from qml.engine.averaging import ParameterDraws, spread_evenly
from qml.engine.chains.growth import draw_histories, history_posterior
from qml.engine.chains.persons import Persons, link_answers
from qml.engine.measurement.scoring import SequentialScoring
from qml.engine.sampling import draw_growth, one_row_each
from qml.models.bank import FIRST_SWEEPS, LATER_SWEEPS, BankPosterior, order_of_names
from qml.models.posterior import PlausibleValues, Posterior

MAX_ANSWERS = 5_000_000


def sample_growth(
    data: ResponseData,
    history: History,
    q: QMatrix,
    step_q: Integers,
    n_steps: Integers,
    item_models: Sequence[str],
    generator: np.random.Generator,
) -> tuple[ParameterDraws, Floats, bool]:
    """Draws of the parameters, and of the persons' counts; and whether the chains agree.

    Counts are by draw, group, occasion, state before, attribute and state.
    """
    items, order = order_of_names(q, n_steps)
    counted, persons = np.flatnonzero(data.frequencies), history.persons
    log = history.table(AnswerLog.of(data.scores).take(items), counted)
    groups = np.zeros(len(persons), int) if persons.groups is None else persons.groups.codes
    # Persons go in an order of their own, with a row for each one that a count stands for.
    keys = np.zeros(history.tested.shape, np.int64)
    keys.flat[history.cells[counted]] = data.row_keys()[counted]
    in_order = np.lexsort([groups, persons.frequencies, *keys.T])
    rows, weights = one_row_each(persons.frequencies[in_order])
    n_occasions, rows = len(history.occasions), in_order[rows]
    log = log[(rows[:, None] * n_occasions + np.arange(n_occasions)).ravel()]
    check_limit(len(log.items), MAX_ANSWERS, "answers in a model of growth", "Pass a sample.")
    answers = SequentialScoring(n_steps[items]).step_answers(log.persons, log.items, log.scores)
    model = order.of_q(step_q), order, [item_models[step] for step in order.items]
    return draw_growth(answers, weights, groups[rows], n_occasions, *model, generator)


@dataclass(frozen=True, eq=False, kw_only=True)
class GrowthPosterior(BankPosterior):
    """Each row of the data is one person on one occasion, diagnosed from all their occasions.

    Rows whose occasion is unknown are diagnosed as in a bank, whose population is the mean of the
    occasions'.

    Attributes
    ----------
    transition_rates : array of shape (n_draws, n_occasions, 2, n_attributes, n_abilities)
        The probability of mastery, given the state on the occasion before.
    occasions : Index
    """

    transition_rates: Floats
    occasions: pd.Index

    kind = "a model of growth"

    @classmethod
    def of(cls, draws: ParameterDraws, occasions: pd.Index, **fields: Any) -> Self:
        """From draws whose rates are those of the transitions."""
        mastery, total = np.zeros((2, *draws.rates[:, 0, 0].shape), draws.rates.dtype)
        for learning, keeping in draws.rates.transpose(1, 2, 0, 3, 4):
            mastery = (1 - mastery) * learning + mastery * keeping
            total += mastery
        pooled = replace(draws, rates=total / len(occasions))
        fields |= {"draws": pooled, "is_higher_order": False}
        return cls(transition_rates=draws.rates, occasions=occasions, **fields)

    def match(
        self,
        X: Any,
        sample_weight: Any = None,
        administered: Table | None = None,
        groups: Any = None,
        clusters: Any = None,
    ) -> ResponseData:
        """Several tables are stacked, and what goes with them then has a value for each person."""
        if not holds_occasions(X):
            return super().match(X, sample_weight, administered, groups, clusters)
        data = stack_occasions(X, self.q, self.most_points, self.occasions)
        if isinstance(X, ResponseData):
            return super().match(data, sample_weight, administered, groups, clusters)
        data = with_persons_values(data, sample_weight, self.weight_kind, groups, clusters)
        return super().match(data)

    def transitions(self, data: ResponseData, history: History) -> Floats:
        """By person, occasion, state before, attribute and state; NaN without any answer."""
        rates = self.transition_rates
        posterior = history_posterior(self._histories(data, history), self.draws.success, rates)
        posterior[~history.persons.answered] = np.nan
        return posterior[:, :, :, np.argsort(self.draws.attributes)]

    def mastery(self, data: ResponseData) -> Floats:
        if data.occasions is None:
            return super().mastery(data)
        history = History.of(data)
        mastery = self.transitions(data, history)[..., 1].sum(axis=2)
        return mastery.reshape(-1, mastery.shape[2])[history.cells]

    def predicted_shares(self, data: ResponseData) -> Floats:
        """With occasions, a person's attributes are taken as independent."""
        if data.occasions is None:
            return super().predicted_shares(data)
        return self._expected_shares(np.ones((len(data), 1)), self.mastery(data)[..., None])

    def plausible_values(
        self, data: ResponseData, n_draws: int, generator: np.random.Generator
    ) -> Iterator[PlausibleValues]:
        if data.occasions is None:
            yield from super().plausible_values(data, n_draws, generator)
            return
        history = History.of(data)
        persons, back = self._histories(data, history), np.argsort(self.draws.attributes)
        for turn, draw in enumerate(generator.integers(len(self.draws), size=n_draws)):
            success = self.draws.success[draw].astype(float)
            rates = self.transition_rates[draw].astype(float)
            draw_histories(
                persons, success, rates, LATER_SWEEPS if turn else FIRST_SWEEPS, generator
            )
            mastered = persons.mastered[history.cells][:, back].astype(np.int8)
            yield PlausibleValues(mastered, mastered, partial(self._passing, success, mastered))

    def alternatives(self, data: ResponseData, n_draws: int) -> Sequence[Posterior]:
        return [
            replace(self, draws=self.draws.take([at]), transition_rates=self.transition_rates[[at]])
            for at in spread_evenly(len(self.draws), n_draws)
        ]

    def _histories(self, data: ResponseData, history: History) -> Persons:
        log = history.table(AnswerLog.of(data.scores), np.arange(len(data)))
        return link_answers(*self._answers(log), len(log), self._entries)
