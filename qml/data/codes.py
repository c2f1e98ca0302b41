"""Declared codes and answer keys: from what was recorded to a score."""

import copy
import re
from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum
from math import nan
from string import ascii_lowercase, digits
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Integers, Table
from qml.data.cells import cell_number, code_key
from qml.data.limits import MAX_SCORE
from qml.data.names import has_names, listing, name_key, repeated_names, shown
from qml.data.numbering import find_items
from qml.errors import InputError

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?")
_FEWEST_PERSONS = 5  # fewer may well be wrong throughout


class Meaning(IntEnum):
    """What a recorded value was declared to mean."""

    UNDECLARED = 0
    RIGHT = 1  # declared first, since it decides what 1 may mean
    MISSING = 2
    WRONG = 3
    NOT_ADMINISTERED = 4
    NOT_REACHED = 5

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


CODE_OPTIONS = {f"{meaning.name.lower()}_codes": meaning for meaning in Meaning if meaning}
"""The argument that declares each meaning, such as ``missing_codes``."""


class Coding:
    """The user's declarations; see `qml.read_responses` for the parameters."""

    def __init__(self, key: Any = None, recode: Any = None, **codes: Any) -> None:
        self.key = {} if key is None else _parse_key(key)
        self.meanings: dict[float | str, Meaning] = {}
        for option, meaning in CODE_OPTIONS.items():
            for code in several(codes.get(option)):
                self._declare(_declared_key(code), meaning)
        self.recode = _parse_recode(recode)
        if twice := [code for code in self.recode if code in self.meanings]:
            raise InputError(f"The code {listing(twice)} is both recoded and declared otherwise.")
        self._answers: set[float | str] = set().union(*self.key.values())
        self._options = _options(self._answers)

    def __bool__(self) -> bool:
        return bool(self.key or self.meanings or self.recode)

    def knows(self, code: float | str) -> bool:
        """Whether a `code_key` is declared, or is a right answer in the key."""
        return code in self.meanings or code in self.recode or code in self._answers

    def for_items(self, names: pd.Index, *aliases: pd.Index) -> "Coding":
        """A copy whose key goes by these names, if it has them in other words, such as by number.

        Each of `aliases` holds further names of the same things.
        """
        coding = copy.copy(self)
        for labels in filter(has_names, (*aliases, names)) if self.key else ():
            if (indices := find_items(pd.Index(self.key), labels)) is not None:
                coding.key = dict(
                    zip(map(name_key, names[indices]), self.key.values(), strict=True)
                )
                break
        return coding

    def check_fit_of_key(self, scores: Mapping[Hashable, Table]) -> None:
        """Raise if nobody gives the key's answers, as when the text of either is garbled."""
        keyed = {item: self.key[name_key(item)] for item in scores if name_key(item) in self.key}
        foreign = [item for item in keyed if not all(str(a).isascii() for a in keyed[item])]
        for items in (list(keyed), foreign):
            right, wrong = (sum((scores[at] == mark).sum() for at in items) for mark in (1, 0))
            if len(items) > 1 and not right and wrong >= _FEWEST_PERSONS * len(items):
                raise InputError(
                    f"Nobody gave the key's answer to any of the items {listing(items)}. Check "
                    "that the key spells the options as the responses do. If either file is in "
                    "an encoding such as big5 or cp1251, name it (--encoding, encoding=)."
                )

    def _declare(self, code: float | str, meaning: Meaning) -> None:
        if self.meanings.setdefault(code, meaning) != meaning:
            earlier = self.meanings[code].words
            raise InputError(f"The code {shown(code)} is declared {earlier} and {meaning.words}.")
        own = {0.0: [Meaning.WRONG], 1.0: [Meaning.RIGHT]}
        if Meaning.RIGHT in self.meanings.values():  # as where 1 is wrong and 2 is right
            own[1].append(Meaning.WRONG)
        if not self.key and isinstance(code, float) and meaning not in own.get(code, [meaning]):
            raise InputError(f"{shown(code)} is a score, and cannot be declared {meaning.words}.")
        if any(code in answers for answers in self.key.values()):
            raise InputError(f"{shown(code)} is in the answer key and declared {meaning.words}.")

    def decode(self, cells: Table, item: Hashable) -> tuple[Table, Integers]:
        """One item's scores, and the `Meaning` of each cell. Undeclared codes stay as they are."""
        indices, spellings = pd.factorize(cells)
        spellings = [*spellings.tolist(), nan]  # a null has the index -1
        scores = np.array([cell_number(cell) for cell in spellings])
        is_keyed, is_missing = name_key(item) in self.key, np.isnan(scores)
        if is_keyed and not self.is_choice(item):  # a key of "None" makes that an answer
            is_missing &= [code_key(cell) not in self._answers for cell in spellings]
        meanings = np.array(list(map(self._meaning, spellings, is_missing)), dtype=np.int8)
        if is_keyed:
            answered = np.flatnonzero((meanings == Meaning.UNDECLARED) & ~is_missing)
            scores[answered] = self._mark([spellings[index] for index in answered], item)
        else:
            recoded = np.array([self.recode.get(code_key(cell), nan) for cell in spellings])
            is_plain = np.isnan(recoded)
            if (np.isfinite(scores) & (meanings == Meaning.RIGHT)).any():
                _check_ones(scores[is_plain & (meanings == Meaning.UNDECLARED)], item)
            scores = np.where(is_plain, scores, recoded)
            meanings[~is_plain] = Meaning.UNDECLARED
        scores[meanings != Meaning.UNDECLARED] = nan
        scores[meanings == Meaning.RIGHT] = 1
        scores[meanings == Meaning.WRONG] = 0
        if np.isinf(scores).any():
            scores = np.where(np.isinf(scores), np.array(spellings, dtype=object), scores)
        return scores[indices], meanings[indices]

    def is_choice(self, item: Hashable) -> bool:
        """Whether the key says that an item is answered by choosing an option."""
        answers = self.key.get(name_key(item))
        return answers is not None and _option_kind(answers) in self._options

    def _meaning(self, cell: object, is_missing: bool) -> Meaning:
        usual = self.meanings.get("") if is_missing else None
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
        return [not answers.isdisjoint(_readings(cell)) for cell in choices]


def _check_ones(undeclared: Table, item: Hashable) -> None:
    if 1 in undeclared:
        raise InputError(
            f"Item {shown(item)} holds 1 beside a code for a right answer. If 1 is right too, add "
            "it to --right (right_codes=); if it stands for a wrong answer, declare that. For "
            "partial credit, give the highest score with --max-score (max_score=) instead."
        )


def _declared_key(code: object) -> float | str:
    return "" if code_key(code) == "blank" else code_key(code)


def _parse_recode(recode: Any) -> dict[float | str, float]:
    if not isinstance(recode, Mapping | pd.Series | None):
        raise InputError(f"recode must map codes to scores, as {{20: 2, 21: 2}}; got {recode!r}.")
    pairs = () if recode is None else recode.items()
    scores = {_declared_key(code): cell_number(score) for code, score in pairs}
    if faulty := [code for code, score in scores.items() if not 0 <= score <= MAX_SCORE]:
        raise InputError(
            f"--recode (recode=) must give the code {listing(faulty)} a score from 0 to "
            f"{MAX_SCORE}, as in --recode 20=2,21=2."
        )
    return scores


def _readings(answer: object) -> set[float | str]:
    """What an answer may mean: 1,250 is a thousand and more, or one and a quarter."""
    text = name_key(str(answer))
    if not _THOUSANDS.fullmatch(text):
        return {code_key(answer)}
    whole = float(re.sub("[, ]", "", text))
    return {whole} if text.endswith("000") else {whole, code_key(answer)}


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
        parsed[name_key(item)] = set().union(*map(_readings, accepted))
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
