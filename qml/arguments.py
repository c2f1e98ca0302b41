"""Checks of plain arguments: numbers, choices, switches and seeds."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

import numpy as np

from qml.errors import InputError


def require_number(
    name: str, value: Any, kind: type, lowest: float, highest: float = np.inf
) -> None:
    """Raise unless `value` is finite, of the `kind` Integral or Real, and within these ends."""
    if not (_is_a(value, kind) and lowest <= value <= highest and value < np.inf):
        noun = "a whole number" if kind is Integral else "a number"
        span = f"of at least {lowest}" if highest == np.inf else f"from {lowest} to {highest:,}"
        raise InputError(f"{name} must be {noun} {span}; got {value!r}.")


def require_share(name: str, value: Any, highest: float | None = None) -> None:
    """Raise unless `value` is above 0, and below 1 or at most `highest`."""
    if not (_is_a(value, Real) and value > 0 and (value <= highest if highest else value < 1)):
        span = f"above 0 and at most {highest}" if highest else "between 0 and 1"
        raise InputError(f"{name} must be a number {span}; got {value!r}.")


def require_choice(
    name: str, value: Any, choices: Collection[str | None], otherwise: str = ""
) -> None:
    """Raise unless `value` is exactly one of the `choices`. The message adds `otherwise`."""
    if not isinstance(value, str | None) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}{otherwise}; got {value!r}.")


def read_choice(name: str, value: Any, choices: Collection[str], otherwise: str = "") -> str:
    """The choice, in any letter case and with or without hyphens: R's "GDINA" will do."""
    if isinstance(value, str) and value not in choices:
        value = {_spelling(choice): choice for choice in choices}.get(_spelling(value), value)
    require_choice(name, value, choices, otherwise)
    return str(value)


def require_jobs(n_jobs: Any) -> None:
    """Raise unless joblib can take this as its number of workers."""
    if n_jobs is not None and not (_is_a(n_jobs, Integral) and n_jobs):
        raise InputError(f"n_jobs must be a number of cores, or -1 for all; got {n_jobs!r}.")


def read_switch(name: str, value: Any) -> bool:
    """An argument that is True or False. Text such as "no" would otherwise count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def make_generator(random_state: Any) -> np.random.Generator:
    """The generator that the argument `random_state` stands for."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"random_state must be None or a whole number of at least 0; got {random_state!r}."
        ) from error


def _spelling(name: str) -> str:
    return "".join(filter(str.isalnum, normalize("NFKC", name).casefold()))


def _is_a(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
