"""Rates of mastery, growth, learning and forgetting, and their intervals, from draws of counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from qml.arrays import Floats
from qml.data.groups import compared_pairs
from qml.data.response_data import ResponseData
from qml.errors import InputError
from qml.models.intervals import holm


@dataclass(frozen=True, eq=False)
class GrowthRates:
    """What a model of growth knows of its population.

    The chains take persons as independent, and weights as numbers of persons. For a survey, each
    interval is therefore widened by its *design effect*: how much more the persons' own estimates
    of that quantity vary under the true design than under the assumed one (Kish, 1965).

    Attributes
    ----------
    counts : array of shape (n_draws, n_groups, n_occasions, 2, n_attributes, 2)
        Persons by their state on the occasion before, and their state now.
    groups : Index, or None
    scatters : array of shape (2, n_attributes, n_rates, n_rates), or None without a survey
        The covariance of the mean probabilities of each group and occasion, under the true design
        and under the assumed one.
    n_units : array of shape (n_groups + 1,), or None
        The clusters or persons of each group, and of the whole.
    """

    counts: Floats
    groups: pd.Index | None
    scatters: Floats | None = None
    n_units: Floats | None = None

    def estimates(self, group: int | None = None) -> dict[str, Floats]:
        """Each quantity (occasion, attribute) among the persons at hand: one group's, or all."""
        counts = self.counts.mean(axis=0, dtype=float)
        return _quantities(counts.sum(axis=0) if group is None else counts[group])

    def summary(
        self, occasions: pd.Index, attributes: pd.Index, level: float, by_group: bool
    ) -> pd.DataFrame:
        """The table of `GrowthGDINA.summary`."""
        if not by_group:
            return self._summary(None, occasions, attributes, level)
        labels = self._labels()
        tables = [self._summary(at, occasions, attributes, level) for at in range(len(labels))]
        return pd.concat(tables, keys=labels, names=["group", None]).droplevel(1).reset_index()

    def differences(
        self, occasions: pd.Index, attributes: pd.Index, level: float, reference: Any, quantity: str
    ) -> pd.DataFrame:
        """The table of `GrowthGDINA.differences`."""
        labels, tables = self._labels(), []
        draws, units = _quantities(self._shares)[quantity], np.eye(len(labels))
        estimates = _quantities(self.counts.mean(axis=0, dtype=float))[quantity]
        for one, other in zip(*compared_pairs(labels, reference), strict=True):
            ratios, df = self._design_effects(units[one] - units[other], quantity)
            df = min(df, max(self._sizes[[one, other]].sum() - 2, 1))  # as in Student's test
            difference = (estimates[one] - estimates[other]).ravel()
            error = ((draws[:, one] - draws[:, other]).std(axis=0) * np.sqrt(ratios)).ravel()
            reach = special.stdtrit(df, (1 + level) / 2) * error
            index = [[labels[one]], [labels[other]], occasions[-draws.shape[2] :], attributes]
            tables.append(
                _frame(index, ["group", "reference", "occasion", "attribute"]).assign(
                    difference=difference,
                    standard_error=error,
                    lower=difference - reach,
                    upper=difference + reach,
                    p_value=2 * special.stdtr(df, -abs(difference / error)),
                )
            )
        table = pd.concat(tables, ignore_index=True)
        return table.assign(p_adjusted=holm(table["p_value"].to_numpy()))

    def _summary(
        self, group: int | None, occasions: pd.Index, attributes: pd.Index, level: float
    ) -> pd.DataFrame:
        sizes = self._sizes
        mix = sizes / sizes.sum() if group is None else np.eye(len(sizes))[group]
        draws, tables = _quantities(np.einsum("g,dg...->d...", mix, self._shares)), []
        for name, values in self.estimates(group).items():
            ratios, df = self._design_effects(mix, name)
            quantiles = (1 - level) / 2, (1 + level) / 2
            widening = (
                np.sqrt(ratios) * special.stdtrit(df, quantiles[1]) / special.ndtri(quantiles[1])
            )
            bounds = values + widening * (np.quantile(draws[name], quantiles, axis=0) - values)
            bounds = bounds.clip(-1 if name == "growth" else 0, 1)
            index = [[name], occasions[-len(values) :], attributes]
            tables.append(
                _frame(index, ["quantity", "occasion", "attribute"]).assign(
                    estimate=values.ravel(),
                    standard_error=(draws[name].std(axis=0) * np.sqrt(ratios)).ravel(),
                    lower=np.minimum(bounds[0], values).ravel(),
                    upper=np.maximum(bounds[1], values).ravel(),
                )
            )
        return pd.concat(tables, ignore_index=True)

    def _design_effects(self, mix: Floats, quantity: str) -> tuple[Floats | float, float]:
        """Of this sum of the groups' rates (occasion, attribute), and their degrees of freedom.

        Learning and forgetting take the design effects of growth.
        """
        if self.scatters is None or self.n_units is None:
            return 1.0, np.inf
        by_occasion = np.eye(self.counts.shape[2])
        by_occasion = by_occasion if quantity == "mastery" else np.diff(by_occasion, axis=0)
        contrasts = np.kron(mix, by_occasion)
        true, assumed = np.einsum("ta,skab,tb->stk", contrasts, self.scatters, contrasts)
        df = min((self.n_units[:-1] - 1) @ (mix != 0), self.n_units[-1] - 1)
        return true / assumed.clip(1e-300), float(df)

    def _labels(self) -> pd.Index:
        if self.groups is None:
            raise InputError("This model was fitted without groups: pass groups to fit.")
        return self.groups

    @property
    def _sizes(self) -> Floats:
        return self.counts[0, :, 0, :, 0].sum(axis=(1, 2), dtype=float)

    @cached_property
    def _shares(self) -> Floats:
        return population_shares(self.counts)


def survey_scatters(mastery: Floats, persons: ResponseData) -> tuple[Floats, Floats]:
    """The `scatters` and `n_units`, given mastery (person, occasion, attribute)."""
    n_groups, n_occasions, n_attributes = len(persons.group_rows()), *mastery.shape[1:]
    rows = np.flatnonzero(persons.frequencies)
    mastery, persons = mastery[rows], persons.take(rows)
    groups = np.zeros(len(rows), int) if persons.groups is None else persons.groups.codes
    clusters = (
        np.arange(len(rows)) if persons.clusters is None else persons.clusters.codes.astype(int)
    )
    weights, n_units = persons.frequencies, []
    for own in (groups == group for group in range(n_groups)):
        mastery[own] -= np.average(mastery[own], 0, weights[own])
        mastery[own] /= weights[own].sum()
        # Persons who are all of one cluster stand for that cluster alone, and count one by one.
        if len(np.unique(clusters[own])) == 1:
            clusters = np.where(own, clusters.max() + 1 + np.arange(len(rows)), clusters)
        n_units.append(len(np.unique(clusters[own])))
    small_sample = np.sqrt(np.divide(n_units, np.subtract(n_units, 1)))[groups]
    totals = sparse.csr_array((weights * small_sample, (clusters, np.arange(len(rows)))))
    columns = (groups[:, None].astype(int) * n_occasions + np.arange(n_occasions)).ravel()
    cells = np.arange(len(rows)).repeat(n_occasions), columns
    scatters = np.empty((2, n_attributes, *[n_groups * n_occasions] * 2))
    for attribute in range(n_attributes):
        terms = sparse.csr_array((mastery[..., attribute].ravel(), cells))
        designs = totals @ terms, sparse.diags_array(np.sqrt(weights)) @ terms
        scatters[:, attribute] = [(design.T @ design).toarray() for design in designs]
    n_units.append(len(np.unique(clusters)))
    return scatters, np.array(n_units)


def population_shares(counts: Floats) -> Floats:
    """Draws of each group's shares in the population, given draws of its counts (Dirichlet)."""
    generator = np.random.Generator(np.random.PCG64(0))
    shares = np.zeros(counts.shape).reshape(-1, *counts.shape[2:])
    shares[:, 1:] = generator.gamma(counts.reshape(shares.shape)[:, 1:] + 0.5)
    shares[:, 1:] /= shares[:, 1:].sum(axis=(2, 4), keepdims=True)
    # An occasion's transitions start from the states that the one before ended in.
    shares[:, 0, 0] = shares[:, 1].sum(axis=3).transpose(0, 2, 1)
    for occasion in range(2, shares.shape[1]):
        ended = shares[:, occasion - 1].sum(axis=1).transpose(0, 2, 1)
        shares[:, occasion] *= (ended / shares[:, occasion].sum(axis=3))[..., None]
    return shares.reshape(counts.shape)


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


def _frame(levels: list[Any], names: list[str]) -> pd.DataFrame:
    return pd.MultiIndex.from_product(levels).to_frame(index=False, name=names)
