"""The estimator through which every revision method is used."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qml.arrays import Table
from qml.data.q_matrix import QMatrix
from qml.errors import DataWarning
from qml.models.fitting import all_or_nothing
from qml.models.gdina import GDINA
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES
from qml.revision.prepared import PreparedTest
from qml.revision.refits import Refits
from qml.revision.review import compare_fits, entry_sheet, mesa_table, review_sheet
from qml.revision.support import simulate_support
from qml.revision.task import Revision

# With more item parameters than persons, EM over so many profiles would crawl on for minutes.
_STEPS_IF_UNDETERMINED = 300


class QMatrixReviser(BaseEstimator):
    """Find the entries of an expert's Q-matrix that the responses contradict.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    method : str or reviser object
        "forest", "rf-p", "rf-l", "rf-r", "gdi", "wald-ic", "wald-xpd", "hull" or "mlr-b". An
        object such as ``qml.GDI(cutoff=0.9)``, or what ``qml train`` wrote, carries options.
    locked : DataFrame, array or list, optional
        Entries known to be right: a table that is true there, or a list of item names and
        (item, attribute) pairs.
    random_state : int or None
    n_jobs : int or None
        Threads for the default method. The result does not depend on it.

    Attributes
    ----------
    q_matrix_ : DataFrame or array
        The revised Q-matrix, in the form that `q` had.
    probabilities_ : DataFrame, array or None
        The chance that each entry is 1. Only the forest methods have it.
    changes_ : DataFrame
        One row for each changed entry. `review` gives more evidence.
    doubtful_ : DataFrame
        The same columns, for entries left alone with a chance of 0.2 or more of being wrong.
    model_ : GDINA
        Fitted under the revised Q-matrix, with its defaults.
    """

    def __init__(
        self,
        q: Table,
        method: Any = "forest",
        locked: Any = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.q = q
        self.method = method
        self.locked = locked
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Table, y: None = None, *, administered: Table | None = None) -> Self:
        """Revise the Q-matrix from responses (person × item) of 0, 1 and NaN.

        The revision uses the answers given. `administered`, as for `GDINA.fit`, serves `model_`.
        """
        test = PreparedTest(X, self.q, self.locked, self.random_state, self.n_jobs)
        if len(test.q.attributes) == 1:
            message = "With one attribute, every item needs it: there is nothing to revise."
            warnings.warn(message, DataWarning, stacklevel=3)
        revised, probabilities = revision = test.revise(self.method)
        self.model_ = self._fit_model(test.q.with_entries(revised), X, administered)
        self.q_, self.n_features_in_ = test.q, len(test.q.items)
        self.q_matrix_ = test.q.like_input(revised.astype(int))
        self.probabilities_ = None if probabilities is None else test.q.like_input(probabilities)
        sheet = entry_sheet(test, revision)
        changed = sheet["expert"] != sheet["revised"]
        self.changes_ = sheet[changed].reset_index(drop=True)
        self.doubtful_ = sheet[~changed].reset_index(drop=True)
        return self

    def predict(self, X: Table, *, administered: Table | None = None) -> Table:
        """The diagnosis under the revised Q-matrix (person × attribute)."""
        check_is_fitted(self)
        return self.model_.predict(X, administered=administered)

    def predict_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The chance of mastery under the revised Q-matrix (person × attribute)."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, administered=administered)

    def score(self, X: Table, y: None = None) -> float:
        """The mean log-likelihood of a person under the revised Q-matrix."""
        check_is_fitted(self)
        return self.model_.score(X)

    def review(self, X: Table, baselines: Sequence[Any] | None = None) -> pd.DataFrame:
        """The changes and the doubtful entries, with the evidence that takes further fits.

        ``baselines_agreeing`` names the baselines that would also flip the entry. ``bic_change``
        is BIC with the entry flipped less BIC with the expert's value, all else being as revised:
        below zero, it favours the flip.

        `baselines` are methods, by default "gdi", "wald-xpd", "hull" and "mlr-b", or quicker ones
        above ten attributes. The table's ``attrs["baselines"]`` lists those that were run.
        """
        return review_sheet(self._prepare(X), self._revision(), Refits(self.model_, X), baselines)

    def compare(self, X: Table, *, administered: Table | None = None) -> pd.DataFrame:
        """Fit under the expert's and the revised Q-matrix, and the persons diagnosed otherwise."""
        check_is_fitted(self)
        expert = self._fit_model(self.q_, X, administered)
        return compare_fits(expert, self.model_, X, administered)

    def mesa(self, X: Table) -> pd.DataFrame:
        """The points of each item's mesa plot, in rising order of PVAF.

        The rows are the item's ``best`` q-vector of each size, the ``expert``'s and the
        ``revised`` one, as those three columns say. PVAF is from the fit under the expert's Q.
        """
        return mesa_table(self._prepare(X), self.model_.q_.entries)

    def support(self, X: Table, wrong: float = 0.1, n_tests: int = 10) -> pd.Series:
        """Can these data support a revision? Try the method on tests simulated from the fit.

        The tests have the revised Q-matrix as their truth, and the size and gaps of X. Each is
        revised twice: from the truth, and with the share `wrong` of its entries flipped.
        """
        return simulate_support(self._prepare(X), self._revision().q, self.method, wrong, n_tests)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_model(self, q: QMatrix, X: Table, administered: Table | None) -> GDINA:
        model = GDINA(q, random_state=self.random_state)
        n_item_parameters = (2 ** q.entries.sum(axis=1)).sum()
        if len(q.attributes) > MAX_EXHAUSTIVE_ATTRIBUTES and n_item_parameters > len(X):
            model.set_params(max_iter=_STEPS_IF_UNDETERMINED)
        return model.fit(X, administered=administered)

    def _prepare(self, X: Table) -> PreparedTest:
        check_is_fitted(self)
        return PreparedTest(X, self.q_, self.locked, self.random_state, self.n_jobs)

    def _revision(self) -> Revision:
        probabilities = self.probabilities_
        return Revision(
            self.model_.q_.entries, None if probabilities is None else np.asarray(probabilities)
        )
