"""The sheets of a text file, a workbook or a statistics package's file, as rows of text."""

import csv
import io
import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from qml.data.cells import as_text, code_key
from qml.data.headings import is_heading
from qml.data.limits import MAX_CELLS, MAX_COLUMNS, MAX_FILE_BYTES, check_limit
from qml.data.log import note
from qml.data.names import has_names, is_numbering, numbered
from qml.errors import InputError
from qml.files import FilePath
from qml.io.workbooks import reading_as, workbook_sheets

Rows = Iterator[list[str]]

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_CODE_PAGES = ["gb18030", "cp1252"]  # given more, the detector takes short GBK files for Big5
# The detector is made for prose: in a longer sample, a few characters that keep recurring, as in
# 第1题, 第2题, count against GBK.
_SAMPLE = re.compile(rb"(?:[\0-\x7f]*+[\x80-\xff]?){14}")
_SEPARATORS = "\t;,|， "
_HEAD_CHARACTERS, _HEAD_LINES = 2**18, 60
_NOT_READ = {".parquet", ".feather", ".sas7bdat", ".xpt", ".mat", ".ods", ".numbers", ".json"}


@dataclass(frozen=True)
class Source:
    """A file, and how to read it.

    Attributes
    ----------
    path, sheet, encoding, id_column, long, attempt, transposed
        As for `qml.read_responses`.
    declared : container
        The codes that the user has given a meaning. Other user-missing codes of SPSS become NaN.
    is_companion : bool
        Whether the file goes with the responses, as a key does. The one `encoding` that a command
        takes is then for it only if it is not Unicode.
    """

    path: FilePath
    sheet: str | int | None = None
    encoding: str | None = None
    id_column: str | None = None
    long: bool | Sequence[str] | None = None
    attempt: str | None = None
    transposed: bool = False
    max_cells: int = MAX_CELLS
    declared: Container[float | str] = ()
    is_companion: bool = False

    def __str__(self) -> str:
        return str(self.path)

    def check_cells(self, count: int) -> None:
        """Raise if the file has too many cells."""
        check_limit(count, self.max_cells, "cells in such a file", f"Is {self} the right file?")


@dataclass(frozen=True)
class Sheet:
    """Rows of text, which can be read once.

    A text file has a `separator`, and its `lines` may be read in place of its rows.
    """

    title: str
    rows: Rows
    visible: bool = True
    separator: str | None = None
    first_lines: Sequence[str] = ()
    lines: Iterable[str] = ()

    def peek(self) -> tuple[list[list[str]], "Sheet"]:
        """The first rows that are not empty, and the sheet to go on with."""
        head = list(islice(self.rows, _HEAD_LINES))
        return [row for row in head if any(row)], replace(self, rows=chain(head, self.rows))


def open_sheets(source: Source) -> list[Sheet]:
    """The tables in a file, none of which is read before its rows are asked for."""
    if not isinstance(source.path, str | os.PathLike):
        raise InputError(f"Expected the path of a file; received {type(source.path).__name__}.")
    path = Path(source.path)
    size, suffix = path.stat().st_size, path.suffix.lower()
    check_limit(size, MAX_FILE_BYTES, "bytes in a file", "Split it by persons.")
    if suffix in _NOT_READ:
        raise InputError(f"qml does not read {suffix} files. Save {source} as CSV.")
    with path.open("rb") as file:
        if size > source.max_cells:
            source.check_cells(_count_cells(file))
        # A pipe has no size to check beforehand.
        content = file.read(size or MAX_FILE_BYTES + 1)
    check_limit(len(content), MAX_FILE_BYTES, "bytes in a file")
    if content.startswith(b"PK\x03\x04"):
        return [Sheet(*sheet) for sheet in workbook_sheets(content, path, MAX_FILE_BYTES)]
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source} is an old (.xls) or locked workbook. Save it as .xlsx or CSV.")
    suffix = ".sav" if content.startswith((b"$FL2", b"$FL3")) else suffix
    if suffix not in _PACKAGES:
        return [_text_sheet(content, source)]
    name, read = _PACKAGES[suffix]
    # The libraries warn of labels and classes, which are not used here.
    with reading_as(f"a file of {name}", path), warnings.catch_warnings(action="ignore"):
        return [Sheet(title, _frame_rows(table)) for title, table in read(source).items()]


def _count_cells(file: BinaryIO) -> int:
    """Count the separators of a text file without holding it in memory, and rewind it."""
    counts = np.zeros(4, dtype=np.int64)
    while block := file.read(2**18):
        octets = np.frombuffer(block, dtype=np.uint8)
        counts += [np.count_nonzero(octets == mark) for mark in b"\n,;\t"]
    file.seek(0)
    return int(counts[0] + counts[1:].max())


def _text_sheet(content: bytes, source: Source) -> Sheet:
    import chardet
    import clevercsv

    encoding = source.encoding
    if not encoding or source.is_companion:
        choices = _UNICODE if encoding else _UNICODE + _CODE_PAGES
        size = max(next(_SAMPLE.finditer(content)).end(), 1)
        found = chardet.detect(
            content, max_bytes=size, include_encodings=choices, no_match_encoding=None
        )
        encoding = found["encoding"] or encoding
        if not (content.isascii() or (found["encoding"] or "utf").lower().startswith("utf")):
            note(
                f"{Path(source.path).name} was read as {encoding}, which is a guess. If its text "
                "comes out garbled, name the encoding (--encoding, encoding=)."
            )
    not_text = InputError(
        f"{source} is not {encoding or 'readable'} text. Save it as CSV or .xlsx, or name its "
        "encoding (--encoding, encoding=)."
    )
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8", newline="")
        head = text.read(_HEAD_CHARACTERS)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}; try utf-8, gb18030 or big5.") from None
    except UnicodeError:
        raise not_text from None
    if "\0" in head or not encoding:
        raise not_text
    text.seek(0)
    text.read(head.startswith("\ufeff"))
    first = [line for line in head.lstrip("\ufeff").splitlines() if line.strip()]
    is_cut = len(head) == _HEAD_CHARACTERS and len(first) > 1
    first = first[: min(len(first) - is_cut, _HEAD_LINES)]
    dialect = clevercsv.Detector().detect("\n".join(first), _SEPARATORS, method="consistency")
    separator = (dialect and dialect.delimiter) or ","
    width = median_low([line.count(separator) + 1 for line in first] or [0])
    check_limit(width, MAX_COLUMNS, "columns", "Persons go in rows and items in columns.")

    def lines() -> Iterator[str]:
        try:
            yield from text
        except UnicodeError:
            raise not_text from None

    def rows() -> Rows:
        stripped = map(str.strip, lines()) if separator == " " else lines()
        csv.field_size_limit(MAX_FILE_BYTES)  # a cell may hold an essay or a picture
        reader = csv.reader(stripped, delimiter=separator, skipinitialspace=True, strict=True)
        last_line = 0
        try:
            for row in reader:
                last_line = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"{source} has an unmatched quotation mark in line {last_line + 1} ({error})."
            ) from None

    return Sheet("", rows(), True, separator, first, lines())


def _spss(source: Source) -> dict[str, pd.DataFrame]:
    import pyreadstat

    path, encoding = str(source.path), source.encoding
    _, about = pyreadstat.read_sav(path, metadataonly=True, encoding=encoding)
    source.check_cells((about.number_rows or 0) * len(about.column_names))
    table, about = pyreadstat.read_sav(path, user_missing=True, encoding=encoding)
    user_missing: dict[str, Any] = about.missing_ranges
    for name, ranges in user_missing.items():
        missing = [
            code
            for code in table[name].dropna().unique()
            if any(span["lo"] <= code <= span["hi"] for span in ranges)
            and code_key(code) not in source.declared
        ]
        table[name] = table[name].mask(table[name].isin(missing))
    return {"": table}


def _stata(source: Source) -> dict[str, pd.DataFrame]:
    return {"": pd.read_stata(source.path, convert_categoricals=False)}


def _json_lines(source: Source) -> dict[str, pd.DataFrame]:
    lines = filter(bytes.strip, Path(source.path).read_bytes().splitlines())
    # Numbers stay as they are written, since a long ID would be rounded.
    records = [json.loads(line, parse_int=str, parse_float=str) for line in lines]
    table = pd.json_normalize(records, sep="\0")
    paths = [name.split("\0") for name in table.columns]
    counts = Counter(path[-1] for path in paths)
    # A nested value goes by its own name if no other has it, or if it stands under "responses".
    table.columns = [
        path[-1] if counts[path[-1]] == 1 or is_heading(path[0], "score") else ".".join(path)
        for path in paths
    ]
    return {"": table}


def _r_data(source: Source) -> dict[str, pd.DataFrame]:
    import rdata

    def tables(name: str, value: Any) -> dict[str, pd.DataFrame]:
        if isinstance(value, dict):  # a workspace or a list
            return {at: t for key in value for at, t in tables(str(key), value[key]).items()}
        if getattr(value, "ndim", 0) != 2:
            return {}
        table = pd.DataFrame(value.to_pandas() if hasattr(value, "to_pandas") else value)
        if not has_names(table.columns):
            table.columns = numbered("V", table.shape[1])
        return {name: table if is_numbering(table.index) else table.reset_index(names="")}

    return tables("", rdata.read_rds(source.path))


def _frame_rows(table: pd.DataFrame) -> Rows:
    yield list(map(str, table.columns))
    for row in table.itertuples(index=False, name=None):
        yield list(map(as_text, row))


_PACKAGES = {
    ".sav": ("SPSS", _spss),
    ".dta": ("Stata", _stata),
    **dict.fromkeys([".rda", ".rdata", ".rds"], ("R data", _r_data)),
    **dict.fromkeys([".jsonl", ".jsonlines", ".ndjson"], ("JSON lines", _json_lines)),
}
