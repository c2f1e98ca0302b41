"""The language that the report is written in, and its catalogues in ``locales/``.

``report.po`` translates the messages of this package, which are marked with `_` or `_n`.
``notes.po`` translates the sentences that other parts put in tables, such as the cleaning log.
Those stay English in the files, and `restate` recognises them.
"""

import gettext
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import resources
from typing import Any

from qml.arguments import require_choice

LANGUAGES = ("en", "zh")

_language = ContextVar("language", default="en")
_SENTENCE_BREAK = re.compile(r"(?<=\.) (?=[^a-z])")
_AFTER_CHINESE_STOP = re.compile(r"(?<=[。：])\s+")
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


@contextmanager
def writing_in(language: str) -> Iterator[None]:
    """Translate the messages that are made within the block."""
    require_choice("language", language, LANGUAGES)
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def _(message: str, /, **values: Any) -> str:
    """A message with its ``%(name)s`` filled in."""
    return translations().gettext(message) % values


def _n(singular: str, plural: str, number: float, /, **values: Any) -> str:
    """As `_`, in the form that goes with the number, which is ``%(n)s``."""
    message = translations().ngettext(singular, plural, int(number))
    return message % (values | {"n": f"{number:,.0f}"})


def prose(*sentences: str) -> str:
    """Sentences as one text. Chinese leaves no space between them."""
    return _AFTER_CHINESE_STOP.sub("", " ".join(filter(None, sentences)))


def restate(text: str) -> str:
    """Sentences from a table in the report's language. One that is not known stays as it is."""
    if not (notes := _notes(_language.get())):
        return text

    def translated(sentence: str) -> str:
        for pattern, translation in notes:
            if found := pattern.fullmatch(sentence):
                return translation % {
                    name: translated(at) for name, at in found.groupdict().items()
                }
        return sentence

    return prose(*map(translated, _SENTENCE_BREAK.split(text)))


def read_catalogue(language: str, domain: str) -> Any:
    """One ``.po`` file, as Babel reads it."""
    from babel.messages.pofile import read_po

    with (resources.files(__package__) / "locales" / language / f"{domain}.po").open("rb") as file:
        return read_po(file)


def translations() -> gettext.NullTranslations:
    """The report's own messages in its language."""
    return _compiled(_language.get())


@cache
def _compiled(language: str) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo

    write_mo(compiled := io.BytesIO(), read_catalogue(language, "report"))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


@cache
def _notes(language: str) -> list[tuple[re.Pattern[str], str]]:
    def pattern(message: str) -> re.Pattern[str]:
        parts = _PLACEHOLDER.split(message)
        parts[::2] = (re.escape(words.replace("%%", "%")) for words in parts[::2])
        parts[1::2] = (f"(?P<{name}>.+?)" for name in parts[1::2])
        return re.compile("".join(parts))

    catalogue = () if language == "en" else read_catalogue(language, "notes")
    return [(pattern(message.id), message.string) for message in catalogue if message.id]
