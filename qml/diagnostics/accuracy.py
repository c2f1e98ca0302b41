"""How often a classification is right, and how often a parallel test would repeat it."""

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Integers, Table
from qml.diagnostics.classification import DecisionRule, decide, entropy
from qml.diagnostics.sample import Sample, answered_sample
from qml.models.base import DiagnosisModel
from qml.profiles import all_profiles, profile_index

WHOLE_PROFILE = "whole profile"


class AttributeTally:
    """Expected persons in each true profile, by the decision on each attribute."""

    def __init__(self, profiles: Integers) -> None:
        self.profiles = profiles
        self.persons, self.passed = np.zeros(len(profiles)), np.zeros(profiles.shape)

    def add(self, posterior: Floats, decisions: Integers, weights: Floats) -> None:
        """Add persons by their posterior (person, profile) and decisions (person, attribute)."""
        self.persons += weights @ posterior
        self.passed += posterior.T @ (decisions * weights[:, None])

    def accuracy(self) -> Floats:
        """The expected share of right decisions on each attribute (Wang et al., 2015)."""
        right = np.where(self.profiles, self.passed, self.persons[:, None] - self.passed)
        return right.sum(axis=0) / self.persons.sum()

    def consistency(self) -> Floats:
        """The probability of the same decision on a parallel test (Johnson & Sinharay, 2018)."""
        occupied = self.persons > 0
        rates = self.passed[occupied] / self.persons[occupied, None]
        return np.average(rates**2 + (1 - rates) ** 2, axis=0, weights=self.persons[occupied])


def mastery_and_consistency(sample: Sample) -> tuple[Floats, Floats]:
    """Each person's probabilities, and the consistency of the decisions on each attribute.

    Without a list of profiles, persons are told apart by the one attribute alone.
    """
    model, data = sample.posterior, sample.data
    if model.lists_profiles:
        model = sample.model
        tally, mastery = (
            AttributeTally(model.profiles),
            np.empty((len(data), len(model.q.attributes))),
        )
        for block in model.diagnoses(data):
            mastery[block.rows] = block.mastery
            tally.add(block.by_profile, block.mastery > 0.5, sample.weights[block.rows])
        return mastery, tally.consistency()
    mastery, consistency = np.nan_to_num(model.mastery(data), copy=False), []
    for column in mastery.T[:, :, None]:
        tally = AttributeTally(all_profiles(1))
        tally.add(np.hstack([1 - column, column]), column > 0.5, sample.weights)
        consistency.append(tally.consistency())
    return mastery, np.concatenate(consistency)


def classification_accuracy(
    model: DiagnosisModel,
    X: Table,
    method: DecisionRule = "marginal",
    sample_weight: Floats | None = None,
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """The accuracy and consistency of `classify`, if the model is true.

    With A_lc the expected share of persons who have profile l and are given decision c, accuracy
    is the sum of A_lc over right decisions, and consistency is ``sum_l sum_c A_lc² / π_l``.

    Parameters
    ----------
    model, X, method, administered
        As for `classify`. The R package GDINA's accuracy is that of ``method="map"``.
    sample_weight : array of shape (n_persons,), optional

    Returns
    -------
    DataFrame of shape (n_attributes + 1, 3)
        For each attribute and then the ``"whole profile"``: ``accuracy``, ``consistency``, and
        ``certainty``, which is 1 less the mean entropy as a share of the largest possible. An item
        bank has NaN for the whole profile.

    References
    ----------
    Wang, W., Song, L., Chen, P., Meng, Y., & Ding, S. (2015). Journal of Educational Measurement,
    52, 457-476.

    Johnson, M. S., & Sinharay, S. (2018). Journal of Educational Measurement, 55, 635-664.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> table = qml.classification_accuracy(model, X)
    >>> bool((table["accuracy"] > table["consistency"]).all())
    True
    """
    sample = answered_sample(model, X, sample_weight, administered, by_group=False)
    index = pd.Index([*sample.posterior.q.attributes, WHOLE_PROFILE])
    if method == "marginal" and not sample.posterior.lists_profiles:
        return _by_attribute_alone(sample).reindex(index)
    size, profiles = sample.data.size, sample.model.profiles
    decisions = decide(sample, method)[0]
    # Taking persons in order of their verdict lets the table of verdict by true profile be summed
    # one row at a time. Whole, it has up to 4^K cells.
    verdicts = profile_index(decisions)
    order = np.argsort(verdicts, kind="stable")
    data, decisions, verdicts = sample.data.take(order), decisions[order], verdicts[order]
    tally, entropies = AttributeTally(profiles), np.zeros(profiles.shape[1] + 1)
    right, indices = 0.0, profile_index(profiles)
    squares, unfinished, last = np.zeros(len(profiles)), np.zeros(len(profiles)), -1
    for block in sample.model.diagnoses(data):
        rows, posterior, weights = block.rows, block.by_profile, data.frequencies[block.rows]
        tally.add(posterior, decisions[rows], weights)
        entropies += weights @ _relative_entropies(posterior, block.mastery)
        given, starts = np.unique(verdicts[rows], return_index=True)
        persons = np.add.reduceat(posterior * weights[:, None], starts)
        right += persons[given[:, None] == indices].sum()
        if given[0] == last:
            persons[0] += unfinished
            squares -= unfinished**2
        squares += (persons**2).sum(axis=0)
        unfinished, last = persons[-1], given[-1]
    repeated = (squares / np.maximum(tally.persons, np.finfo(float).tiny)).sum()
    columns = {
        "accuracy": [*tally.accuracy(), right / size],
        "consistency": [*tally.consistency(), repeated / size],
        "certainty": 1 - entropies / size,
    }
    return pd.DataFrame(columns, index)


def _by_attribute_alone(sample: Sample) -> pd.DataFrame:
    mastery, consistency = mastery_and_consistency(sample)
    shares = sample.weights / sample.data.size
    columns = {
        "accuracy": shares @ np.maximum(mastery, 1 - mastery),
        "consistency": consistency,
        "certainty": 1 - shares @ _bits(mastery),
    }
    return pd.DataFrame(columns, sample.posterior.q.attributes)


def _bits(mastery: Floats) -> Floats:
    return (special.entr(mastery) + special.entr(1 - mastery)) / np.log(2)


def _relative_entropies(posterior: Floats, mastery: Floats) -> Floats:
    """Each person's entropy on each attribute and on the profile, as a share of the largest."""
    return np.column_stack([_bits(mastery), entropy(posterior) / np.log(posterior.shape[1])])
