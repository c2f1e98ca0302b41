"""`qml.QMatrixEstimator`: a Q-matrix where there is none."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from qml.arguments import require_number
from qml.arrays import Booleans, Floats, Table
from qml.attributes.discovery import Accounts, choose_number
from qml.attributes.factors import confirm
from qml.attributes.mastery import decide
from qml.attributes.sampling import draw_sample
from qml.attributes.unrelated import unrelated_items
from qml.attributes.untagged import Untagged, prepare_untagged
from qml.data.names import listing, name_keys, numbered
from qml.data.q_matrix import QMatrix
from qml.data.response_data import record_features
from qml.diagnostics.dimensions import ATTRIBUTES, ONE_ABILITY, TOO_FEW, dimensionality
from qml.estimator import Estimator
from qml.models.fitting import all_or_nothing, warn
from qml.parallel import one_blas_thread
from qml.profiles import MAX_PROFILE_ATTRIBUTES
from qml.revision.prepared import PreparedTest
from qml.revision.sample import Subsample

_MOST_ANSWERS = 5000
_ITEMS_PER_ATTRIBUTE = 3
_N_TYPICAL = 5


class QMatrixEstimator(Estimator):
    """Find the number of attributes, and a Q-matrix, from the answers alone.

    Each number is fitted twice: as the skills of `PartialMastery`, and as all-or-nothing attributes
    by the reviser's sampler. The second gives the Q-matrix only if it fits clearly better, since it
    would otherwise spend attributes on levels of ability.

    Parameters
    ----------
    n_attributes : int or "auto"
        With `known`, "auto" means just its attributes; a higher number looks for further ones.
    known : DataFrame or array, optional
        Rows that are kept as they are: a Q-matrix of some of the items, or one of all the items
        with NaN in the rows to be found.
    max_attributes : int
        The most that "auto" tries. It never tries more than one for every three items.
    random_state : int or None
    max_score : int, or one for each item, optional
        Partial credit. The search splits each item where it divides the persons most evenly.
    weight_kind : {"sampling", "counts"}

    Attributes
    ----------
    q_matrix_ : DataFrame, or an array if X and `known` were no DataFrames
    probabilities_ : DataFrame or array
        That each entry is 1, if the attributes found are the right ones.
    n_attributes_ : int
    verdict_ : {"attributes", "one ability", "too few to tell"}, or None if only one was tried
        That of `dimensionality`: whether the attributes predict better than one ability.
    one_ability_ : bool
        Whether one continuous ability explains the answers. "auto" then gives a single column.
    unrelated_items_ : Index
        The columns that fit no attribute. Their rows are guesses, and they are never typical.
    continuous_ : bool
        Whether the Q-matrix comes from continuous skills.
    evidence_ : DataFrame
        For each number tried, both log-likelihoods and their criteria. Higher is better.
    typical_items_ : DataFrame
        For naming each attribute: the items that load most on it and least on the others.

    See Also
    --------
    QMatrixReviser : Corrects an expert's Q-matrix, which is the better start if there is one.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=15, quality="high")
    >>> found = qml.QMatrixEstimator().fit(test.responses)
    >>> found.n_attributes_, found.q_matrix_.shape
    (3, (15, 3))
    """

    def __init__(
        self,
        n_attributes: int | str = "auto",
        known: Table | None = None,
        max_attributes: int = 10,
        random_state: int | None = 0,
        *,
        max_score: Any = None,
        weight_kind: str = "sampling",
    ) -> None:
        self.n_attributes = n_attributes
        self.known = known
        self.max_attributes = max_attributes
        self.random_state = random_state
        self.max_score = max_score
        self.weight_kind = weight_kind

    @all_or_nothing
    def fit(self, X: Table, y: None = None, sample_weight: Any = None) -> Self:
        """Search the responses (person × item), with NaN for a missing one.

        Every column of scores is an item, unless it is headed as a person's ID, name or group.
        `sample_weight` is as for `GDINA.fit`.
        """
        given = self.known, self.max_score, sample_weight, self.weight_kind, self.random_state
        untagged = prepare_untagged(X, *given)
        test = untagged.test
        size, generator = self._read_size(test), np.random.default_rng(test.task.seed)
        most = min(self.max_attributes, max(1, len(test.items) // _ITEMS_PER_ATTRIBUTE))
        with one_blas_thread():
            sample = draw_sample(test.task.scores, _MOST_ANSWERS, generator)
            if size is None:
                tried, best, self.continuous_ = choose_number(sample, most, generator)
            else:
                tried = [_given(test, sample, each, generator) for each in sorted({1, size})]
                best, self.continuous_ = tried[-1], tried[-1].is_continuous
            found = best.probabilities(self.continuous_)
            self.verdict_ = _verdict(untagged, found, tried)
            if size is None and best.size > 1 and self.verdict_ == ONE_ABILITY:
                best, found, self.continuous_ = tried[0], np.ones_like(found[:, :1]), True
            self._store(untagged, sample, found)
            self.evidence_ = _evidence(tried, best)
        self.one_ability_ = self.verdict_ == ONE_ABILITY and (self.continuous_ or best.size > 1)
        if size is None and best.size == most > 1:
            warn(f"The search ended at its limit of {most} attributes; there may be more.")
        self._warn_of_doubts()
        record_features(self, X)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_size(self, test: PreparedTest) -> int | None:
        require_number("max_attributes", self.max_attributes, Integral, 1, MAX_PROFILE_ATTRIBUTES)
        fewest = len(test.q.attributes)
        size: Any = self.n_attributes
        if isinstance(size, str) and size == "auto":
            size = None if self.known is None else fewest
        if size is not None:
            most = min(MAX_PROFILE_ATTRIBUTES, len(test.items))
            require_number("n_attributes, unless 'auto',", size, Integral, fewest, most)
        return None if size is None else int(size)

    def _warn_of_doubts(self) -> None:
        if self.one_ability_ and self.n_attributes_ > 1:
            warn(
                f"One ability explains the answers as well as {self.n_attributes_} attributes do, "
                "so they give this Q-matrix little support."
            )
        elif self.one_ability_:
            warn("One continuous ability explains the answers: they show no separate attributes.")
        elif self.verdict_ == TOO_FEW:
            warn("The answers are too few to tell whether they show attributes or one ability.")
        if len(self.unrelated_items_):
            warn(
                f"Column {listing(self.unrelated_items_, 12)} fits no attribute better than coin "
                "flips might, so its row is a guess. Leave out any that is not an item."
            )

    def _store(self, untagged: Untagged, sample: Subsample, found: Floats) -> None:
        """Put the items back in the user's order, and new attributes by their number of items."""
        _, test, fixed = untagged
        named = test.q.attributes[: 0 if self.known is None else None]
        new = len(named) + np.argsort(-found[:, len(named) :].sum(axis=0), kind="stable")
        found = found[:, np.append(np.argsort(test.attributes)[: len(named)], new)]
        # The answers to an item that never varies say nothing, so it is like any other.
        probabilities = np.tile(found.mean(axis=0).clip(max=0.5), (len(test.q.items), 1))
        is_unrelated = unrelated_items(sample, decide(found)) & ~fixed[test.items]
        # An item that fits no attribute keeps the likeliest one, so that the Q-matrix is valid.
        probabilities[test.items] = np.where(is_unrelated[:, None], found / 2, found)
        probabilities = probabilities.clip(0.005, 0.995)
        entries = decide(probabilities)
        written = np.pad(test.q.entries, [(0, 0), (0, len(new))])[fixed, : found.shape[1]]
        entries[fixed] = probabilities[fixed] = written
        if found.shape[1] == 1:
            probabilities[probabilities > 0.5] = 1
        spare = numbered("A", 2 * MAX_PROFILE_ATTRIBUTES)
        spare = spare[~pd.Index(name_keys(spare)).isin(name_keys(named))]
        names = pd.Index([*named, *spare[: len(new)]], name=named.name)
        q = QMatrix(entries, test.q.items, names, test.q.labelled, test.q.named)
        self.n_attributes_ = len(names)
        self.q_matrix_ = q.like_input(entries.astype(int))
        self.probabilities_ = q.like_input(probabilities)
        self.unrelated_items_ = q.items[np.sort(test.items[is_unrelated])]
        self.typical_items_ = _typical_items(q, test, sample, probabilities, is_unrelated)


def _verdict(untagged: Untagged, found: Floats, tried: list[Accounts]) -> str | None:
    """That of `dimensionality` on the Q-matrix found or, if it has one column, on the best of two.

    Those two lost the search, and have seen the answers that are hidden, so they cannot win here.
    """
    data, test, _ = untagged
    is_single = found.shape[1] == 1
    if is_single and len(tried) == 1:
        return None
    entries = decide(tried[1].probabilities(continuous=True) if is_single else found)
    rows = np.ones((len(test.q.items), entries.shape[1]), np.int8)
    rows[test.items] = entries
    q = replace(test.q, entries=rows, attributes=numbered("A", rows.shape[1]))
    verdict = dimensionality(data, q).attrs["verdict"]
    return TOO_FEW if is_single and verdict == ATTRIBUTES else verdict


def _given(
    test: PreparedTest, sample: Subsample, size: int, generator: np.random.Generator
) -> Accounts:
    """With so many attributes. A known row has none of the further ones."""
    rows = np.asarray(test.task.locked.all(axis=1)) & (size > 1)
    known = np.pad(test.task.q, [(0, 0), (0, size)])[:, :size] * rows[:, None]
    return Accounts(sample, known, np.broadcast_to(rows[:, None], known.shape), generator)


def _evidence(tried: list[Accounts], best: Accounts) -> pd.DataFrame:
    columns = {
        "mastery_log_likelihood": [each.mastery.log_likelihood for each in tried],
        "mastery_criterion": [each.mastery_criterion for each in tried],
        "continuous_log_likelihood": [each.skills.log_likelihood for each in tried],
        "continuous_criterion": [each.skills_criterion for each in tried],
        "chosen": [each is best for each in tried],
    }
    return pd.DataFrame(columns, pd.Index([each.size for each in tried], name="n_attributes"))


def _typical_items(
    q: QMatrix, test: PreparedTest, sample: Subsample, probabilities: Floats, is_unrelated: Booleans
) -> pd.DataFrame:
    needs = q.entries[test.items] == 1
    loadings = confirm(sample.correlations, needs).loadings
    needs[is_unrelated] = False
    merits = np.where(needs, 2 * loadings - loadings.sum(axis=1, keepdims=True), -np.inf)
    rows = [
        (name, q.items[test.items[at]], loadings[at, column], probabilities[test.items[at], column])
        for column, name in enumerate(q.attributes)
        for at in np.argsort(-merits[:, column])[: min(_N_TYPICAL, needs[:, column].sum())]
    ]
    return pd.DataFrame(rows, columns=["attribute", "item", "loading", "probability"])
