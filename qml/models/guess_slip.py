"""What the models made of guesses and slips alone show of them."""

from collections.abc import Callable
from typing import cast

import numpy as np
import pandas as pd

from qml.arrays import Floats, Table
from qml.data.response_data import ResponseData
from qml.engine.averaging import GuessSlipDraws, spread_evenly
from qml.engine.latent import LatentModel
from qml.engine.measurement.dina import DINAItems, flip_slips
from qml.engine.order import Order
from qml.engine.sampling import (
    DRAWS_A_CHAIN,
    MAX_GUESS_SLIP_CLASSES,
    N_CHAINS,
    draw_guesses_and_slips,
)
from qml.models.base import DiagnosisModel, Mode
from qml.models.estimates import COLUMNS, Estimates
from qml.models.intervals import wilson_interval
from qml.models.options import AUTOMATIC_STRUCTURES
from qml.models.profile_posterior import ProfilePosterior


class GuessSlipModel(DiagnosisModel):
    """A diagnosis model whose measurement is `DINAItems`."""

    _interval = staticmethod(wilson_interval)

    @property
    def guess_slip_(self) -> Floats:
        """The guess and the slip of each row of `item_parameters_`."""
        return flip_slips(self._listed().probabilities).reshape(-1, 2)

    @property
    def item_models_(self) -> list[str]:
        """The model's name, once for each item."""
        return [type(self).__name__] * len(self.fitted_.q.items)

    def standard_errors(
        self, X: Table, *, sample_weight: Floats | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """The guesses, the slips and the structure from `parameter_tables`, as one table.

        Parameters
        ----------
        X, sample_weight
            As given to `fit`.
        level : float
            The coverage of the interval from ``lower`` to ``upper``.

        Returns
        -------
        DataFrame
            ``estimate``, ``standard_error``, ``lower`` and ``upper``, by the kind of parameter and
            its owner. NaN where the data do not determine it.
        """
        return self._one_table(self._estimates(X, "complete", sample_weight, level))

    def _sampler_load(self, problem: LatentModel) -> tuple[int, int]:
        n_classes = len(self.profiles_) * max(1, len(self._mixed_strategies()))
        return n_classes, MAX_GUESS_SLIP_CLASSES

    def _sampling(self, mode: Mode, data: ResponseData, seed: int) -> Callable[[], GuessSlipDraws]:
        target, (success, structural) = (
            mode.to_sample(),
            mode.problem.split(mode.solution.parameters),
        )
        if cast(DINAItems, target.measurement).as_sampled() is not target.measurement:
            success = target.measurement.cell_probabilities(success)
        if self.structure_ not in AUTOMATIC_STRUCTURES:  # the sampler frees every slope
            structure = self._classes("higher_order", target.structure.profiles)
            target = LatentModel(target.patterns, target.measurement, structure, target.evidence)
            structural = structure.start(None)
        start, keep = np.concatenate([success, structural]), self._keeping(target, mode.order)
        return lambda: keep(draw_guesses_and_slips(target, start, seed))

    def _keeping(self, problem: LatentModel, order: Order) -> Callable[[Floats], GuessSlipDraws]:
        """What turns the chains (chain, draw, parameter) of a `problem` into the model's draws."""
        items = self._measurement()
        indices = items.indices_in(problem.measurement, order)
        # The draws of an item that nobody answered are the prior's alone, so it has no say.
        is_idle = items.uninformed(self.unanswered_items_).repeat(2)

        def keep(chains: Floats) -> GuessSlipDraws:
            draws = np.concatenate(chains).astype(float)
            draws = draws[spread_evenly(len(draws), N_CHAINS * DRAWS_A_CHAIN)]
            errors, structural = np.split(draws, [len(indices)], axis=1)
            shares = np.array([*map(problem.structure.proportions, structural)], np.float32)
            shares = shares[:, np.argsort(order.of_classes(shares.shape[1]))]
            return GuessSlipDraws(np.where(is_idle, 0.5, flip_slips(errors)[:, indices]), shares)

        return keep

    def _one_table(self, estimates: Estimates) -> pd.DataFrame:
        fitted, values = estimates.fitted, estimates.guesses_slips_and_structure()
        values[np.flatnonzero(fitted.items.uninformed(self.unanswered_items_).repeat(2))] = np.nan
        return pd.DataFrame(values, self._parameter_index(fitted), COLUMNS)

    def _parameter_index(self, fitted: ProfilePosterior) -> pd.MultiIndex:
        """The kind and the owner of each guess and slip, and then of each structural parameter."""
        pairs = self._pseudo_items()
        owners = pairs if pairs.nlevels > 1 else [(owner,) for owner in pairs]
        rows = [(kind, *owner) for owner in owners for kind in ("guess", "slip")]
        structural = fitted.structure.names(self.q_.attributes)
        rows += [(*name, *[""] * (pairs.nlevels - 1)) for name in structural]
        return pd.MultiIndex.from_tuples(rows, names=["parameter", "of", *pairs.names[1:]])
