"""The methods of a study: their labels, and the names under which their results are saved."""

import copy
import inspect
import runpy
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
from sklearn.base import BaseEstimator

import qml
from qml.arrays import Floats, Integers
from qml.errors import InputError
from qml.revision.methods import as_method
from qml.revision.methods.forest import EntryForest
from qml.revision.methods.published import PublishedForest
from qml.revision.prepared import PreparedTest
from qml.revision.runs import prepare_revision
from qml.revision.shipped import model_path
from qml.revision.task import Method
from qml.simulation.grid import PlannedTest
from qml.simulation.recovery import q_recovery
from qml.simulation.simulate import SimulatedTest
from qml.study.diagnosing import ESTIMATORS, Diagnoser, estimator_label, is_estimator

Entrant = Method | Diagnoser | None
"""None leaves the Q-matrix unchanged."""

REVISION_MEASURES = ("qrr", "tpr", "tnr", "osr", "usr", "vrr", "changed")

_helpers: dict[str, Path] = {}
"""The files that users' scripts have imported from their own folders, by module."""


class Trial:
    """One test of a study, in the forms that its methods share. Each is made when first needed."""

    def __init__(self, planned: PlannedTest) -> None:
        self.planned = planned

    @cached_property
    def for_revision(self) -> tuple[PreparedTest, Integers]:
        return prepare_revision(self.planned)

    @cached_property
    def for_diagnosis(self) -> SimulatedTest:
        return self.planned.simulate()


def label_methods(methods: Any) -> dict[str, Entrant]:
    """Entrants by label, from one method, a list or a mapping. "unchanged" leads any revisers."""
    if isinstance(methods, Mapping):
        pairs = [(str(label), method) for label, method in methods.items()]
    else:
        listed = methods if isinstance(methods, list | tuple) else [methods]
        pairs = [(_label(method), method) for method in listed]
    if not pairs:
        raise InputError("Name at least one method.")
    labelled: dict[str, Entrant] = {"unchanged": None}  # what every reviser has to beat
    for label, method in pairs:
        if label == method == "unchanged":
            continue
        if label in labelled:
            raise InputError(f"Two methods are called {label!r}. Give each a name of its own.")
        labelled[label] = _as_entrant(_from_script(method) if _names_script(method) else method)
    if sum(isinstance(method, Diagnoser) for method in labelled.values()) == len(pairs):
        del labelled["unchanged"]
    return labelled


def fingerprint(method: Entrant, attribute_counts: set[int]) -> str:
    """Changes with the method's options, its trained model and, for a user's code, its file."""
    parts: list[Any] = [qml.__version__, type(method).__name__]
    if isinstance(method, PublishedForest):
        for count in sorted(attribute_counts - {1}):
            method.forest_for(count)
    if (
        isinstance(method, PublishedForest | EntryForest)
        and getattr(method, "forest", None) is None
    ):
        name = getattr(method, "name", "forest")
        paths = {model_path(name, count) for count in attribute_counts}
        parts += [path.read_bytes() for path in sorted(filter(None, paths))]
    try:
        for step in method.steps if isinstance(method, Diagnoser) else [method]:
            parts += map(_sources, _users_code(step))
        return joblib.hash([*parts, getattr(method, "__dict__", None)])
    except Exception:  # what cannot be recognised again is never taken from a checkpoint
        return uuid.uuid4().hex


def measures_of(method: Entrant) -> tuple[str, ...]:
    return method.measures if isinstance(method, Diagnoser) else REVISION_MEASURES


def measure(method: Entrant, trial: Trial) -> tuple[Floats]:
    """The values of the method's `measures_of` on one test."""
    if isinstance(method, Diagnoser):
        return (method.measure(trial.for_diagnosis),)
    test, truth = trial.for_revision
    if not _is_own(method):
        # Whatever a user's reviser alters must reach neither other methods nor later tests.
        method, test = copy.deepcopy((method, test))
    expert, revised = test.q.entries, test.revise(method).q
    return (np.append(q_recovery(truth, expert, revised), (revised != expert).sum()),)


def _as_entrant(method: Any) -> Entrant:
    if isinstance(method, str) and (name := method.strip().lower()) in ESTIMATORS:
        method = ESTIMATORS[name]()
    if is_estimator(method):
        return Diagnoser(method)
    try:
        return as_method(method)
    except InputError as error:
        others = f"A study also takes an estimator, or one of {', '.join(ESTIMATORS)}."
        raise InputError(f"{error} {others}") from None


def _is_own(method: Any) -> bool:
    return method is None or type(method).__module__.startswith(("qml.", "sklearn."))


def _users_code(step: Any) -> list[Any]:
    """The user's classes and functions in a step, such as that of a `FunctionTransformer`."""
    settings = step.get_params().values() if isinstance(step, BaseEstimator) else []
    estimators = [step, *(value for value in settings if isinstance(value, BaseEstimator))]
    functions = [value.func if isinstance(value, partial) else value for value in settings]
    classes = [type(estimator) for estimator in estimators if not _is_own(estimator)]
    return [*classes, *filter(inspect.isfunction, functions)]


def _sources(code: Any) -> list[str]:
    """The files of a user's class or function, and the `_helpers`; raises if it has none."""
    texts, methods = set(), dict(inspect.getmembers(code, inspect.isfunction)).values()
    for function in methods if inspect.isclass(code) else [code]:
        if function.__module__.split(".")[0] not in ("qml", "sklearn"):
            with suppress(OSError):  # as for what `dataclass` writes
                texts.add("".join(inspect.findsource(function)[0]))
    if not texts:
        raise OSError(f"{code.__name__} has no source file")
    return sorted(
        texts | {file.read_text("latin-1") for file in _helpers.values() if file.exists()}
    )


def _label(method: Any) -> str:
    if _names_script(method):
        return method.rpartition(":")[2]
    if isinstance(method, str | Path):
        return Path(method).name.removesuffix(".skops")
    if is_estimator(method):
        return estimator_label(method)
    return getattr(method, "name", None) or type(method).__name__


def _names_script(method: Any) -> bool:
    return isinstance(method, str) and method.rpartition(":")[0].endswith(".py")


def _from_script(reference: str) -> Any:
    """The object, or an instance of the class, that ``file.py:Name`` stands for."""
    script, _, name = reference.rpartition(":")
    try:
        found = _run_script(Path(script).resolve())[name]
        return found() if isinstance(found, type) else found
    except Exception as error:  # the user's own code
        raise InputError(
            f"{reference} cannot be loaded: {type(error).__name__}: {error}"
        ) from error


def _run_script(script: Path) -> dict[str, Any]:
    """The script's names. It may import the files beside it, though they shadow no library."""
    if str(script.parent) not in sys.path:
        sys.path.append(str(script.parent))
    for name in _helpers:  # they may have been edited since
        sys.modules.pop(name, None)
    known, names = set(sys.modules), runpy.run_path(str(script))
    for name in sys.modules.keys() - known:
        file = Path(getattr(sys.modules[name], "__file__", None) or "built-in")
        if file.with_suffix("").is_relative_to(script.parent / name.split(".")[0]):
            _helpers[name] = file
            cloudpickle.register_pickle_by_value(sys.modules[name])  # workers may lack the path
    return names
