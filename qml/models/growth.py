"""Growth in mastery between occasions: a latent transition model with G-DINA items."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from qml.arguments import make_generator, require_share
from qml.arrays import MISSING, Floats, Integers, Table
from qml.data.limits import check_limit
from qml.data.names import listing
from qml.data.occasions import Occasions, label_tables, match_occasions
from qml.data.person_values import by_person, read_weights
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.response_data import ResponseData, name_items
from qml.engine.chains.convergence import r_hat
from qml.engine.chains.growth import GrowthChain, history_posterior
from qml.engine.chains.persons import cell_edges
from qml.engine.chains.sampler import run_chain
from qml.engine.order import order_items
from qml.engine.patterns import NO_ANSWER, binary_codes
from qml.engine.sampling import MAX_REDUCED_CLASSES
from qml.errors import InputError
from qml.models.fitting import all_or_nothing, check_sample, warn
from qml.models.options import read_item_models

MAX_ANSWERS = 5_000_000

_N_CHAINS, _DRAWS_A_CHAIN, _BURN_IN, _KEPT_DRAWS = 4, 250, 200, 200
# Draws lie further apart while the chains disagree, or for as long as that costs next to nothing.
_MOST_THINNING, _FREE_VISITS, _MOST_VISITS, _HIGHEST_R_HAT = 16, 1e4, 1e6, 1.1


class GrowthGDINA(BaseEstimator):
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
        As for `GDINA`.
    random_state : int or None

    Attributes
    ----------
    mastery_rates_ : DataFrame (occasion × attribute)
        Among all persons, with those who missed the occasion.
    learning_rates_, forgetting_rates_ : DataFrame (later occasion × attribute)
        The share of those without an attribute on the occasion before who have it now, and the
        share of those with it who have lost it.
    item_parameters_ : DataFrame
        Each item's guess, slip and discrimination.
    occasions_ : Index
    n_persons_ : float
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

    def __init__(
        self,
        q: Table,
        item_model: str | Sequence[str] | Mapping[Any, str] = "gdina",
        random_state: int | None = 0,
    ) -> None:
        self.q = q
        self.item_model = item_model
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Estimate the model.

        Parameters
        ----------
        X : list of tables (person × item), or mapping from occasion to table
            In order of time. Persons are matched by the index, and may miss an occasion. A table
            may hold only some of the items. Arrays are matched row by row.
        y : None
            Ignored.
        sample_weight : Series by person, or array in the order in which persons first appear
            As for `GDINA.fit`.

        Returns
        -------
        self
        """
        tables = label_tables(X)
        self.q_: QMatrix = name_items(validate_q_matrix(self.q), next(iter(tables.values())))
        models, occasions = read_item_models(self.item_model, self.q_), match_occasions(X, self.q_)
        check_limit(cell_edges(self.q_.entries)[-1], MAX_REDUCED_CLASSES, "reduced classes")
        scores, weights = occasions.scores(), np.ones(len(occasions.persons))
        if sample_weight is not None:
            given = by_person("sample_weight", sample_weight, occasions.persons, None)
            weights = read_weights(given)
        weights = weights * (scores != MISSING).any(axis=(1, 2))
        _check_design(scores[weights > 0], occasions.labels, self.q_)
        self.occasions_, self.n_persons_ = occasions.labels, float(weights.sum())
        self._order = order_items(scores.reshape(-1, len(models)), None, self.q_.items.to_numpy())
        codes, weights = _one_row_each(binary_codes(scores[..., self._order]), weights)
        given_items = self.q_.entries[self._order], [models[item] for item in self._order]
        generators = make_generator(self.random_state).spawn(_N_CHAINS)
        self._sample([GrowthChain(codes, weights, *given_items, one) for one in generators])
        return self

    def predict_proba(self, X: Any) -> Any:
        """The probability of mastery on each occasion, given a person's answers on all of them.

        Returns
        -------
        list of tables (person × attribute), or a dict if X is a mapping
            Each has the rows of that occasion's table; NaN for a person with no answers at all.
        """
        occasions, posterior = self._posterior(X)
        mastery = posterior[..., 1].sum(axis=2)
        tables = [
            table.label(mastery[rows, occasion], self.q_.attributes)
            for occasion, (table, rows) in enumerate(
                zip(occasions.tables, occasions.rows, strict=True)
            )
        ]
        return dict(zip(X, tables, strict=True)) if isinstance(X, Mapping) else tables

    def predict_change(self, X: Any) -> pd.DataFrame:
        """Who gained what.

        Returns
        -------
        DataFrame with a row for each person, later occasion and attribute
            ``person``, ``occasion``, ``attribute``; the probabilities of mastery ``before`` and
            ``after``; those that it was ``gained`` and ``lost`` since the occasion before; and
            whether the person was ``tested_both`` times.
        """
        occasions, posterior = self._posterior(X)
        levels = occasions.persons, self.occasions_[1:], self.q_.attributes
        later, present = posterior[:, 1:], (occasions.scores() != MISSING).any(axis=2)
        index = pd.MultiIndex.from_product(levels)
        return index.to_frame(index=False, name=["person", "occasion", "attribute"]).assign(
            before=later[:, :, 1].sum(axis=3).ravel(),
            after=later[..., 1].sum(axis=2).ravel(),
            gained=later[:, :, 0, :, 1].ravel(),
            lost=later[:, :, 1, :, 0].ravel(),
            tested_both=(present[:, 1:] & present[:, :-1]).repeat(len(self.q_.attributes)),
        )

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Every rate with its credible interval, for a population of which these are a sample.

        Returns
        -------
        DataFrame
            ``quantity`` ("mastery"; and "growth", "learning" and "forgetting" since the occasion
            before), ``occasion``, ``attribute``, ``estimate``, ``standard_error``, ``lower`` and
            ``upper``.
        """
        require_share("level", level)
        draws, tables = _quantities(_population_counts(self._counts)), []
        for name, estimates in self._estimates().items():
            bounds = np.quantile(draws[name], [(1 - level) / 2, (1 + level) / 2], axis=0)
            index = pd.MultiIndex.from_product([[name], estimates.index, estimates.columns])
            table = index.to_frame(index=False, name=["quantity", "occasion", "attribute"])
            table["estimate"] = values = estimates.to_numpy().ravel()
            table["standard_error"] = draws[name].std(axis=0).ravel()
            table["lower"] = np.minimum(bounds[0].ravel(), values)
            table["upper"] = np.maximum(bounds[1].ravel(), values)
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    @property
    def mastery_rates_(self) -> pd.DataFrame:
        return self._estimates()["mastery"]

    @property
    def learning_rates_(self) -> pd.DataFrame:
        return self._estimates()["learning"]

    @property
    def forgetting_rates_(self) -> pd.DataFrame:
        return self._estimates()["forgetting"]

    @property
    def item_parameters_(self) -> pd.DataFrame:
        check_is_fitted(self)
        edges, places = cell_edges(self.q_.entries[self._order]), np.argsort(self._order)
        guess, top = self._success.mean(axis=0, dtype=float)[
            [edges[places], edges[places + 1] - 1],
        ]
        columns = {"guess": guess, "slip": 1 - top, "discrimination": top - guess}
        return pd.DataFrame(columns, self.q_.items)

    def _estimates(self) -> dict[str, pd.DataFrame]:
        check_is_fitted(self)
        return {
            name: pd.DataFrame(values, self.occasions_[-len(values) :], self.q_.attributes)
            for name, values in _quantities(self._counts.mean(axis=0, dtype=float)).items()
        }

    def _sample(self, chains: list[GrowthChain]) -> None:
        visits = len(chains[0].persons.link_answers)
        thinning, burn_in = int(np.clip(_FREE_VISITS / visits, 1, 4)), _BURN_IN
        while True:
            draws = [run_chain(chain, _DRAWS_A_CHAIN, burn_in, thinning) for chain in chains]
            success, rates, self._counts = chains[0].split(np.concatenate(draws))
            mastery = _quantities(_population_counts(self._counts))["mastery"]
            by_chain = mastery.reshape(_N_CHAINS, _DRAWS_A_CHAIN, -1).transpose(2, 0, 1)
            self.converged_ = max(map(r_hat, by_chain)) <= _HIGHEST_R_HAT
            thinning, burn_in = 2 * thinning, 0
            if self.converged_ or thinning > min(_MOST_THINNING, _MOST_VISITS / visits):
                break
        kept = slice(None, None, len(success) // _KEPT_DRAWS)
        self._success, self._rates = success[kept].copy(), rates[kept].copy()
        self._counts = self._counts.copy()
        if not self.converged_:
            warn(
                "The chains disagree on the mastery rates, which these answers do not settle. "
                "Trust the intervals of summary(), and not the estimates.",
                ConvergenceWarning,
            )

    def _posterior(self, X: Any) -> tuple[Occasions, Floats]:
        """By person, occasion, state before, attribute and state."""
        check_is_fitted(self)
        occasions = match_occasions(X, self.q_)
        is_renamed = isinstance(X, Mapping) and not occasions.labels.equals(self.occasions_)
        if is_renamed or len(occasions.labels) != len(self.occasions_):
            raise InputError(
                f"The model has the occasions {listing(self.occasions_)}, in this order; "
                f"received {listing(occasions.labels)}."
            )
        scores, q = occasions.scores(), self.q_.entries[self._order]
        codes = binary_codes(scores[..., self._order])
        posterior = history_posterior(codes, q, self._success, self._rates)
        posterior[(scores == MISSING).all(axis=(1, 2))] = np.nan
        return occasions, posterior


def _quantities(counts: Floats) -> dict[str, Floats]:
    """Rates (..., occasion, attribute) from persons (..., occasion, before, attribute, state)."""
    mastery = counts[..., 1].sum(axis=-2) / counts.sum(axis=(-3, -1))
    moves = (counts[..., 1] / counts.sum(axis=-1).clip(1e-12))[..., 1:, :, :]
    return {
        "mastery": mastery,
        "growth": np.diff(mastery, axis=-2),
        "learning": moves[..., 0, :],
        "forgetting": 1 - moves[..., 1, :],
    }


def _population_counts(counts: Floats) -> Floats:
    """Draws of the population's shares, given draws of the sample's counts (Dirichlet)."""
    generator = np.random.Generator(np.random.PCG64(0))
    shares = np.zeros(counts.shape)
    shares[:, 1:] = generator.gamma(counts[:, 1:] + 0.5)
    shares[:, 1:] /= shares[:, 1:].sum(axis=(2, 4), keepdims=True)
    # An occasion's transitions start from the states that the one before ended in.
    shares[:, 0, 0] = shares[:, 1].sum(axis=3).transpose(0, 2, 1)
    for occasion in range(2, counts.shape[1]):
        ended = shares[:, occasion - 1].sum(axis=1).transpose(0, 2, 1)
        shares[:, occasion] *= (ended / shares[:, occasion].sum(axis=3))[..., None]
    return shares


def _one_row_each(codes: Integers, weights: Floats) -> tuple[Integers, Floats]:
    """In an order of their own, and with a row for each person that a whole weight counts."""
    copies = (weights > 0).astype(int) if (weights % 1).any() else weights.astype(int)
    answers = (codes != NO_ANSWER).sum(axis=(1, 2))
    check_limit(
        int(copies @ answers), MAX_ANSWERS, "answers in a model of growth", "Pass a sample."
    )
    order = np.lexsort([weights, *codes.reshape(len(codes), -1).T])
    rows = order.repeat(copies[order])
    return codes[rows], weights[rows] / copies[rows]


def _check_design(scores: Integers, labels: pd.Index, q: QMatrix) -> None:
    """Refuse what would leave a rate to the priors alone."""
    observed = scores != MISSING
    for label, answered in zip(labels, observed.any(axis=0), strict=True):
        if len(unmeasured := q.attributes[~q.entries[answered].any(axis=0)]):
            raise InputError(
                f"On occasion {listing([label])}, nobody answered any item of attribute "
                f"{listing(unmeasured)}. Leave out the occasion, or the attribute and its items."
            )
    present = observed.any(axis=2)
    if len(apart := labels[1:][~(present[:, 1:] & present[:, :-1]).any(axis=0)]):
        raise InputError(
            f"Nobody on occasion {listing(apart)} has the ID of a person on the occasion before. "
            "Check the tables' indexes. For different persons, use qml.mastery_differences."
        )
    stacked = scores.reshape(-1, len(q.items))
    check_sample(ResponseData(stacked, None, np.arange(len(q.items)), q.items), q)
