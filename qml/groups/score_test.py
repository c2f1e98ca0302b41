"""The score test of DIF, which needs no refit and only plausible values of the model.

Two ways are tested in which an item may differ in a group: its steps' log-odds are all shifted, or
they are shifted more for able persons than for others. By Fisher's identity, a person's *score* for
either is the posterior mean of a residual. A group's own mastery moves the residuals too, and the
score for that is the posterior mean of the skills. So an item has DIF if its residuals tell the
groups apart once those means are held constant. This is Neyman's C(α) test, with a variance that
allows for weights and clusters.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from qml.arrays import Booleans, Floats, Integers
from qml.data.response_data import ResponseData
from qml.groups.item_tests import ItemTests, area_between
from qml.groups.survey import SamplingDesign
from qml.models.posterior import Posterior
from qml.parallel import progress

# The draws' noise is then under a hundredth of a score's variance. A row that stands for many
# persons needs as many times more.
_DRAWS_A_PERSON, _MOST_DRAWS = 40, 4000
_POPULATION = 2000
# The share of a group may be a cubic in the sum of the skills.
_N_POWERS = 4
# A group's residuals on an item are compared if so many of its persons answered it.
_FEWEST_ANSWERS = 2
# An item's DIF can pass for mastery only if its answers move the posterior: if doubt about a
# person's mastery makes up this share of their variance. Allowing for any other item costs power.
_LEAST_INFLUENCE = 0.01
_TOLERANCE = 1e-9


class _Answers(NamedTuple):
    """Posterior means for those who answered one item."""

    persons: Integers
    residuals: Floats
    """The scores for the two kinds of DIF (person, 2)."""
    expected: Floats
    """The probability of passing the first step."""
    doubt: Floats
    """The posterior variance of that probability."""

    @property
    def is_influential(self) -> bool:
        variance = self.expected @ (1 - self.expected)
        return bool(self.doubt.sum() > _LEAST_INFLUENCE * variance)


class ScoreTests:
    """The tests of each item, for the groups of `data`."""

    def __init__(self, posterior: Posterior, data: ResponseData) -> None:
        members, order = data.group_rows(), data.own_order()
        units, scales = np.zeros(len(data), int), np.zeros(len(data))
        design = SamplingDesign(data)
        for rows in members:
            units[rows], scales[rows] = design.units(rows)
        # The draws then fall on the same persons however a file lists them.
        order = order[np.argsort(data.groups.codes[order], kind="stable")]
        data, self._units, self._scales = data.take(order), units[order], scales[order]
        self._posterior, self._weights = posterior, data.frequencies
        self._groups = np.eye(len(members))[data.groups.codes]
        self._counts = np.ones(len(data)) if data.has_sampling_weights else data.frequencies
        generator = np.random.default_rng(0)
        self._population = posterior.population(_POPULATION, generator)
        self._first_steps = np.append(0, posterior.n_steps.cumsum())
        self._ease = np.concatenate([self._passing(item).mean(axis=1) for item in self._items])
        self._skills, self._powers, self._answers = self._posterior_means(data, generator)

    def __call__(self, free: Booleans) -> ItemTests:
        """With the DIF of the `free` items allowed for, so that it does not pass for mastery."""
        # Among few anchors, an item's own residual would be most of the surplus.
        has_surplus = free.mean() <= 0.5
        ability = np.column_stack([self._powers, self._surplus(~free & has_surplus)])
        propensities, slopes = self._propensities(ability, np.flatnonzero(free).tolist())
        found = ItemTests.empty(len(free), self._groups.shape[1])
        for item, answers in enumerate(self._answers):
            persons = answers.persons
            groups = self._counts[persons] @ self._groups[persons] >= _FEWEST_ANSWERS
            if groups.sum() < 2:
                continue
            own_ability, propensity = ability[persons], propensities[persons]
            if free[item]:  # an item is an anchor in its own test
                own_ability[:, -1] += has_surplus * answers.residuals[:, 0]
                propensity -= answers.residuals @ slopes[item]
            skills = self._skills[persons][:, self._posterior.q.entries[item] == 1]
            held = np.column_stack([own_ability, skills, answers.expected, propensity])
            statistic, df, shifts = self._test(answers, held, groups)
            if df:
                found.statistics[item], found.df[item] = statistic, df
                found.effects[item], found.success[item, groups] = self._area(item, shifts)
        return found

    def _posterior_means(
        self, data: ResponseData, generator: np.random.Generator
    ) -> tuple[Floats, Floats, list[_Answers]]:
        """Of each person's skills, of the powers of their sum, and of each item's residuals."""
        posterior, totals = self._posterior, self._population.skills.sum(axis=1)
        persons, steps, passed = posterior.step_answers(data)
        n_draws = round(_DRAWS_A_PERSON * self._counts @ self._counts / self._counts.sum())
        n_draws = min(max(n_draws, _DRAWS_A_PERSON), _MOST_DRAWS)
        skills = np.zeros((len(data), len(posterior.q.attributes)))
        powers = np.zeros((len(data), _N_POWERS))
        expected, squares = np.zeros((2, len(steps)))
        draws = posterior.plausible_values(data, n_draws, generator)
        for values in progress(draws, "Plausible values", n_draws):
            passing = values.passing(persons, steps)
            expected += passing
            squares += passing**2
            skills += values.skills
            ability = (values.skills.sum(axis=1) - totals.mean()) / (totals.std() or 1)
            powers += np.vander(ability, _N_POWERS)
        expected, squares = expected / n_draws, squares / n_draws
        uniform = passed - expected
        crossing = passed * expected - squares - uniform * self._ease[steps]

        # An answer's steps stand together, and their residuals add up.
        items = posterior.steps.step_items[steps]
        firsts = np.flatnonzero(steps == self._first_steps[items])
        residuals = np.add.reduceat(np.column_stack([uniform, crossing]), firsts)
        ends = np.bincount(items[firsts], minlength=len(self._items)).cumsum()
        by_item = np.split(np.argsort(items[firsts], kind="stable"), ends[:-1])
        columns = persons[firsts], residuals, expected[firsts], (squares - expected**2)[firsts]
        answers = [_Answers(*(column[own] for column in columns)) for own in by_item]
        return skills / n_draws, powers / n_draws, answers

    def _surplus(self, anchors: Booleans) -> Floats:
        """The sum of each person's residuals, which shows any ability that the model leaves out."""
        surplus = np.zeros(len(self._weights))
        for answers in compress(self._answers, anchors):
            surplus[answers.persons] += answers.residuals[:, 0]
        return surplus

    def _propensities(self, ability: Floats, free: list[int]) -> tuple[Floats, dict[int, Floats]]:
        """Each person's group, as their mastery and the `free` items predict it.

        That sums up in a few columns what would otherwise be held constant in each item's test.
        Also returns how much more a free item's residuals count in it than an anchor's would.
        """
        mastery = np.column_stack([self._skills, ability])
        influential = [item for item in free if self._answers[item].is_influential]
        blocks = [sparse.csc_array(mastery)]
        for item in influential:
            persons, residuals, *_ = self._answers[item]
            cells = residuals.ravel("F"), np.tile(persons, 2), np.arange(3) * len(persons)
            blocks.append(sparse.csc_array(cells, (len(mastery), 2)))
        design = sparse.hstack(blocks, "csc")
        weighted = design.T.multiply(self._weights)
        inverse = np.linalg.pinv((weighted @ design).toarray(), _TOLERANCE, hermitian=True)
        slopes = inverse @ (weighted @ self._groups)
        size, n_groups = mastery.shape[1], slopes.shape[1]
        own = dict(zip(influential, slopes[size:].reshape(-1, 2, n_groups), strict=True))
        as_anchor = np.outer([1, 0], slopes[size - 1])
        return design @ slopes, {item: own.get(item, 0) - as_anchor for item in free}

    def _test(self, answers: _Answers, held: Floats, groups: Booleans) -> tuple[float, int, Floats]:
        """The statistic, its degrees of freedom, and the two shifts in each of the `groups`."""
        persons = answers.persons
        weights, members = self._weights[persons], self._groups[persons][:, groups]
        columns, weighted = np.hstack([answers.residuals, members]), held.T * weights
        inverse, rank = linalg.pinvh(weighted @ held, rtol=_TOLERANCE, return_rank=True)
        columns = columns - held @ (inverse @ (weighted @ columns))
        residuals, contrasts = columns[:, :2], columns[:, 3:]
        terms = (contrasts[:, :, None] * residuals[:, None]).reshape(len(persons), -1)
        score, units = weights @ terms, np.unique(self._units[persons], return_inverse=True)[1]
        totals = sparse.coo_array((self._scales[persons], (units, np.arange(len(units))))) @ terms
        variances, axes = np.linalg.eigh(totals.T @ totals)
        known = variances > _TOLERANCE * max(variances[-1], 1)
        statistic = float(((score @ axes[:, known]) ** 2 / variances[known]).sum())
        statistic *= 1 - rank / self._counts[persons].sum()  # residuals vary less than errors do

        # One step of Newton's method from no DIF, with the shifts centred on the whole.
        by_kind = np.linalg.pinv(residuals.T * weights @ residuals / weights.sum(), 1e-6)
        by_group = np.linalg.pinv(contrasts.T * weights @ contrasts)
        shifts = np.vstack([np.zeros(2), by_group @ score.reshape(-1, 2) @ by_kind])
        return statistic, int(known.sum()), shifts - weights @ members @ shifts / weights.sum()

    def _area(self, item: int, shifts: Floats) -> tuple[float, Floats]:
        """`area_between` the groups, whose log-odds have these `shifts` (group, 2)."""
        passing = self._passing(item)[:, None]
        log_odds = shifts[:, :1] + shifts[:, 1:] * (passing - passing.mean(axis=2, keepdims=True))
        # The residuals are linear in the probabilities, and so is the step that they give.
        shifted = (passing + passing * (1 - passing) * log_odds).clip(0, 1)
        shares = np.full(_POPULATION, 1 / _POPULATION)
        return area_between(shifted, self._posterior.shares_of_points[item], shares)

    def _passing(self, item: int) -> Floats:
        """By step of the item, and person of the population."""
        steps = np.arange(*self._first_steps[item : item + 2])
        return self._population.passing(np.arange(_POPULATION), steps[:, None])

    @property
    def _items(self) -> range:
        return range(len(self._posterior.q.items))
