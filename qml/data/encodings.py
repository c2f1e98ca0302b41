"""Which encoding a text file is in."""

import re
from contextlib import suppress
from itertools import islice

# Unrestricted, the detector reads short GBK files as Japanese.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_NOT_ASCII = re.compile(r"([A-Za-z]?)([^\x00-\x7f]+)(?=([A-Za-z]?))")
_SAMPLE = 1000


def find_encoding(content: bytes) -> str | None:
    """UTF-8, UTF-16, GBK or Windows-1252; None if the content is none of these."""
    from charset_normalizer import from_bytes

    # Even with no byte-order mark, UTF-16 shows by the zero byte in each digit and separator.
    head = content[:_SAMPLE]
    for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if 2 * high_bytes.count(0) > len(high_bytes) and b"\0\0\0" not in head:
            return encoding
    # Its measure of garble is made for prose, and tables are mostly punctuation: so that
    # measure may rank the encodings, but neither rules one out nor outranks valid UTF-8.
    found = [match.encoding for match in from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)]
    best = "utf_8" if "utf_8" in found else next(iter(found), None)
    if best in ("gb18030", "cp1252"):
        with suppress(UnicodeError):  # then only one of the two is possible
            content.decode("cp1252")
            return "gb18030" if _is_chinese(content.decode("gb18030")) else "cp1252"
    return best


def _is_chinese(text: str) -> bool:
    """Western text read as GBK has rare characters inside Latin words: Peña becomes Pe馻."""
    votes = 0
    for run in islice(_NOT_ASCII.finditer(text), _SAMPLE):
        before, characters, after = run.groups()
        is_within_word = before and after and len(characters) == 1
        is_garbled = (before or after) and not any(map(_is_common, characters))
        votes += -1 if is_within_word or is_garbled else 1
    return votes > 0


def _is_common(character: str) -> bool:
    """Whether it is among the symbols and the 3,755 everyday characters of GB 2312."""
    return b"" < character.encode("gb2312", "ignore") < b"\xd8"
