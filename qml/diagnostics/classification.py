"""Turning a posterior into a decision about each attribute."""

from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from qml.arguments import require_choice
from qml.arrays import Booleans, Floats, Integers, Table
from qml.diagnostics.sample import Sample, as_sample
from qml.models.base import DiagnosisModel
from qml.profiles import most_probable

DecisionRule: TypeAlias = Literal["marginal", "map", "mle"]

_ROUNDING = 1e-12


def classify(
    model: DiagnosisModel,
    X: Table,
    method: DecisionRule = "marginal",
    *,
    administered: Table | None = None,
) -> pd.DataFrame:
    """Each person's attributes, and whether another verdict was just as good.

    Parameters
    ----------
    model : a fitted diagnosis model
    X : DataFrame or array of shape (n_persons, n_items)
    method : {"marginal", "map", "mle"}
        Each attribute by its own probability; the most probable profile; or the profile under
        which the answers are most likely, however rare it is.
    administered : bool table of shape (n_persons, n_items), optional

    Returns
    -------
    DataFrame of shape (n_persons, n_attributes + 1)
        0 or 1 for each attribute (NaN for a person with no answers), then ``tie``. Of tied
        profiles, the one with the fewest attributes is given.

    See Also
    --------
    classification_accuracy : How often these decisions are right.

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3, n_items=12)
    >>> X, q = test.responses, test.q_matrix
    >>> model = qml.GDINA(q).fit(X)
    >>> qml.classify(model, X, method="map").columns.tolist()
    ['A1', 'A2', 'A3', 'tie']
    """
    sample = as_sample(model, X, administered=administered)
    decisions, ties = decide(sample, method)
    table = pd.DataFrame(decisions.astype(int), sample.data.index, sample.posterior.q.attributes)
    table = table.where(np.broadcast_to(sample.data.answered[:, None], table.shape))
    table.insert(table.shape[1], "tie", ties & sample.data.answered, allow_duplicates=True)
    return table


def decide(sample: Sample, method: DecisionRule) -> tuple[Integers, Booleans]:
    """The decisions (person, attribute) of one method, and which persons' were ties."""
    require_choice("method", method, get_args(DecisionRule))
    if method == "marginal":
        mastery = sample.posterior.mastery(sample.data)
        return (mastery > 0.5).astype(np.int8), abs(mastery - 0.5).min(axis=1) < _ROUNDING
    profiles = sample.model.profiles
    decisions = np.empty((len(sample.scores), profiles.shape[1]), np.int8)
    ties = np.empty(len(sample.scores), bool)
    blocks = sample.model.diagnoses(sample.data)
    if method == "mle":  # with all profiles equally common, the posterior follows the likelihood
        prior = sample.model.joint_proportions.mean(axis=1).repeat(len(profiles))
        blocks = sample.model.posteriors(sample.data, prior)
    for block in blocks:
        best, ties[block.rows] = most_probable(block.by_profile)
        decisions[block.rows] = profiles[best]
    return decisions, ties


def entropy(posterior: Floats) -> Floats:
    """The entropy of each row in nats: 0 for certainty, ln(n_profiles) for no idea."""
    return -np.einsum("ij,ij->i", posterior, np.log(np.maximum(posterior, np.finfo(float).tiny)))
