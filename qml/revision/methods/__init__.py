"""Revision methods. To add one, write its class in a new file and name it here."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qml.errors import InputError
from qml.revision.methods.beta import Beta
from qml.revision.methods.delta import Delta
from qml.revision.methods.forest import EntryForest
from qml.revision.methods.gdi import GDI
from qml.revision.methods.hull import Hull
from qml.revision.methods.lasso import Lasso
from qml.revision.methods.mlr_b import MLRB
from qml.revision.methods.published import PublishedForest
from qml.revision.methods.rss import RSS
from qml.revision.methods.wald import Wald
from qml.revision.task import Method

METHODS: dict[str, Callable[[], Method]] = {
    "forest": EntryForest,
    "rf-p": partial(PublishedForest, "rf-p"),
    "rf-l": partial(PublishedForest, "rf-l"),
    "rf-r": partial(PublishedForest, "rf-r"),
    "gdi": GDI,
    "gdi-predicted": partial(GDI, "predicted"),
    "gdi-iterated": partial(GDI, "predicted", "test-attribute"),
    "wald-ic": partial(Wald, "incomplete"),
    "wald-xpd": partial(Wald, "complete"),
    "hull": Hull,
    "hull-once": partial(Hull, iterate=None),
    "hull-mcfadden": partial(Hull, "mcfadden"),
    "mlr-b": MLRB,
    "delta": Delta,
    "rss": RSS,
    "beta": Beta,
    "lasso": Lasso,
}


def as_method(method: Any) -> Method:
    """A method from its name, from the file that ``qml train`` wrote, or as it is."""
    if isinstance(method, str) and method.strip().lower() in METHODS:
        return METHODS[method.strip().lower()]()
    found = method
    if isinstance(method, str | Path) and Path(method).is_file():
        from qml.storage import load

        found = load(method)
    if isinstance(found, type) or not hasattr(found, "revise"):
        raise InputError(
            f"method must be one of {', '.join(METHODS)}, a reviser object, or a file "
            f"written by qml train; got {method!r}."
        )
    return found
