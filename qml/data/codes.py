"""Declared codes and answer keys: from what was recorded to a score."""

import re
from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum
from math import isfinite, isnan, nan
from string import ascii_lowercase, digits
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.cells import cell_number
from qml.data.names import listing, name_key, repeated_names, shown
from qml.errors import InputError


class Meaning(IntEnum):
    """What a recorded value was declared to mean."""

    UNDECLARED = 0
    MISSING = 1
    WRONG = 2
    NOT_ADMINISTERED = 3
    NOT_REACHED = 4

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


def code_key(cell: object) -> float | str:
    """One value for all the spellings of a code, such as 9, 9.0 and "9"; "" for a null."""
    if cell is None or cell is pd.NA or (isinstance(cell, float | np.floating) and isnan(cell)):
        return ""
    number = cell_number(cell)
    return number if isfinite(number) else name_key(str(cell))


class Coding:
    """The user's declarations; see `qml.read_responses` for the parameters."""

    def __init__(
        self,
        missing_codes: Any = (),
        wrong_codes: Any = (),
        not_administered_codes: Any = (),
        not_reached_codes: Any = (),
        key: Any = None,
    ) -> None:
        self.key = {} if key is None else _parse_key(key)
        self.meanings: dict[float | str, Meaning] = {}
        declared = (missing_codes, wrong_codes, not_administered_codes, not_reached_codes)
        for meaning, codes in zip(list(Meaning)[1:], declared, strict=True):
            for code in several(codes):
                self._declare("" if code_key(code) == "blank" else code_key(code), meaning)
        self._options = _options(set().union(*self.key.values()))

    def __bool__(self) -> bool:
        return bool(self.key or self.meanings)

    def _declare(self, code: float | str, meaning: Meaning) -> None:
        if self.meanings.setdefault(code, meaning) != meaning:
            earlier = self.meanings[code].words
            raise InputError(f"The code {shown(code)} is declared {earlier} and {meaning.words}.")
        if not self.key and (code == 1 or (code == 0 and meaning != Meaning.WRONG)):
            raise InputError(f"{shown(code)} is a score, and cannot be declared {meaning.words}.")
        if any(code in answers for answers in self.key.values()):
            raise InputError(f"{shown(code)} is in the answer key and declared {meaning.words}.")

    def decode(self, cells: Table, item: Hashable) -> tuple[Table, Integers]:
        """One item's scores, and the `Meaning` of each cell. Undeclared codes stay as they are."""
        places, spellings = pd.factorize(cells)
        spellings = [*spellings.tolist(), nan]  # a null has the place -1
        meanings = np.array([self._meaning(cell) for cell in spellings], dtype=np.int8)
        scores = np.array([cell_number(cell) for cell in spellings])
        if name_key(item) in self.key:
            answered = np.flatnonzero((meanings == Meaning.UNDECLARED) & ~np.isnan(scores))
            scores[answered] = self._mark([spellings[place] for place in answered], item)
        scores[meanings != Meaning.UNDECLARED] = nan
        scores[meanings == Meaning.WRONG] = 0
        if np.isinf(scores).any():
            scores = np.where(np.isinf(scores), np.array(spellings, dtype=object), scores)
        return scores[places], meanings[places]

    def is_choice(self, item: Hashable) -> bool:
        """Whether the key says that an item is answered by choosing an option."""
        answers = self.key.get(name_key(item))
        return answers is not None and _option_kind(answers) in self._options

    def _meaning(self, cell: object) -> Meaning:
        usual = self.meanings.get("") if isnan(cell_number(cell)) else None
        return self.meanings.get(code_key(cell), usual or Meaning.UNDECLARED)

    def _mark(self, choices: list[object], item: Hashable) -> list[bool]:
        answers = self.key[name_key(item)]
        pattern = self._options.get(_option_kind(answers))
        strays = [cell for cell in choices if pattern and not pattern.fullmatch(_spelled(cell))]
        if strays:
            raise InputError(
                f"Item {shown(item)} holds {listing(strays)}, unlike the options in the answer "
                "key. Say what each code means, with --missing or --wrong on the command line, or "
                "missing_codes= or wrong_codes= in Python. Scored answers need no key."
            )
        return [code_key(cell) in answers for cell in choices]


def several(values: Any) -> Iterable[Any]:
    """One value, many or None, as something to loop over."""
    if values is None:
        return []
    return values if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _parse_key(key: Any) -> dict[str, set[float | str]]:
    if isinstance(key, pd.DataFrame) and 1 in key.shape:
        key = key.iloc[:, 0] if key.shape[1] == 1 else key.iloc[0]
    if not isinstance(key, Mapping | pd.Series) or not len(key):
        raise InputError("The answer key must map each item's name to its right answer.")
    if repeated := repeated_names(pd.Index(key.keys())):
        raise InputError(f"The answer key has more than one entry for {listing(repeated)}.")
    parsed = {}
    for item, answer in key.items():
        accepted = answer.split("|") if isinstance(answer, str) else several(answer)
        parsed[name_key(item)] = {code_key(option) for option in accepted}
        if answer is None or "" in parsed[name_key(item)]:
            raise InputError(f"The answer key gives no answer for item {shown(item)}.")
    return parsed


def _spelled(cell: object) -> str:
    return name_key(code_key(cell))


def _option_kind(answers: Iterable[float | str]) -> str:
    """The alphabet of which each answer is one character, or "" for constructed answers."""
    spelled = set(map(_spelled, answers))
    return next((kind for kind in (ascii_lowercase, digits) if spelled <= set(kind)), "")


def _options(answers: set[float | str]) -> dict[str, re.Pattern[str]]:
    """What a choice can look like, so that a 9 among A to D is not quietly marked wrong."""
    spelled = set(map(_spelled, answers))
    patterns = {}
    if letters := spelled & set(ascii_lowercase):
        last = chr(min(max(ord(max(letters)) + 2, ord("e")), ord("z")))
        patterns[ascii_lowercase] = re.compile(f"[a-{last}][a-{last}, ]*")
    numbers = {answer for answer in answers if isinstance(answer, float)}
    if numbers and numbers <= set(range(8)):
        highest = max(int(max(numbers)) + 1, 5)
        patterns[digits] = re.compile(f"[{int(0 not in numbers)}-{highest}]")
    return patterns
