"""What to advise when items hold something other than scores."""

import re
from math import isfinite, isnan

import numpy as np
import pandas as pd

from qml.arrays import Table
from qml.data.cells import OUT_OF, cell_number
from qml.data.names import name_key, shown, typed

_RIGHT = re.compile(r"correct|right|pass(ed)?|ok|full( credit| marks)?|[✓✔√✅].?|对|正确|答对")
_MISSING_CODES = {7, 8, 9, 77, 88, 96, 97, 98, 99, 999, 9999}
_COMMON = 0.15  # of an item's answers; a slip of the hand is rarer than that
_RECODE = "Codes that stand for scores are mapped with --recode CODE=SCORE,... (recode=)."
_KEY = "Raw choices need an answer key (--key, key=)."


def is_missing_code(number: float) -> bool:
    """Whether surveys commonly use this number for an answer that is missing."""
    return number < 0 or number in _MISSING_CODES


def advise(cells: Table, codes: list[object], max_score: int) -> str:
    """The remedy for an item with these `cells`, among which these `codes` are undeclared."""
    counts = pd.Series(cells).value_counts()
    numbers = pd.Series([cell_number(cell) for cell in counts.index], counts.index)
    answers = counts[[not (isnan(number) or is_missing_code(number)) for number in numbers]]
    levels = np.unique(numbers[answers.index])
    unknown = [code for code in codes if code in answers.index]
    if right := [code for code in unknown if _RIGHT.fullmatch(name_key(code))]:
        return f"Declare the code for a right answer, with {_options('right', right[0])}."
    if unknown and len(answers) > 1:
        is_common = answers[unknown].sum() > _COMMON * answers.sum()
        is_ladder = len(levels) > 2 and isfinite(levels[-1]) and np.ptp(np.diff(levels)) == 0
        if len(levels) == 2 and levels[0] == 0 and isfinite(levels[1]) and is_common:
            return (
                f"If those are the item's points, say so with {_options('right', unknown[0])}"
                ". The commands and qml.clean find that out in a sample of some size."
            )
        if any(map(_is_part, unknown)) or (is_ladder and is_common and levels[0] == 0):
            return (
                "That looks like partial credit, or a row of averages. Remove any row that is no "
                "person. For partial credit, give the highest score, with --max-score (max_score= "
                "in Python, and at least 2 in qml.clean)."
            )
        is_options = levels.tolist() == list(range(1, len(levels) + 1))
        if is_common and max_score == 1 and (1 not in levels or is_options):
            return (
                f"{_KEY} For scores in other words, declare the codes for a right answer first, "
                f"with --right CODES or right_codes=. {_RECODE}"
            )
        if is_common:
            return f"If those are scores, give the highest with --max-score (max_score=). {_RECODE}"
    # An example that is followed blindly must not blank a real score.
    code = next((code for code in codes if code not in unknown), codes[0])
    return (
        f"Say what each code means, with {_options('missing', code)}, or with "
        f"{_options('wrong', code)}. If it is a score, give the highest one with --max-score "
        f"(max_score=). {_RECODE} {_KEY}"
    )


def _is_part(code: object) -> bool:
    number = cell_number(code)
    return number % 1 > 0 if isfinite(number) else OUT_OF.fullmatch(str(code)) is not None


def _options(meaning: str, code: object) -> str:
    text = typed(code) if isinstance(code, str) else shown(code)
    return f"--{meaning} {text} ({meaning}_codes=[{shown(code)}] in read_responses or clean)"
