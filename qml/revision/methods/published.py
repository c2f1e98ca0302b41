"""The random forests of Qin & Guo (2023): RF-P, RF-L and RF-R."""

import numpy as np

from qml.arguments import require_choice
from qml.arrays import Booleans, Floats
from qml.errors import InputError
from qml.forests.forest import Forest
from qml.profiles import all_profiles
from qml.revision.candidates import Candidates
from qml.revision.shipped import find_model
from qml.revision.task import Method, Revision, Task

INDICES = {"rf-p": "pvaf", "rf-l": "log_likelihood_proportion", "rf-r": "r_proportion"}
FEATURE_VERSION = 1
MAX_PUBLISHED_ATTRIBUTES = 8


class PublishedForest(Method):
    """Classify each item into a q-vector, from one index evaluated at every candidate.

    Parameters
    ----------
    name : {"rf-p", "rf-l", "rf-r"}
        Which index: PVAF, the log-likelihood proportion, or the R-statistic proportion.
    forest : Forest, optional
        With one output for each candidate. By default, the one trained for this many attributes.

    References
    ----------
    Qin, H., & Guo, L. (2023). Using machine learning to improve Q-matrix validation.
    *Behavior Research Methods*.

    Examples
    --------
    >>> test = qml.simulate(quality="high", wrong=0.1)
    >>> reviser = qml.QMatrixReviser(test.q_matrix, qml.PublishedForest()).fit(test.responses)
    >>> int((reviser.q_matrix_ != test.true_q_matrix).sum().sum())  # of 8 wrong entries
    0
    """

    def __init__(self, name: str = "rf-r", forest: Forest | None = None) -> None:
        self.name = name
        self.forest = forest

    def revise(self, task: Task) -> Revision:
        self.forest_for(task.q.shape[1])  # so that a missing forest is named before any fit
        return self.decide(item_features(task.candidates(), self.name), task.allowed)

    def decide(self, features: Floats, allowed: Booleans | bool = True) -> Revision:
        """The allowed q-vector with the most votes, for each row of `item_features`."""
        n_attributes = features.shape[1].bit_length()
        vectors = all_profiles(n_attributes)[1:]
        votes = (self.forest_for(n_attributes).predict(features) + 1e-9) * allowed
        return Revision(vectors[votes.argmax(axis=1)], votes @ vectors / votes.sum(axis=1)[:, None])

    def forest_for(self, n_attributes: int) -> Forest:
        """The forest to use; if there is none, the error says how to make it."""
        require_choice("name", self.name, INDICES)
        forest = self.forest or getattr(find_model(self.name, n_attributes), "forest", None)
        if forest is not None and forest.n_features == 2**n_attributes - 1:
            return forest
        if n_attributes > MAX_PUBLISHED_ATTRIBUTES:
            raise InputError(
                f"{self.name} serves at most {MAX_PUBLISHED_ATTRIBUTES} attributes, and this "
                f"Q-matrix has {n_attributes}. The default method, forest, serves any number."
            )
        problem = "This forest was not trained" if forest else f"There is no {self.name} forest"
        raise InputError(
            f"{problem} for {n_attributes} attributes. The default method serves any number; or "
            f"make the published forests with: qml train published --attributes {n_attributes}"
        )


def item_features(candidates: Candidates, name: str) -> Floats:
    """What the forest `name` sees of each item, of shape (n_items, n_candidates)."""
    return np.clip(getattr(candidates, INDICES[name]), -1e6, 1e6)
