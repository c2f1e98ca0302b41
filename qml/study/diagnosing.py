"""Diagnosis models and imputers as the methods of a study."""

import inspect
from collections.abc import Callable
from functools import partial
from time import thread_time
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator, clone

import qml
from qml.arrays import Floats
from qml.engine.items import NAMED_MODELS
from qml.parallel import thread_limit
from qml.simulation.recovery import calibration_error, profile_recovery
from qml.simulation.simulate import SimulatedTest

DIAGNOSIS_MEASURES = ("pmr", "mmr", "stated", "brier", "ece", "seconds")
IMPUTATION_MEASURES = ("filled", "filled_right")

ESTIMATORS: dict[str, Callable[[], Any]] = {
    **{name: partial(qml.GDINA, None, name) for name in NAMED_MODELS},
    "npc": partial(qml.NPC, None),
    "gnpc": partial(qml.GNPC, None),
    "rfti": partial(qml.RFTIImputer, None),
}
"""The estimators that a study takes by name."""

_warmed_up: set[bytes] = set()


class Diagnoser:
    """Any imputers, and then a diagnosis model, which is G-DINA if the estimator has none.

    Parameters
    ----------
    estimator : a diagnosis model, an imputer, or a Pipeline of them
        Each test's own Q-matrix takes the place of any that it has.
    """

    def __init__(self, estimator: Any) -> None:
        self.steps = [_with_q_matrix(step, None) for step in _steps(estimator)]
        if not hasattr(self.steps[-1], "predict"):
            self.steps.append(qml.GDINA(None))

    @property
    def measures(self) -> tuple[str, ...]:
        return DIAGNOSIS_MEASURES + (IMPUTATION_MEASURES if len(self.steps) > 1 else ())

    def measure(self, test: SimulatedTest) -> Floats:
        """The value of each of the `measures` on this test."""
        # On one thread, the time is this method's own, whatever else the machine is doing.
        with thread_limit(1):
            if (steps := cloudpickle.dumps(self.steps)) not in _warmed_up:
                self._diagnose(test)  # a process's first run also loads the compiled code
                _warmed_up.add(steps)
            start = thread_time()
            filled, mastery = self._diagnose(test)
            seconds = thread_time() - start
        truth, is_given = test.profiles.to_numpy(), ~np.isnan(mastery)
        values = profile_recovery(truth, np.where(is_given, mastery > 0.5, np.nan)).to_dict()
        if hasattr(self.steps[-1], "predict_proba"):
            values |= _calibration(mastery[is_given], truth[is_given])
        values |= {"seconds": seconds} | _filling(test, filled)
        return np.array([values.get(measure, np.nan) for measure in self.measures])

    def _diagnose(self, test: SimulatedTest) -> tuple[Floats, Floats]:
        """The responses as the model gets them, and each person's probabilities or verdicts."""
        *imputers, model = (_with_q_matrix(step, test.q_matrix.copy()) for step in self.steps)
        responses = test.responses.copy()
        for imputer in imputers:
            responses = imputer.fit_transform(responses)
        model.fit(responses)
        mastery = getattr(model, "predict_proba", model.predict)(responses)
        return np.asarray(responses, float), np.asarray(mastery, float)


def is_estimator(method: Any) -> bool:
    """Whether a study's method diagnoses or imputes, rather than revises."""
    return isinstance(method, BaseEstimator) and not hasattr(method, "revise")


def estimator_label(estimator: Any) -> str:
    """Each step's class, with the settings that are not its defaults."""
    labels = []
    for step in _steps(estimator):
        defaults = inspect.signature(type(step)).parameters
        changed = ", ".join(
            f"{name}={getattr(value, '__name__', repr(value))}"
            for name, value in step.get_params(deep=False).items()
            if name != "q" and repr(value) != repr(defaults[name].default)
        )
        labels.append(type(step).__name__ + (f"({changed})" if changed else ""))
    return " + ".join(labels)


def _steps(estimator: Any) -> list[Any]:
    return [step for _, step in estimator.steps] if hasattr(estimator, "steps") else [estimator]


def _with_q_matrix(step: Any, q: Any) -> Any:
    """An unfitted copy, with this Q-matrix if it takes one."""
    return clone(step).set_params(**{"q": q} if "q" in step.get_params() else {})


def _calibration(probabilities: Floats, truth: Floats) -> dict[str, float]:
    return {
        "stated": np.maximum(probabilities, 1 - probabilities).mean(),
        "brier": np.mean((probabilities - truth) ** 2),
        "ece": calibration_error(probabilities, truth),
    }


def _filling(test: SimulatedTest, filled: Floats) -> dict[str, float]:
    """The share of the gaps that were filled, and of those that got the hidden answer."""
    gaps = test.responses.isna().to_numpy()
    if not gaps.any() or filled.shape != gaps.shape:  # cleaning may have set items aside
        return {}
    guesses, hidden = filled[gaps], test.complete_responses.to_numpy()[gaps]
    n_filled = np.isfinite(guesses).sum()
    n_right = (guesses == hidden).sum()
    return {"filled": n_filled / len(guesses), "filled_right": n_right / (n_filled or np.nan)}
