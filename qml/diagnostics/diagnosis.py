"""One pass over the persons, from which every table of persons or attributes is made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats
from qml.diagnostics.classification import entropy
from qml.diagnostics.consistency import AttributeTally, simulated_consistency
from qml.diagnostics.sample import Sample
from qml.profiles import most_probable, profile_labels


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The diagnosis of a sample's persons.

    Attributes
    ----------
    mastery : array of shape (n_persons, n_attributes)
        NaN for a person with no answers.
    profiles : dict
        Columns on each person's most probable profile; none if the model lists no profiles.
    tally : AttributeTally, or None if the model lists no profiles
    """

    sample: Sample
    mastery: Floats
    profiles: dict[str, Any]
    tally: AttributeTally | None

    @classmethod
    def of(cls, sample: Sample) -> "Diagnosis":
        if not sample.posterior.lists_profiles:
            return cls(sample, sample.posterior.mastery(sample.data), {}, None)
        model, n_persons = sample.model, len(sample.data)
        mastery = np.empty((n_persons, len(model.q.attributes)))
        (highest, spread), tally = np.empty((2, n_persons)), AttributeTally(model.profiles)
        best, ties = np.empty(n_persons, int), np.empty(n_persons, bool)
        for block in model.diagnoses(sample.data):
            rows, posterior = block.rows, block.by_profile
            mastery[rows], spread[rows] = block.mastery, entropy(posterior)
            best[rows], ties[rows] = most_probable(posterior)
            highest[rows] = posterior[np.arange(len(posterior)), best[rows]]
            tally.add(posterior, block.mastery > 0.5, sample.verdict_weights(rows))
        mastery[~sample.data.answered] = np.nan
        profiles = {
            "profile": np.array(profile_labels(model.profiles), dtype=object)[best],
            "profile_posterior": highest,
            "tie": pd.array(ties, dtype="boolean"),
            "entropy": spread,
        }
        return cls(sample, mastery, profiles, tally)

    def accuracy(self) -> Floats:
        """The expected share of right verdicts on each attribute (Wang et al., 2015)."""
        return self.sample.mean_of_verdicts(np.maximum(self.mastery, 1 - self.mastery))

    def consistency(self) -> Floats:
        """The probability of the same verdict on a parallel test."""
        return self.tally.consistency() if self.tally else simulated_consistency(self.sample)
