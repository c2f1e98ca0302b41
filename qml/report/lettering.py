"""Users' names as matplotlib text: in any script, never as mathematics, and not too long."""

import unicodedata
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any

from matplotlib import font_manager, rcParams

from qml.data.names import listing
from qml.errors import DataWarning

NO_FONT = "No installed font can draw"
_WIDEST = 26
_PLAIN_FACES = ("sans", "hei", "msyh", "pingfang", "gothic")  # in file names; tried first


def width(text: str) -> int:
    """The width in Latin letters; a Chinese character takes two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def label(name: Any) -> str:
    """A name on one line. A long one loses its middle, since names often differ at the end."""
    text = "".join(letter for letter in " ".join(str(name).split()) if letter.isprintable())
    widths = list(map(width, text))
    if sum(widths) <= _WIDEST:
        return text
    head = sum(so_far <= _WIDEST - 9 for so_far in accumulate(widths))
    tail = sum(so_far <= 8 for so_far in accumulate(reversed(widths)))
    return f"{text[:head]}…{text[-tail:]}"


def lettering(texts: Iterable[str]) -> dict[str, Any]:
    """The text properties that draw these texts, with installed fonts for what the usual lacks."""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = {letter for text in texts for letter in text if not usual.get_char_index(ord(letter))}
    families = list(rcParams["font.family"])
    while lacking and (path := _font_with(min(lacking))):
        font = font_manager.get_font(path)
        families.append(font.family_name)
        lacking = {letter for letter in lacking if not font.get_char_index(ord(letter))}
    if lacking:
        message = f"{NO_FONT} {listing(sorted(lacking), 3)}. For Chinese, install Noto Sans CJK."
        warnings.warn(message, DataWarning, stacklevel=4)
    return {"fontfamily": families, "parse_math": False, "usetex": False}


@cache
def _font_with(letter: str) -> str | None:
    """Looks at the system's files, since matplotlib's own list misses newly installed fonts."""
    for path in _system_fonts():
        with suppress(OSError, RuntimeError):  # unreadable, or only bitmaps
            font = font_manager.get_font(path)
            if font.get_char_index(ord(letter)) and "resort" not in font.family_name.lower():
                font_manager.fontManager.addfont(path)
                return path
    return None


@cache
def _system_fonts() -> list[str]:
    def rank(path: str) -> tuple[bool, bool, str]:
        name = path.lower()
        return not any(face in name for face in _PLAIN_FACES), "regular" not in name, name

    return sorted(font_manager.findSystemFonts(), key=rank)
