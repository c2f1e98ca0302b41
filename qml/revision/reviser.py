"""The estimator through which every revision method is used."""

import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qml.arrays import Integers, Table
from qml.data.names import counted
from qml.data.q_matrix import QMatrix
from qml.data.response_data import ResponseData, record_features
from qml.errors import DataWarning, InputError
from qml.models.fitting import all_or_nothing, check_sample
from qml.models.gdina import GDINA
from qml.revision.bank import PreparedBank
from qml.revision.candidates import MAX_EXHAUSTIVE_ATTRIBUTES
from qml.revision.comparison import compare_fits, mesa_table
from qml.revision.entries import DOUBT, advised_rows, entry_table, suspect_entries, verdicts
from qml.revision.folds import Folds, Gain
from qml.revision.locks import align_locks
from qml.revision.prepared import PreparedTest
from qml.revision.preparing import prepare
from qml.revision.review import review_sheet, sheet_without_refits
from qml.revision.support import estimate_support
from qml.revision.task import Revision
from qml.wording.notebook import SuggestingEstimator
from qml.wording.texts import own_texts, read_wording

# With more item parameters than persons, EM over so many profiles would crawl on for minutes.
_STEPS_IF_UNDETERMINED = 300


class QMatrixReviser(SuggestingEstimator):
    """Find the entries of an expert's Q-matrix that the responses contradict.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        In an item bank (see `GDINA`), the default method weighs the rows near each of these.
    method : str, reviser object or None
        "forest", "rf-p", "rf-l", "rf-r", "gdi", "wald-ic", "wald-xpd", "hull", "mlr-b", "delta",
        "rss", "beta" or "lasso". An object such as ``qml.GDI(cutoff=0.9)``, or what ``qml train``
        wrote, carries options.
        None keeps the expert's Q-matrix, so that a grid search can compare the two.
    locked : DataFrame, array or list, optional
        Entries known to be right: a table that is true there, or a list of item names and
        (item, attribute) pairs.
    random_state : int or None
    n_jobs : int or None
        Threads for the default method. The result does not depend on it.
    model : GDINA, optional
        What to fit under the revised Q-matrix, such as ``qml.GDINA(None, "dina")``. Its own
        Q-matrix is replaced. It has no part in the revision.
    max_score : optional
        For partial credit, as in `GDINA`. The revision is by step if q has a row for each.
    item_texts : Series, dict or list of str, optional
        The items' wording, as further evidence for the forest methods; see `ItemTagger`. By
        default, the text column of the file that q was read from. ``{}`` leaves that out.
    encoder : str, optional
        As for `ItemTagger`.
    weight_kind : {"sampling", "counts"}
        As for `GDINA`.

    Attributes
    ----------
    q_matrix_ : DataFrame or array
        The revised Q-matrix, in the form that `q` had.
    probabilities_ : DataFrame, array or None
        The probability that each entry is 1. Only the forest methods have it.
    log_bayes_factors_, verdicts_ : DataFrame, array or None
        How far the answers alone speak against each entry that the expert wrote, and the same in
        words: "supported", "disputed" or "cannot tell". Only the default method has them.
    sources_ : DataFrame, array or None
        Which speaks against each entry: "answers", "wording", "both" or "". None unless the
        wording predicts the expert's rows better than chance.
    changes_ : DataFrame
        One row for each changed entry. `review` gives more evidence.
    doubtful_ : DataFrame
        The same columns, for entries left alone with a probability of 0.2 or more of being wrong.
    model_ : GDINA
        Fitted under the revised Q-matrix; by default, when it is first used.

    See Also
    --------
    q_matrix_signal : Whether the answers follow a Q-matrix at all.

    References
    ----------
    Qin, H., & Guo, L. (2023). Using machine learning to improve Q-matrix validation.
    *Behavior Research Methods*.

    Examples
    --------
    >>> test = qml.simulate(n_items=24, quality="high", wrong=0.1, error_rule="mistag")
    >>> reviser = qml.QMatrixReviser(test.q_matrix).fit(test.responses)
    >>> reviser.q_matrix_.equals(test.true_q_matrix)
    True
    """

    sources_: Table | None = None

    def __init__(
        self,
        q: Table,
        method: Any = "forest",
        locked: Any = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
        model: GDINA | None = None,
        max_score: Any = None,
        item_texts: Any = None,
        encoder: Any = None,
        weight_kind: str = "sampling",
    ) -> None:
        self.q = q
        self.method = method
        self.locked = locked
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.model = model
        self.max_score = max_score
        self.item_texts = item_texts
        self.encoder = encoder
        self.weight_kind = weight_kind

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: None = None,
        sample_weight: Any = None,
        *,
        administered: Table | None = None,
        groups: Any = None,
    ) -> Self:
        """Revise the Q-matrix from responses (person × item) of scores and NaN.

        The other arguments are as for `GDINA.fit`. The revision uses the answers given and their
        weights; `administered` and `groups` serve `model_`.
        """
        if not isinstance(self.model, GDINA | None):
            raise InputError(f"model must be a qml.GDINA; got {type(self.model).__name__}.")
        settings = self.q, self.locked, self.random_state, self.n_jobs
        max_score = (
            getattr(self.model, "max_score", None) if self.max_score is None else self.max_score
        )
        known = {"sample_weight": sample_weight, "administered": administered, "groups": groups}
        test = prepare(X, *settings, max_score=max_score, weight_kind=self.weight_kind, **known)
        self._add_wording(test)
        if len(test.q.attributes) == 1:
            message = "With one attribute, every item needs it: there is nothing to revise."
            warnings.warn(message, DataWarning, stacklevel=3)
        revised, *evidence = revision = test.search(self.method)
        suspects = advised_rows(test.q.entries, revision, suspect_entries(test.q.entries, revision))
        sheet = entry_table(test, revision, suspects)
        self._model = self._final_model(test, revised)
        self.q_ = test.q
        record_features(self, test.data if X is test else X)
        self.q_matrix_ = test.q.like_input(revised.astype(int))
        self.probabilities_, self.log_bayes_factors_, self.sources_ = (
            None if table is None else test.q.like_input(table) for table in evidence
        )
        changed = sheet["expert"] != sheet["revised"]
        self.changes_ = sheet[changed].reset_index(drop=True)
        self.doubtful_ = sheet[~changed & (sheet["probability"] >= DOUBT)].reset_index(drop=True)
        return self

    @property
    def model_(self) -> GDINA:
        check_is_fitted(self)
        return self._model() if callable(self._model) else self._model

    @property
    def revision_(self) -> Revision:
        """The result as plain arrays."""
        check_is_fitted(self)
        evidence = self.probabilities_, self.log_bayes_factors_, self.sources_
        arrays = (None if table is None else np.asarray(table) for table in evidence)
        return Revision(np.asarray(self.q_matrix_, dtype=np.int8), *arrays)

    @property
    def verdicts_(self) -> Table | None:
        check_is_fitted(self)
        factors = self.log_bayes_factors_
        return None if factors is None else self.q_.like_input(verdicts(np.asarray(factors)))

    def summary(self) -> str:
        """What the revision found, in a sentence."""
        check_is_fitted(self)
        changed, doubtful = set(self.changes_["item"]), set(self.doubtful_["item"])
        return (
            f"The revision changes {len(changed):,} of {counted(len(self.q_.items), 'item')}, "
            f"and doubts {len(doubtful - changed):,} more."
        )

    def predict(self, X: Table, *, administered: Table | None = None, groups: Any = None) -> Table:
        """The diagnosis under the revised Q-matrix (person × attribute)."""
        check_is_fitted(self)
        return self.model_.predict(X, administered=administered, groups=groups)

    def predict_proba(
        self, X: Table, *, administered: Table | None = None, groups: Any = None
    ) -> Table:
        """The probability of mastery under the revised Q-matrix (person × attribute)."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, administered=administered, groups=groups)

    def score(self, X: Table, y: None = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of a person under the revised Q-matrix."""
        check_is_fitted(self)
        return self.model_.score(X, sample_weight=sample_weight)

    def review(
        self,
        X: Table,
        baselines: Sequence[Any] | None = None,
        entries: Any = None,
        *,
        sample_weight: Any = None,
        clusters: Any = None,
    ) -> pd.DataFrame:
        """The entries that the evidence speaks against, the most worth an expert's time first.

        Parameters
        ----------
        X : DataFrame or array of shape (n_persons, n_items)
        baselines : list of methods, optional
            By default "gdi", "wald-xpd", "hull" and "mlr-b", or quicker ones for a large test.
            The table's ``attrs["baselines"]`` lists those that were run.
        entries : optional
            Further entries to give the evidence for, in any form that `locked` takes.
        sample_weight : optional
            As given to `fit`.
        clusters : array-like of shape (n_persons,), or the name of a column, optional
            Such as schools. Their persons are held out together.

        Returns
        -------
        DataFrame
            The columns of `changes_`; the ``reason`` for listing the entry; the baselines that
            would flip it; and the flip's ``bic_change`` (below zero favours it) and
            ``held_out_gain`` in log-likelihood (above zero favours it), all else being as revised.
        """
        test = self._prepare(X, sample_weight, clusters=clusters)
        if self.sources_ is not None and self._texts is not None:
            self._add_wording(test)
        asked = align_locks(entries, test.q)
        if isinstance(test, PreparedBank):
            return sheet_without_refits(test, self.revision_, asked)
        return review_sheet(test, self.revision_, baselines, asked)

    def compare(
        self,
        X: Table,
        *,
        sample_weight: Any = None,
        administered: Table | None = None,
        clusters: Any = None,
    ) -> pd.DataFrame:
        """Fit under the expert's and the revised Q-matrix, and the persons diagnosed otherwise.

        For ``held_out_gain``, the search is repeated without each third of the persons, or of
        their `clusters`, and what it finds is judged by the log-likelihood of that third.
        """
        check_is_fitted(self)
        if self.sources_ is not None and self._texts is None:
            raise InputError("The search read wording that was not saved. Set item_texts again.")
        data = self.model_.fitted_.match(X, sample_weight, administered, clusters=clusters)
        if np.array_equal(self.q_.entries, self.revision_.q):
            return compare_fits(self.model_, self.model_, data, Gain(0, 0))
        expert = self._model_for(self.q_, data, self._max_scores()).fit(data)
        test = self._prepare(data, None)
        if self.sources_ is not None:
            self._add_wording(test)
        folds = Folds(test)
        gain = folds.gain(expert, [revision.q for revision in folds.search(self.method)])
        return compare_fits(expert, self.model_, data, gain)

    def mesa(self, X: Table, *, sample_weight: Any = None) -> pd.DataFrame:
        """The points of each item's mesa plot, in rising order of PVAF.

        The rows are the item's ``best`` q-vector of each size, the ``expert``'s and the
        ``revised`` one, as those three columns say. PVAF is from the fit under the expert's Q.
        """
        return mesa_table(self._prepare(X, sample_weight), self.revision_.q)

    def support(
        self, X: Table, wrong: float = 0.1, n_tests: int = 10, *, sample_weight: Any = None
    ) -> pd.Series:
        """Can these data support a revision? Plant mistakes, and see how many the method finds.

        Parameters
        ----------
        X : DataFrame or array of shape (n_persons, n_items)
        wrong : float
            The share of the revised Q-matrix's entries to make wrong, by misjudged items and flips.
        n_tests : int
            The number of trials.
        sample_weight : optional
            As given to `fit`.

        Returns
        -------
        Series
            From X itself: ``errors_planted``, the ``share_of_errors_found``, the
            ``false_changes_among_errors``, and the share of entries right before and after
            (``qrr_before``, ``qrr_after``). From answers simulated under the revised Q-matrix:
            the ``false_changes`` to a Q-matrix that is right.
        """
        test, revised = self._prepare(X, sample_weight), self.revision_.q
        return estimate_support(test, revised, self.method, wrong, n_tests)

    def __getstate__(self) -> dict[str, Any]:
        """With the fitted model, in place of the answers that it would be fitted to."""
        state = dict(super().__getstate__())
        return state | {"_model": self.model_} if "_model" in state else state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows_to_show(self) -> pd.DataFrame:
        parts = self.changes_.assign(status="changed"), self.doubtful_.assign(status="doubtful")
        table = pd.concat(parts).filter(["status", "advice", "probability", "verdict", "source"])
        return table.drop_duplicates("advice").dropna(axis=1, how="all")

    @property
    def _texts(self) -> Any:
        """None in a reviser that was saved with only the texts of the Q-matrix's file."""
        return own_texts(self.q) if self.item_texts is None else self.item_texts

    def _add_wording(self, test: PreparedTest) -> None:
        if test.wording is None:
            test.wording = read_wording(test.q, self._texts, self.encoder)

    def _final_model(self, test: PreparedTest, revised: Integers) -> GDINA | Callable[[], GDINA]:
        model = self._model_for(test.q.with_entries(revised), test.data, test.max_score)
        if self.model is not None:
            return model.fit(test.data)  # so that a wrong option is refused now
        if test.q.steps is None:
            check_sample(test.data, test.q)
        # Many revisions never diagnose, so the fit waits until one does.
        return cache(partial(model.fit, deepcopy(test.data)))

    def _model_for(self, q: QMatrix, data: ResponseData, max_score: Any) -> GDINA:
        model = GDINA(None, random_state=self.random_state) if self.model is None else self.model
        model = clone(model).set_params(q=q.as_argument(), max_score=max_score)
        n_item_parameters = (2 ** q.entries.sum(axis=1)).sum()
        is_wide = len(q.attributes) > MAX_EXHAUSTIVE_ATTRIBUTES
        if self.model is None and is_wide and n_item_parameters > data.size:
            model.set_params(max_iter=_STEPS_IF_UNDETERMINED)
        return model.set_params(weight_kind=self.weight_kind)

    def _prepare(self, X: Table, sample_weight: Any, **known: Any) -> PreparedTest:
        check_is_fitted(self)
        if isinstance(X, PreparedTest):
            return X
        q = self.q_ if self.q_.steps is None else self.q_.as_argument()
        settings = q, self.locked, self.random_state, self.n_jobs
        known |= {"sample_weight": sample_weight, "weight_kind": self.weight_kind}
        return prepare(X, *settings, max_score=self._max_scores(), **known)

    def _max_scores(self) -> Any:
        return None if self.model_.scale_ is None else self.model_.scale_.max_scores
