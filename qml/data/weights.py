"""Weights of persons. They are sampling weights, whatever their values, unless declared counts."""

import numpy as np
import pandas as pd

from qml.arguments import require_choice
from qml.arrays import Floats
from qml.data.names import listing
from qml.errors import InputError

WEIGHT_KINDS = ("sampling", "counts")


def read_weights(values: pd.Series, kind: str = "sampling") -> Floats:
    """Counts of persons as they are, and sampling weights as `effective_weights`."""
    require_choice("weight_kind", kind, WEIGHT_KINDS)
    weights = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            "sample_weight must hold numbers that are finite, not negative, and not all zero; it "
            f"has {_whose(values[bad])}. A weight of 0 leaves a person out."
        )
    if not weights.any():
        raise InputError("sample_weight must be finite, not negative, and not all zero.")
    if kind == "sampling":
        return effective_weights(weights)
    if (bad := ~np.isclose(weights, weights.round(), rtol=1e-12, atol=0)).any():
        raise InputError(
            f"Counts of persons must be whole numbers, but there is {_whose(values[bad])}. If "
            "these are sampling weights, use --weight, or leave out weight_kind='counts'."
        )
    return weights.round()


def effective_weights(weights: Floats) -> Floats:
    """Sampling weights, scaled to add up to Kish's effective sample size ``(sum w)² / sum w²``.

    Whatever takes weights as numbers of persons then has about the precision of the sample.
    """
    relative = weights / weights.max()
    return (relative * (relative.sum() / (relative @ relative))).round(12)


def _whose(values: pd.Series) -> str:
    return f"{listing(values, 4)} for person {listing(values.index, 4)}"
