"""The G-DINA family as a scikit-learn estimator."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arrays import MISSING, Floats, Table
from qml.data.q_matrix import QMatrix, validate_q_matrix
from qml.data.responses import Responses, align_responses
from qml.engine.information import Information, Scores
from qml.engine.item_set import ItemSet
from qml.engine.items import ITEM_MODELS
from qml.engine.latent import LatentModel
from qml.engine.patterns import Patterns, binary_codes, binary_factors, posterior_blocks
from qml.engine.structures.saturated import Saturated
from qml.errors import InputError
from qml.models.base import DiagnosisModel, fitting_order, validate_weights
from qml.profiles import all_profiles, profile_labels


class GDINA(DiagnosisModel):
    """The generalised DINA model (de la Torre, 2011) and its special cases, fitted by EM.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    item_model : str or mapping from item to str
    n_init : int
        The number of starts. The first is fixed and the others are random.
    tol : float
        EM has converged when no probability moves this far in one plain step.
    max_iter : int
        The most EM steps from one start.
    random_state : int or None

    Attributes
    ----------
    log_likelihood_ : float
    n_parameters_ : int
    n_persons_ : float
        The total weight of the persons who answered something.
    converged_ : bool
    n_iter_ : int
    item_models_ : list of str
    item_probabilities_ : list of arrays
        For each item, the chance of a right answer in each of its reduced classes.
    profiles_ : array of shape (n_profiles, n_attributes)
    class_proportions_ : array of shape (n_profiles,)
    """

    def __init__(
        self,
        q: Table,
        item_model: str | Mapping[Any, str] = "gdina",
        structure: Any = "saturated",
        monotone: bool = False,
        missing: str = "auto",
        n_init: int = 6,
        tol: float = 1e-4,
        max_iter: int = 2000,
        random_state: int | None = 0,
    ) -> None:
        self.q = q
        self.item_model = item_model
        self.structure = structure
        self.monotone = monotone
        self.missing = missing
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Floats | None = None,
        *,
        administered: Table | None = None,
    ) -> Self:
        """Estimate the model from responses (person × item) of 0, 1 and NaN."""
        q = validate_q_matrix(self.q).named_after(X)
        item_models = _name_item_models(self.item_model, q)
        responses = align_responses(X, q)
        weights = validate_weights(sample_weight, len(responses.scores))
        order = fitting_order(responses, q, weights)
        patterns = Patterns(binary_codes(responses.scores[:, order]), weights)
        structure = Saturated(all_profiles(len(q.attributes)))
        items = ItemSet(q.entries[order], structure.profiles, [item_models[item] for item in order])
        problem = LatentModel(patterns, items, structure)
        solution = self._solve(problem)

        probabilities, self.structure_parameters_ = problem.split(solution.parameters)
        by_item = items.by_item(probabilities)
        self.q_, self.profiles_, self.item_models_ = q, structure.profiles, item_models
        self.item_probabilities_ = [by_item[place] for place in np.argsort(order)]
        self.class_proportions_ = structure.proportions(self.structure_parameters_)
        self.log_likelihood_ = solution.objective
        self.n_parameters_ = items.n_parameters + structure.n_parameters
        answered = (responses.scores != MISSING).any(axis=1)
        self.n_persons_ = float(answered.sum() if weights is None else weights @ answered)
        self.n_features_in_ = len(q.items)
        return self

    @property
    def class_item_probabilities_(self) -> Floats:
        """The chance of a right answer, of shape (n_items, n_profiles)."""
        return np.concatenate(self.item_probabilities_)[self._item_set().cells]

    @property
    def item_parameters_(self) -> pd.DataFrame:
        """Each item's model, guess, slip and discrimination."""
        check_is_fitted(self)
        guess, top = np.array([values[[0, -1]] for values in self.item_probabilities_]).T
        columns = {"guess": guess, "slip": 1 - top, "discrimination": top - guess}
        return pd.DataFrame({"model": self.item_models_, **columns}, index=self.q_.items)

    def standard_errors(
        self, X: Table, information: Information = "complete", sample_weight: Floats | None = None
    ) -> pd.DataFrame:
        """The probability of each item's reduced classes, and its standard error.

        Parameters
        ----------
        X, sample_weight
            As given to `fit`.
        information : {"complete", "incomplete", "itemwise"}
            Which parameters are treated as estimated together: all, all the items', or one item's.
        """
        scores = self._align(X).scores
        patterns = Patterns(binary_codes(scores), validate_weights(sample_weight, len(scores)))
        variances = [np.diag(block) for block in self.scores(information).covariances(patterns)]
        rows = [
            (item, label)
            for item, size in zip(self.q_.items, self.q_.entries.sum(axis=1).tolist(), strict=True)
            for label in profile_labels(all_profiles(size))
        ]
        return pd.DataFrame(
            {
                "probability": np.concatenate(self.item_probabilities_),
                "standard_error": np.sqrt(np.concatenate(variances).clip(0)),
            },
            index=pd.MultiIndex.from_tuples(rows, names=["item", "reduced_class"]),
        )

    def scores(self, information: Information) -> Scores:
        """The derivatives of the log-likelihood, from which information matrices are made."""
        return Scores(
            self._item_set(),
            np.concatenate(self.item_probabilities_),
            Saturated(self.profiles_),
            self.structure_parameters_,
            information,
        )

    def _item_set(self) -> ItemSet:
        return ItemSet(self.q_.entries, self.profiles_, self.item_models_)

    def _posterior_blocks(
        self, responses: Responses, administered: Table | None
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        factors = binary_factors(self.class_item_probabilities_)
        return posterior_blocks(
            binary_codes(responses.scores), factors, self.class_proportions_[None]
        )


def _name_item_models(item_model: str | Mapping[Any, str], q: QMatrix) -> list[str]:
    names = [item_model] * len(q.items) if isinstance(item_model, str) else None
    names = names or [item_model.get(item, "gdina") for item in q.items]
    for name in set(names) - set(ITEM_MODELS):
        raise InputError(f"item_model must be one of {list(ITEM_MODELS)}; got {name!r}.")
    return names
