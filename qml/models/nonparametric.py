"""Classification by the distance to ideal responses, which estimates no probabilities."""

from numbers import Integral
from typing import Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qml.arguments import read_choice, require_number
from qml.arrays import Floats, Integers, Table
from qml.data.limits import check_limit
from qml.data.q_matrix import validate_q_matrix
from qml.data.response_data import match_responses, name_items, record_features
from qml.engine.patterns import row_blocks
from qml.estimator import Estimator
from qml.models.base import MAX_ITEM_CLASSES
from qml.models.fitting import all_or_nothing
from qml.profiles import all_profiles, reduced_classes

_ROUNDING = 9  # decimals, so that distances that are equal tie


class NPC(Estimator):
    """Nonparametric classification (Chiu & Douglas, 2013).

    Each person gets the profile whose ideal responses η are nearest to the answers given, by
    ``d(α) = sum_j (x_j - η_j(α))²``; of equals, the one with the fewest attributes. It says nothing
    of how sure that is. `GDINA` does, and is right more often even in one class.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    item_model : {"dina", "dino"}
        Whether an item needs all of its attributes, or any one.

    Attributes
    ----------
    profiles_ : array of shape (n_profiles, n_attributes)
    ideal_responses_ : array of shape (n_items, n_profiles)

    See Also
    --------
    GNPC : Learns the ideal responses.

    References
    ----------
    Chiu, C.-Y., & Douglas, J. (2013). A nonparametric approach to cognitive diagnosis by proximity
    to ideal response patterns. Journal of Classification, 30, 225-250.

    Examples
    --------
    >>> X, q = [[1, 0, 0], [1, 1, 1]], [[1, 0], [0, 1], [1, 1]]
    >>> qml.NPC(q).fit(X).predict(X).tolist()
    [[1, 0], [1, 1]]
    """

    def __init__(self, q: Table, item_model: str = "dina") -> None:
        self.q = q
        self.item_model = item_model

    @all_or_nothing
    def fit(self, X: Table, y: None = None) -> Self:
        """Match the responses (person × item) of 0, 1 and NaN, and set the ideal responses."""
        is_conjunctive = read_choice("item_model", self.item_model, ("dina", "dino")) == "dina"
        self.q_ = q = name_items(validate_q_matrix(self.q), X)
        self.profiles_ = all_profiles(len(q.attributes))
        check_limit(len(q.items) * len(self.profiles_), MAX_ITEM_CLASSES, "items × profiles")
        shares = q.entries @ self.profiles_.T / q.entries.sum(axis=1, keepdims=True)
        self.ideal_responses_: Floats = 1.0 * (shares == 1 if is_conjunctive else shares > 0)
        self._learn(match_responses(X, q).scores, is_partial=(shares > 0) & (shares < 1))
        record_features(self, X)
        return self

    def predict(self, X: Table) -> Table:
        """The nearest profile (person × attribute); NaN for a person with no answers."""
        check_is_fitted(self)
        data = match_responses(X, self.q_)
        profiles = self.profiles_[self._nearest(data.scores)].astype(int)
        if not data.answered.all():
            profiles = np.where(data.answered[:, None], profiles, np.nan)
        return data.label(profiles, self.q_.attributes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn(self, scores: Integers, is_partial: Table) -> None:
        """NPC has nothing to learn."""

    def _nearest(self, scores: Integers) -> Integers:
        ideal, nearest = self.ideal_responses_, np.empty(len(scores), int)
        for rows in row_blocks(len(scores), max(ideal.shape)):
            distances = (scores[rows] == 0) @ ideal**2 + (scores[rows] == 1) @ (1 - ideal) ** 2
            nearest[rows] = distances.round(_ROUNDING).argmin(axis=1)
        return nearest


class GNPC(NPC):
    """General nonparametric classification (Chiu, Sun & Bian, 2018).

    Where a profile has only some of an item's attributes, its ideal response is the mean answer of
    the persons classified into that reduced class. Classifying and averaging take turns.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
    item_model : {"dina", "dino"}
        The `NPC` to start from.
    max_iter : int

    Attributes
    ----------
    profiles_, ideal_responses_
        As in `NPC`.
    n_iter_ : int

    References
    ----------
    Chiu, C.-Y., Sun, Y., & Bian, Y. (2018). Cognitive diagnosis for small educational programs:
    The general nonparametric classification method. Psychometrika, 83, 355-375.

    Examples
    --------
    >>> test = qml.simulate(n_persons=30, n_attributes=3, n_items=12)
    >>> qml.GNPC(test.q_matrix).fit(test.responses).predict(test.responses).shape
    (30, 3)
    """

    def __init__(self, q: Table, item_model: str = "dina", max_iter: int = 100) -> None:
        super().__init__(q, item_model)
        self.max_iter = max_iter

    def _learn(self, scores: Integers, is_partial: Table) -> None:
        require_number("max_iter", self.max_iter, Integral, 1)
        classes, nearest = reduced_classes(self.q_.entries, self.profiles_), self._nearest(scores)
        before, self.n_iter_ = nearest[:0], 0
        while self.n_iter_ < self.max_iter and not np.array_equal(before, nearest):
            for item, ideal in enumerate(self.ideal_responses_):
                members, size = classes[item, nearest], classes[item].max() + 1
                right, wrong = (np.bincount(members, scores[:, item] == x, size) for x in (1, 0))
                right, total = right[classes[item]], (right + wrong)[classes[item]]
                np.divide(right, total, out=ideal, where=is_partial[item] & (total > 0))
            before, nearest = nearest, self._nearest(scores)
            self.n_iter_ += 1
