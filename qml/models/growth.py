"""Growth in mastery between occasions: a latent transition model with G-DINA items."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from qml.arguments import make_generator, require_choice, require_share
from qml.arrays import Booleans, Floats, Integers, Table
from qml.data.limits import MAX_SCORE, check_limit
from qml.data.names import listing, shown
from qml.data.occasions import (
    History,
    by_occasion,
    label_tables,
    stack_occasions,
    with_persons_values,
)
from qml.data.own_sample import OwnSample
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, name_items
from qml.data.scales import Scale
from qml.data.weights import WEIGHT_KINDS
from qml.errors import InputError
from qml.estimator import Estimator
from qml.models.bank import check_bank
from qml.models.fitting import all_or_nothing, check_sample, warn
from qml.models.growth_posterior import GrowthPosterior, sample_growth
from qml.models.growth_rates import GrowthRates, survey_scatters
from qml.models.options import read_item_models
from qml.models.partial_credit import has_partial_credit, read_steps, split_max_score
from qml.models.q_layouts import as_layout, step_numbers, within_items

MAX_GROUP_RATES = 4000


class GrowthGDINA(Estimator):
    """Mastery on two or more occasions, with items that keep their parameters throughout.

    From one occasion to the next, a person may learn or forget each attribute::

        logit P(α_tk = 1 | α_(t-1)k = s, θ) = level_tks + slope_tks θ

    where θ is a general ability. The estimates are posterior means under the priors of
    ``GDINA(diagnosis="posterior")``, so that one class is enough.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        Of all items that are given on any occasion.
    item_model : str, list of str, or mapping from item to str
    random_state : int or None
    max_score, weight_kind
        All as for `GDINA`.

    Attributes
    ----------
    mastery_rates_ : DataFrame (occasion × attribute)
        Among all persons, with those who missed the occasion.
    learning_rates_, forgetting_rates_ : DataFrame (later occasion × attribute)
        The share of those without an attribute on the occasion before who have it now, and the
        share of those with it who have lost it.
    item_parameters_ : DataFrame
        The guess, slip and discrimination of each item or, with partial credit, each step.
    occasions_ : Index
    n_persons_ : float
        Each counts once, on however many occasions they were tested.
    converged_ : bool
        Whether the chains agree on the mastery rates.

    See Also
    --------
    mastery_differences : For occasions on which different persons were tested.

    Examples
    --------
    >>> q = qml.simulate(n_attributes=3, n_items=18).q_matrix
    >>> before, after = qml.simulate_growth(q, n_persons=35).responses
    >>> growth = qml.GrowthGDINA(q).fit([before, after])
    >>> (growth.mastery_rates_.diff().loc[2] > 0).tolist()
    [True, True, True]
    """

    scale_: Scale | None = None
    step_q_: Integers | None = None
    cleaner_: Any = None
    retagged_: Booleans | None = None
    _own_sample: OwnSample | None = None

    def __init__(
        self,
        q: Table,
        item_model: str | Sequence[str] | Mapping[Any, str] = "gdina",
        random_state: int | None = 0,
        max_score: Any = None,
        weight_kind: str = "sampling",
    ) -> None:
        self.q = q
        self.item_model = item_model
        self.random_state = random_state
        self.max_score = max_score
        self.weight_kind = weight_kind

    @all_or_nothing
    def fit(
        self,
        X: Any,
        y: None = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        clusters: Any = None,
    ) -> Self:
        """Estimate the model.

        Parameters
        ----------
        X : list of tables (person × item), or mapping from occasion to table
            In order of time. Persons are matched by the index, and may miss an occasion. A table
            may hold only some of the items. Arrays are matched row by row.
        y : None
            Ignored.
        sample_weight, groups, clusters : Series by person, or the name of a column, optional
            An array goes by the order in which persons first appear. Each group, such as an arm of
            a trial, grows in its own way. Clusters, such as classes, widen the intervals.

        Returns
        -------
        self
        """
        require_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        data = self._read(X, sample_weight, groups, clusters)
        history = History.of(data)
        _check_design(data, history, self.q_)
        self.occasions_, self.n_persons_ = history.occasions, history.persons.size
        self.cleaner_, self.retagged_, self._own_sample = data.cleaner, None, OwnSample.of(data)
        n_steps = self.scale_.n_steps if self.scale_ else np.ones(len(self.q_.items), int)
        models = np.repeat(read_item_models(self.item_model, self.q_), n_steps).tolist()
        model = self.q_, self._rows(), n_steps, models, make_generator(self.random_state)
        self._draws, self._counts, self.converged_ = sample_growth(data, history, *model)
        self._groups = None if data.groups is None else data.groups.categories
        self._survey: tuple[Floats, ...] = ()
        if history.is_survey:
            mastery = self.fitted_.transitions(data, history)[..., 1].sum(axis=2)
            self._survey = survey_scatters(mastery, history.persons)
        if not self.converged_:
            warn(
                "The chains disagree on the mastery rates, which these answers do not settle. "
                "Trust the intervals of summary(), and not the estimates.",
                ConvergenceWarning,
            )
        return self

    @property
    def fitted_(self) -> GrowthPosterior:
        """The posterior that every result of this model is read from."""
        check_is_fitted(self)
        return GrowthPosterior.of(
            self._draws,
            self.occasions_,
            q=self.q_,
            step_q=self._rows(),
            n_persons=self.n_persons_,
            scale=self.scale_,
            kept=None if self.cleaner_ is None else self.cleaner_.kept_items_,
            weight_kind=self.weight_kind,
            own_sample=self._own_sample,
            retagged=self.retagged_,
        )

    def predict_proba(self, X: Any) -> Any:
        """The probability of mastery on each occasion, given a person's answers on all of them.

        A mapping may hold only some of the occasions. One table by itself is diagnosed as of an
        unknown occasion. Groups bear on nobody's own diagnosis.

        Returns
        -------
        list of tables (person × attribute), or a dict if X is a mapping
            Each has the rows of that occasion's table; NaN for a person with no answers at all.
        """
        fitted = self.fitted_
        data = fitted.match(X)
        return by_occasion(X, data, fitted.mastery(data), self.q_.attributes)

    def transform(self, X: Any) -> Any:
        """The same as `predict_proba`."""
        return self.predict_proba(X)

    def predict_responses(self, X: Any) -> Any:
        """As `GDINA.predict_responses`, with a table (person × item) for each occasion."""
        fitted = self.fitted_
        data = fitted.match(X)
        return by_occasion(X, data, fitted.predicted_shares(data), self.q_.items)

    def predict_change(self, X: Any) -> pd.DataFrame:
        """Who gained what.

        Returns
        -------
        DataFrame with a row for each person, later occasion and attribute
            ``person``, ``occasion``, ``attribute``; the probabilities of mastery ``before`` and
            ``after``; those that it was ``gained`` and ``lost`` since the occasion before; and
            whether the person was ``tested_both`` times.
        """
        fitted = self.fitted_
        if (data := fitted.match(X)).occasions is None:
            raise InputError("A change needs a table for each occasion, such as [before, after].")
        history = History.of(data)
        later, tested = fitted.transitions(data, history)[:, 1:], history.tested
        levels = history.persons.index, self.occasions_[1:], self.q_.attributes
        index = pd.MultiIndex.from_product(levels)
        return index.to_frame(index=False, name=["person", "occasion", "attribute"]).assign(
            before=later[:, :, 1].sum(axis=3).ravel(),
            after=later[..., 1].sum(axis=2).ravel(),
            gained=later[:, :, 0, :, 1].ravel(),
            lost=later[:, :, 1, :, 0].ravel(),
            tested_both=(tested[:, 1:] & tested[:, :-1]).repeat(len(self.q_.attributes)),
        )

    def summary(self, level: float = 0.95, *, by_group: bool = False) -> pd.DataFrame:
        """Every rate with its credible interval, for a population of which these are a sample.

        Returns
        -------
        DataFrame
            If `by_group`, the ``group``. Then ``quantity`` ("mastery"; and "growth", "learning" and
            "forgetting" since the occasion before), ``occasion``, ``attribute``, ``estimate``,
            ``standard_error``, ``lower`` and ``upper``.
        """
        require_share("level", level)
        return self._growth.summary(self.occasions_, self.q_.attributes, level, by_group)

    def differences(
        self, level: float = 0.95, *, reference: Any = None, quantity: str = "growth"
    ) -> pd.DataFrame:
        """Whether one group grew more than another, after a fit with groups.

        Parameters
        ----------
        level : float
        reference : a group's label, optional
            The group that all others are compared with. By default every pair is compared.
        quantity : {"growth", "mastery", "learning", "forgetting"}
            What is compared, as in `summary`.

        Returns
        -------
        DataFrame with a row for each pair of groups, later occasion and attribute
            ``group``, ``reference``, ``occasion``, ``attribute``; the ``difference``, which is the
            group's growth since the occasion before less the reference's; ``standard_error``,
            ``lower``, ``upper``, ``p_value``, and Holm's ``p_adjusted`` over all rows.
        """
        require_share("level", level)
        require_choice("quantity", quantity, self._growth.estimates())
        labels = self.occasions_, self.q_.attributes
        return self._growth.differences(*labels, level, reference, quantity)

    @property
    def mastery_rates_(self) -> pd.DataFrame:
        return self._rates("mastery")

    @property
    def learning_rates_(self) -> pd.DataFrame:
        return self._rates("learning")

    @property
    def forgetting_rates_(self) -> pd.DataFrame:
        return self._rates("forgetting")

    @property
    def item_parameters_(self) -> pd.DataFrame:
        table, items = self.fitted_.guesses_and_slips(), self.q_.items
        if self.scale_ is not None:
            n_steps = self.scale_.n_steps
            items = within_items(items, n_steps, step_numbers(n_steps), "step")
        return table[["guess", "slip", "discrimination"]].set_axis(items)

    @property
    def _growth(self) -> GrowthRates:
        check_is_fitted(self)
        return GrowthRates(self._counts, self._groups, *self._survey)

    def _rates(self, quantity: str) -> pd.DataFrame:
        values = self._growth.estimates()[quantity]
        return pd.DataFrame(values, self.occasions_[-len(values) :], self.q_.attributes)

    def _rows(self) -> Integers:
        """The q-vector of each step."""
        return self.q_.entries if self.step_q_ is None else self.step_q_

    def _read(self, X: Any, sample_weight: Any, groups: Any, clusters: Any) -> ResponseData:
        """A row for each person and occasion, with the person's weight, group and cluster."""
        is_stacked = isinstance(X, ResponseData) and X.occasions is not None
        first = X if is_stacked else next(iter(label_tables(X).values()))
        by_item = as_layout(split_max_score(self.q, self.max_score)[0]).by_item
        self.q_: QMatrix = name_items(validate_q_matrix(by_item), first)
        is_scored = has_partial_credit(self.q, self.max_score)
        data = stack_occasions(X, self.q_, MAX_SCORE if is_scored else 1)
        data = with_persons_values(data, sample_weight, self.weight_kind, groups, clusters)
        self.scale_ = self.step_q_ = None
        if is_scored:
            _, data, self.scale_, self.step_q_ = read_steps(data, self.q, self.max_score)
        return data


def _check_design(data: ResponseData, history: History, q: QMatrix) -> None:
    """Refuse what would leave a rate to the priors alone."""
    check_bank(q, data)
    for code, label in enumerate(history.occasions):
        own = data.take((data.occasions.codes == code) & (data.frequencies > 0))
        answered = ~own.unanswered_items if len(own) else np.zeros(len(q.items), bool)
        if len(unmeasured := q.attributes[~q.entries[answered].any(axis=0)]):
            raise InputError(
                f"On occasion {shown(label)}, nobody answered any item of attribute "
                f"{listing(unmeasured)}. Leave out the occasion, or the attribute and its items."
            )
    tested = history.tested[history.persons.frequencies > 0]
    if len(apart := history.occasions[1:][~(tested[:, 1:] & tested[:, :-1]).any(axis=0)]):
        raise InputError(
            f"Nobody on occasion {listing(apart)} has the ID of a person on the occasion before. "
            "Check the tables' indexes. For different persons, use qml.mastery_differences."
        )
    size = len(history.persons.group_rows()) * len(history.occasions) * len(q.attributes)
    check_limit(size, MAX_GROUP_RATES, "rates (groups × occasions × attributes)", "Merge groups.")
    check_sample(data, q)
