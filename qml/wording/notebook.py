"""How the tagger and the reviser show what they found in a notebook."""

from abc import ABC, abstractmethod
from html import escape
from typing import Any

import pandas as pd

from qml.estimator import Estimator

_MOST_ROWS = 20


class SuggestingEstimator(Estimator, ABC):
    """Once fitted, it is shown as its `summary` above the first rows of its suggestions."""

    @abstractmethod
    def summary(self) -> str:
        """What was found, in a sentence."""

    @abstractmethod
    def _rows_to_show(self) -> pd.DataFrame:
        """The suggestions, the surest first."""

    @property
    def _repr_html_(self) -> Any:
        # scikit-learn's own view, of the arguments, serves until there is something to show.
        return self._as_html if hasattr(self, "q_matrix_") else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle

    def _as_html(self) -> str:
        rows, parts = self._rows_to_show(), [f"<p>{escape(self.summary())}</p>"]
        if len(rows):
            shown = rows.head(_MOST_ROWS)
            parts.append(shown.to_html(index=False, na_rep="", float_format="{:.2f}".format))
        if len(rows) > _MOST_ROWS:
            parts.append(f"<p>{len(rows) - _MOST_ROWS:,} more are not shown.</p>")
        return "".join(parts)
