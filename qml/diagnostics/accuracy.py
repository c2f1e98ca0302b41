"""How often a classification is right, and how often a parallel test would repeat it."""

import numpy as np
import pandas as pd
from scipy import special

from qml.arrays import Floats, Table
from qml.diagnostics.classification import DecisionRule, decide, entropy
from qml.diagnostics.consistency import AttributeTally
from qml.diagnostics.diagnosis import Diagnosis
from qml.diagnostics.sample import Sample, answered_sample, ratio
from qml.models.predictions import Predictions
from qml.profiles import profile_index

WHOLE_PROFILE = "whole profile"


def classification_accuracy(
    model: Predictions,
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
        ``certainty``, which is 1 less the mean entropy as a share of the largest possible. An
        attribute counts the persons who answered any of its items. A model that lists no profiles
        has NaN for the whole profile, and its consistency is simulated.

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
    size, profiles = sample.person_weights.sum(), sample.model.profiles
    decisions = decide(sample, method)[0]
    # Taking persons in order of their verdict lets the table of verdict by true profile be summed
    # one row at a time. Whole, it has up to 4^K cells.
    verdicts = profile_index(decisions)
    order = np.argsort(verdicts, kind="stable")
    decisions, verdicts = decisions[order], verdicts[order]
    sample = Sample(sample.posterior, sample.data.take(order))
    tally, entropies = AttributeTally(profiles), np.zeros(profiles.shape[1] + 1)
    right, indices = 0.0, profile_index(profiles)
    everybody, squares, unfinished = np.zeros((3, len(profiles)))
    last = -1
    for block in sample.model.diagnoses(sample.data):
        rows, posterior, weights = block.rows, block.by_profile, sample.person_weights[block.rows]
        tally.add(posterior, decisions[rows], sample.verdict_weights(rows))
        entropies[:-1] += (sample.verdict_weights(rows) * _bits(block.mastery)).sum(axis=0)
        entropies[-1] += weights @ entropy(posterior) / np.log(len(profiles))
        everybody += weights @ posterior
        given, starts = np.unique(verdicts[rows], return_index=True)
        persons = np.add.reduceat(posterior * weights[:, None], starts)
        right += persons[given[:, None] == indices].sum()
        if given[0] == last:
            persons[0] += unfinished
            squares -= unfinished**2
        squares += (persons**2).sum(axis=0)
        unfinished, last = persons[-1], given[-1]
    repeated = (squares / np.maximum(everybody, np.finfo(float).tiny)).sum()
    columns = {
        "accuracy": [*tally.accuracy(), right / size],
        "consistency": [*tally.consistency(), repeated / size],
        "certainty": 1 - ratio(entropies, np.append(tally.persons.sum(axis=0), size)),
    }
    return pd.DataFrame(columns, index)


def _by_attribute_alone(sample: Sample) -> pd.DataFrame:
    diagnosis = Diagnosis.of(sample)
    columns = {
        "accuracy": diagnosis.accuracy(),
        "consistency": diagnosis.consistency(),
        "certainty": 1 - sample.mean_of_verdicts(_bits(diagnosis.mastery)),
    }
    return pd.DataFrame(columns, sample.posterior.q.attributes)


def _bits(mastery: Floats) -> Floats:
    return (special.entr(mastery) + special.entr(1 - mastery)) / np.log(2)
