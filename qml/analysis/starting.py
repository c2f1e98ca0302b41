"""A quicker start for the short commands, most of whose time goes on imports."""

import sys
from contextlib import suppress
from types import ModuleType


def import_scikit_learn() -> None:
    """Load its base without `scipy.stats`, which it names and which takes longer than the rest.

    SciPy loads that at its first use. Only for a process of ours, before any thread has started.
    """
    if "scipy.stats" not in sys.modules:
        sys.modules["scipy.stats"] = ModuleType("scipy.stats")
        with suppress(ImportError, AttributeError):  # a release that does use it is loaded later
            import sklearn.base  # noqa: F401
        del sys.modules["scipy.stats"]
