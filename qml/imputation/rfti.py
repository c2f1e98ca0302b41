"""Random forest threshold imputation (You et al., 2023) as a scikit-learn transformer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qml.arguments import make_generator, read_switch, require_jobs, require_number
from qml.arrays import MISSING, Booleans, Floats, Integers, Table
from qml.data.limits import check_limit
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import ResponseData, match_responses, name_items, record_features
from qml.engine.order import order_items
from qml.errors import InputError
from qml.estimator import Estimator
from qml.forests.forest import Forest
from qml.imputation.conformity import response_conformity
from qml.imputation.miss_forest import Grower, missing_probabilities
from qml.imputation.passes import fill, refit_passes
from qml.models.bank import is_bank
from qml.models.fitting import all_or_nothing, check_unanswered_items, refitting
from qml.models.gdina import GDINA
from qml.models.options import read_item_models
from qml.models.posterior import without_profiles
from qml.parallel import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

THRESHOLDS = np.arange(50, 100) / 100
MAX_SEARCH_CELLS = 500_000_000
MAX_DRAWS = 200_000_000  # the forests take about four bytes for each person drawn


class RFTIImputer(TransformerMixin, Estimator):
    """Fill the skipped answers that a random forest is sure of, and leave the rest missing.

    A skip becomes 0 where the forest's probability of a 1 is at most .5, and 1 where that is at
    least the threshold. Filled cells then count as answers, and the rest are predicted again until
    nothing changes. The threshold chosen is the one whose data conform best to a diagnosis model.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    threshold : float, sequence of floats, or None
        The thresholds to search, from .5 to 1; by default .50, .51, ..., .99. Plain random forest
        imputation (RFI) is ``threshold=0.5``.
    item_model : str or mapping from item to str
        The model under which the response conformity index (RCI) is taken, as in `GDINA`.
    refit : bool
        Grow new forests at every pass of every threshold, as published. One threshold then takes
        longer than the whole search does with one shared set of forests.
    fill_unseen : bool
        Also fill items that a person was not given or did not reach.
    n_trees : int
    max_samples : int or None
        The most persons drawn for one tree, which bounds the forests' size.
    n_jobs : int or None
    random_state : int or None

    Attributes
    ----------
    threshold_ : float
    search_ : Series
        The mean RCI of an answer, by threshold.
    unfilled_ : Series
        The share of all cells that are still missing, by threshold.
    forests_ : list of lists of Forest
        For each pass, the forest of each item in `order_`. The last serve all later passes.
    order_ : int array of shape (n_items,)
        The order in which the Q-matrix's items are visited: from the most answered to the least.
    items_ : Index
        The columns of every output: the items as `fit` was given them.
    unanswered_items_ : bool array of shape (n_items,)
        Which of the Q-matrix's items nobody answered. They are never filled.
    cleaner_ : Cleaner, or None
        After a fit to `Cleaned.data`, the cleaning that ``qml impute --imputer`` replays.

    See Also
    --------
    held_out_score : The score by which to tune an imputer in a Pipeline.
    gap_sensitivity : Whose diagnosis depends on the imputation.

    References
    ----------
    You, Yang, Qin & Liu (2023), for the thresholds.

    Stekhoven, D. J., & Bühlmann, P. (2012). MissForest: Non-parametric missing value imputation for
    mixed-type data. Bioinformatics, 28, 112-118.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12, n_persons=200, missing_rate=0.1)
    >>> imputer = qml.RFTIImputer(test.q_matrix, threshold=0.5, n_trees=5)
    >>> bool(imputer.fit_transform(test.responses).isna().mean(axis=None) < 0.01)
    True
    """

    cleaner_: Any = None

    def __init__(
        self,
        q: Table,
        threshold: float | Sequence[float] | None = None,
        item_model: str | Mapping[Any, str] = "dina",
        refit: bool = False,
        fill_unseen: bool = False,
        n_trees: int = 100,
        max_samples: int | None = 2000,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.q = q
        self.threshold = threshold
        self.item_model = item_model
        self.refit = refit
        self.fill_unseen = fill_unseen
        self.n_trees = n_trees
        self.max_samples = max_samples
        self.n_jobs = n_jobs
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Table, y: None = None, *, administered: Table | None = None) -> Self:
        """Grow the forests and choose the threshold, from responses of 0, 1 and NaN.

        `administered` (person × item) is False where a person was not given, or did not reach, an
        item. Booklets and unfinished tests are also recognised without it.
        """
        thresholds = _validate_thresholds(self.threshold)
        self.q_ = name_items(validate_q_matrix(self.q), X)
        read_item_models(self.item_model, self.q_)  # refused now, before any forest is grown
        data = match_responses(X, self.q_, administered=administered)
        if is_bank(self.q_, data):
            raise without_profiles("imputer")
        if data.weights is not None:  # the forests take no weights, but 0 leaves a person out
            data = replace(data.take(data.weighted_rows), weights=None)
        grower = self._grower(len(data), len(data.items), len(thresholds))
        check_unanswered_items(data, self.q_)
        order = order_items(data.scores, None, data.items.to_numpy())
        self.order_ = order[np.argsort(-data.observed.sum(axis=0)[order], kind="stable")]
        self.design_, self.unanswered_items_ = data.design, data.unanswered_items
        self.cleaner_ = data.cleaner
        scores, fillable = self._prepare(data)
        self.means_ = (scores == 1).sum(axis=0) / (scores != MISSING).sum(axis=0).clip(1)

        indices: list[float] = []
        unfilled, last = [], None
        candidates = self._candidates(scores, fillable, thresholds, grower)
        for filled, passes in progress(candidates, "Searching thresholds", len(thresholds)):
            repeated = last is not None and np.array_equal(filled, last)
            indices.append(indices[-1] if repeated else self._mean_conformity(data, filled))
            unfilled.append((filled == MISSING).mean())
            if np.argmin(indices) == len(indices) - 1:
                self.forests_ = passes
            last = filled
        self.search_ = pd.Series(indices, pd.Index(thresholds, name="threshold"), name="rci")
        self.unfilled_ = pd.Series(unfilled, self.search_.index, name="unfilled")
        self.threshold_ = float(self.search_.idxmin())
        record_features(self, X)
        self.output_order_ = np.argsort(data.columns)
        names = X.columns[data.columns] if isinstance(X, pd.DataFrame) else self.q_.items
        self.items_ = names[self.output_order_]
        return self

    def transform(self, X: Table, *, administered: Table | None = None) -> Table:
        """The items of X with skips filled: 0, 1, or NaN where the forests are unsure."""
        filled = self.impute(self._read(X, administered))
        table = self._label(filled, np.where(filled.observed, filled.scores, np.nan))
        if isinstance(table, pd.DataFrame):
            table.attrs["imputed"] = True  # so that a model's `score` can object
        return table

    def impute(self, data: ResponseData) -> ResponseData:
        """`transform` for responses that have been matched already, which stay so."""
        data, threshold = match_responses(data, self.q_), np.array([self.threshold_])
        filled = fill(*self._prepare(data), threshold, self.means_, self.forests_, self.n_jobs)[0]
        administered = None if self.fill_unseen else data.administered
        return replace(data, scores=filled[:, np.argsort(self.order_)], administered=administered)

    def fit_transform(
        self, X: Table, y: None = None, *, administered: Table | None = None
    ) -> Table:
        """`fit`, then `transform`."""
        return self.fit(X, administered=administered).transform(X, administered=administered)

    def predict_proba(self, X: Table, *, administered: Table | None = None) -> Table:
        """The items of X, with the first pass's probability of a 1 in place of each skip."""
        data = self._read(X, administered)
        scores, fillable = self._prepare(data)
        values = missing_probabilities(scores, self.means_, self.forests_[0]).astype(float)
        values[(scores == MISSING) & ~fillable] = np.nan
        return self._label(data, values[:, np.argsort(self.order_)])

    def plot_search(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean RCI against the threshold, and mark the one chosen."""
        check_is_fitted(self, "threshold_")
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(layout="constrained")
        ax.plot(self.search_.index, self.search_, marker=".")
        ax.axvline(self.threshold_, color="grey", ls="--", label=f"chosen: {self.threshold_:g}")
        ax.set(xlabel="Threshold for filling in a 1", ylabel="Mean RCI of an answer")
        ax.legend()
        return ax

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The items, in the order of the columns given to `fit`."""
        check_is_fitted(self, "threshold_")
        return self.items_.to_numpy(dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _grower(self, n_persons: int, n_items: int, n_thresholds: int) -> Grower:
        require_number("n_trees", self.n_trees, Integral, 1)
        n_drawn = n_persons if self.max_samples is None else self.max_samples
        require_number("max_samples", n_drawn, Integral, 1)
        require_jobs(self.n_jobs)
        if n_items < 2:
            raise InputError(f"Imputation needs at least 2 items; got n_features={n_items}.")
        check_limit(
            n_persons * n_items * n_thresholds,
            MAX_SEARCH_CELLS,
            "cells in a threshold search (persons × items × thresholds)",
            "Fit the imputer to a sample, then transform everyone.",
        )
        check_limit(
            n_items * self.n_trees * min(n_drawn, n_persons),
            MAX_DRAWS,
            "draws for an imputer's forests (items × trees × persons a tree)",
            "Lower n_trees or max_samples.",
        )
        return Grower(self.n_trees, n_drawn, read_switch("refit", self.refit), self.n_jobs)

    def _candidates(
        self, scores: Integers, fillable: Booleans, thresholds: Floats, grower: Grower
    ) -> Iterator[tuple[Integers, list[list[Forest]]]]:
        """Yield, for each threshold, the filled scores and the forests that filled them."""
        generator = make_generator(self.random_state)
        answered = (scores != MISSING).any(axis=1)
        first = grower.grow(scores[answered], self.means_, generator)
        if not self.refit:
            for filled in fill(scores, fillable, thresholds, self.means_, [first], self.n_jobs):
                yield filled, [first]
            return
        sample = scores[answered], fillable[answered]
        for threshold in thresholds:
            passes = refit_passes(*sample, threshold, self.means_, first, grower, generator)
            yield fill(scores, fillable, np.array([threshold]), self.means_, passes)[0], passes

    def _mean_conformity(self, data: ResponseData, scores: Integers) -> float:
        filled = replace(data, scores=scores[:, np.argsort(self.order_)], administered=None)
        with refitting():
            model = GDINA(self.q_.frame(), self.item_model, missing="ignore", n_init=1).fit(filled)
        return float(np.nanmean(response_conformity(model, filled, per_answer=True)))

    def _read(self, X: Table, administered: Table | None) -> ResponseData:
        check_is_fitted(self, "threshold_")
        data = match_responses(X, self.q_, administered=administered)
        if data.persons is None and (np.diff(self.output_order_) < 0).any():
            raise InputError(
                "The imputer was fitted to columns in another order than the Q-matrix's rows, so "
                "the order of an array's columns is unclear. Pass a DataFrame with item names."
            )
        return data

    def _prepare(self, data: ResponseData) -> tuple[Integers, Booleans]:
        """The scores, and the cells that may be filled, with items in the order of their visits."""
        fillable = data.presented(self.design_)
        if read_switch("fill_unseen", self.fill_unseen):
            fillable |= data.answered[:, None]
        fillable &= ~self.unanswered_items_
        return data.scores[:, self.order_], fillable[:, self.order_]

    def _label(self, data: ResponseData, values: Floats) -> Table:
        if data.persons is None:
            return values
        return data.label(values[:, self.output_order_], self.items_)


def _validate_thresholds(threshold: Any) -> Floats:
    if threshold is None:
        return THRESHOLDS
    values = np.ravel(threshold)
    if values.dtype.kind not in "fiu" or not len(values) or not (abs(values - 0.75) <= 0.25).all():
        raise InputError(f"threshold must be None, or numbers from 0.5 to 1; got {threshold!r}.")
    return np.unique(values.astype(float))
