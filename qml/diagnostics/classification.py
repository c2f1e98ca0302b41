"""Turning a posterior into a decision about each attribute."""

from collections.abc import Iterator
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
    """
    sample = as_sample(model, X, administered=administered)
    decisions, ties = decide(sample, method)
    table = pd.DataFrame(decisions.astype(int), sample.persons, model.q_.attributes)
    table = table.where(np.broadcast_to(sample.answered[:, None], table.shape))
    table.insert(table.shape[1], "tie", ties & sample.answered, allow_duplicates=True)
    return table


def decide(sample: Sample, method: DecisionRule) -> tuple[Integers, Booleans]:
    """The decisions (person, attribute) of one method, and which persons' were ties."""
    require_choice("method", method, get_args(DecisionRule))
    profiles = sample.model.profiles_
    decisions = np.empty((len(sample.scores), profiles.shape[1]), np.int8)
    ties = np.empty(len(sample.scores), bool)
    blocks = _likelihood_blocks(sample) if method == "mle" else sample.profile_blocks()
    for rows, posterior, _ in blocks:
        if method == "marginal":
            mastery = sample.model._mastery(posterior)
            decisions[rows] = mastery > 0.5
            ties[rows] = (abs(mastery - 0.5) < _ROUNDING).any(axis=1)
        else:
            best, ties[rows] = most_probable(posterior)
            decisions[rows] = profiles[best]
    return decisions, ties


def entropy(posterior: Floats) -> Floats:
    """The entropy of each row in nats: 0 for certainty, ln(n_profiles) for no idea."""
    return -np.einsum("ij,ij->i", posterior, np.log(np.maximum(posterior, np.finfo(float).tiny)))


def _likelihood_blocks(sample: Sample) -> Iterator[tuple[slice, Floats, Floats]]:
    """The posterior if all profiles were equally common, which follows the likelihood."""
    n_profiles = len(sample.model.profiles_)
    prior = np.repeat(sample.classes.shares.mean(axis=1), n_profiles)
    for rows, posterior, log_likelihoods in sample.blocks_under(prior):
        yield rows, posterior.reshape(len(posterior), -1, n_profiles).sum(axis=1), log_likelihoods
