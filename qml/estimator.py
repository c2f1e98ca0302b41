"""The base of qml's estimators, which take whole tables as arguments and must not print them."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

_MOST_ENTRIES = 12  # of an argument that is printed whole


class Estimator(BaseEstimator):
    """Printed as scikit-learn prints it, but with the size in the place of each large argument."""

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return BaseEstimator.__repr__(_abridged(self), N_CHAR_MAX)


class _Size(str):
    def __repr__(self) -> str:
        return f"<{self}>"


def _abridged(value: Any) -> Any:
    if isinstance(value, BaseEstimator):
        value = copy(value)
        vars(value).update({name: _abridged(at) for name, at in value.get_params(False).items()})
        return value
    kind, shape = type(value).__name__, getattr(getattr(value, "entries", value), "shape", ())
    if len(shape) > 1 or isinstance(value, pd.Series) or np.prod(shape) > _MOST_ENTRIES:
        return _Size(f"{kind} {' × '.join(map(str, shape))}")
    if isinstance(value, list | tuple | set | dict) and len(value) > _MOST_ENTRIES:
        return _Size(f"{kind} of {len(value)}")
    return type(value)(map(_abridged, value)) if type(value) in (list, tuple) else value
