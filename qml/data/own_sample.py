"""Recognising a fit's own sample, so that a diagnostic treats it as the fit did."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

import numpy as np

from qml.arrays import Floats
from qml.data.answer_log import AnswerLog
from qml.data.names import listing
from qml.data.response_data import ResponseData
from qml.errors import InputError

_ARGUMENTS = {
    "weights": "sample_weight",
    "groups": "groups",
    "clusters": "clusters",
    "administered": "administered",
}


@dataclass(frozen=True, eq=False)
class OwnSample:
    """What went with a fit's responses. A saved model keeps only that there was something.

    Attributes
    ----------
    digest : str
        Of the scores, in any order of the rows. It is left empty for as long as there is `data`.
    given : tuple of str
        The fields of `ResponseData` that the fit had besides.
    answered : array of shape (n_items,), or None for as long as there is `data`
    data : ResponseData, or None once saved or pickled
    """

    digest: str
    given: tuple[str, ...]
    answered: Floats | None = None
    data: ResponseData | None = None

    @classmethod
    def of(cls, data: ResponseData) -> Self:
        given = tuple(name for name in _ARGUMENTS if getattr(data, name) is not None)
        return cls("", given, None, data)

    def __getstate__(self) -> dict[str, Any]:
        return {"digest": self._digest, "given": self.given, "answered": self.shares_answering}

    @property
    def shares_answering(self) -> Floats | None:
        """The weighted share of the persons who answered each item."""
        if self.data is None:
            return self.answered
        return self.data.frequencies @ (AnswerLog.of(self.data.scores).cells > 0) / self.data.size

    @cached_property
    def _digest(self) -> str:
        return self.digest if self.data is None else _digest_of(self.data)

    def is_same(self, data: ResponseData) -> bool:
        """Whether these are the fit's own responses, in whatever order."""
        return data is self.data or _digest_of(data) == self._digest

    def completing(self, data: ResponseData, needed: tuple[str, ...]) -> ResponseData:
        """`data` with those `needed` fields that it lacks, if these are the fit's own responses."""
        lacking = [name for name in self.given if name in needed and getattr(data, name) is None]
        if not lacking or not self.is_same(data):
            return data
        if self.data is None or not np.array_equal(data.row_keys(), self.data.row_keys()):
            arguments = listing([_ARGUMENTS[name] for name in lacking], quote=False)
            raise InputError(
                f"These are the responses that the model was fitted to with {arguments}, which it "
                "cannot match to them after being saved, or in another order. Pass them here too."
            )
        lacking += ["weight_kind"] * ("weights" in lacking)
        return replace(data, **{name: getattr(self.data, name) for name in lacking})


def _digest_of(data: ResponseData) -> str:
    return sha256(np.sort(data.row_keys()).tobytes()).hexdigest()
