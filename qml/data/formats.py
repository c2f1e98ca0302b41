"""The rows of a text file, a workbook or an SPSS file, as lists of text."""

import csv
import io
import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from math import isfinite
from pathlib import Path
from statistics import median
from typing import Any, BinaryIO

import numpy as np

from qml.data.cells import cell_mark
from qml.data.encodings import find_encoding
from qml.data.limits import MAX_COLUMNS, MAX_FILE_BYTES, check_limit
from qml.data.names import listing, name_key
from qml.errors import DataWarning, InputError
from qml.files import FilePath

Rows = Iterator[list[str]]

_SEPARATORS = "\t;,|，"
_HEAD_CHARACTERS = 2**18


def open_rows(
    path: FilePath,
    sheet: str | int | None,
    encoding: str | None,
    keep_spss_codes: bool,
    max_cells: int,
) -> tuple[Rows, bool]:
    """A file's rows, and whether they are text, in which a row's length means something."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file; received {type(path).__name__}.")
    size = Path(path).stat().st_size
    check_limit(size, MAX_FILE_BYTES, "bytes in a file", "Split it by persons.")
    with Path(path).open("rb") as file:
        if size > max_cells:
            check_cells(_count_cells(file), max_cells, path)
        # A pipe has no size to check beforehand.
        content = file.read(size or MAX_FILE_BYTES + 1)
    check_limit(len(content), MAX_FILE_BYTES, "bytes in a file")
    if content.startswith(b"PK\x03\x04"):
        return _workbook_rows(content, path, sheet), False
    if sheet is not None:
        raise InputError(f"A sheet was chosen, but {path} is not an xlsx workbook.")
    if content.startswith((b"$FL2", b"$FL3")):
        return _spss_rows(path, encoding, keep_spss_codes, max_cells), False
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old (.xls) or locked workbook. Save it as .xlsx or CSV.")
    return _text_rows(content, path, encoding), True


def check_cells(count: int, max_cells: int, path: FilePath) -> None:
    """Raise if a file has too many cells."""
    check_limit(count, max_cells, "cells in such a file", f"Is {path} the right file?")


def _count_cells(file: BinaryIO) -> int:
    """Count the separators of a text file without holding it in memory, and rewind it."""
    counts = np.zeros(4, dtype=np.int64)
    while block := file.read(2**18):
        octets = np.frombuffer(block, dtype=np.uint8)
        counts += [np.count_nonzero(octets == mark) for mark in b"\n,;\t"]
    file.seek(0)
    return int(counts[0] + counts[1:].max())


def _text_rows(content: bytes, path: FilePath, encoding: str | None) -> Rows:
    remedy = "Save it as CSV or .xlsx, or name its encoding (--encoding, encoding=)."
    encoding = encoding or find_encoding(content)
    if encoding is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16, GBK or Windows-1252. {remedy}")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
        head = text.read(_HEAD_CHARACTERS)
        if "\0" in head:
            raise InputError(f"{path} is not {encoding} text. {remedy}")
        text.seek(0)
        text.read(head.startswith("\ufeff"))
        separator = _find_separator(head)
        widest = max((line.count(separator) + 1 for line in head.splitlines()), default=0)
        check_limit(widest, MAX_COLUMNS, "columns", "Persons go in rows and items in columns.")
        lines = map(str.strip, text) if separator == " " else text
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        yield from reader
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}; try utf-8, gb18030 or big5.") from None
    except UnicodeError:
        raise InputError(f"{path} is not {encoding} text. {remedy}") from None
    except csv.Error as error:
        raise InputError(
            f"{path} has an unmatched quotation mark at or before line {reader.line_num} ({error})."
        ) from None


def _find_separator(head: str) -> str:
    """The separator under which the most cells read as answers; a space if none splits the rows."""
    lines = [line[:1000] for line in head.splitlines()[:1000] if line.strip()][:60]

    def merit(separator: str) -> tuple[int, int]:
        cells = [cell.strip(' "') for line in lines for cell in line.split(separator)]
        answers = sum(len(cell) == 1 or isfinite(cell_mark(cell)) for cell in cells if cell)
        return answers, len(cells)

    usual = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    if lines and median(" " in line.strip() for line in lines):
        usual += [] if any(median(mark in line for line in lines) for mark in usual) else [" "]
    return max(usual, key=merit) if len(usual) > 1 else (usual or [","])[0]


def _workbook_rows(content: bytes, path: FilePath, sheet: str | int | None) -> Rows:
    import openpyxl

    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).filelist)
        check_limit(unpacked, MAX_FILE_BYTES, "bytes in an unpacked workbook", "Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not used
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=True, keep_links=False
            )
        with closing(book):
            for row in _choose_sheet(book.worksheets, path, sheet).iter_rows():
                texts = [_workbook_text(cell) for cell in row]
                while texts and not texts[-1]:  # cells that are only formatted
                    texts.pop()
                yield texts
    except (InputError, Warning, MemoryError):
        raise
    except Exception as error:  # a damaged workbook fails in many ways, from zlib to XML
        raise InputError(f"{path} is damaged, or is not an xlsx workbook ({error}).") from None


def _choose_sheet(sheets: list[Any], path: FilePath, wanted: str | int | None) -> Any:
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs record them wrongly
    titles = listing(sheet.title for sheet in sheets)
    if wanted is not None:
        choices = {str(number): sheet for number, sheet in enumerate(sheets, start=1)}
        choices |= {name_key(sheet.title): sheet for sheet in sheets}
        if name_key(wanted) not in choices:
            raise InputError(f"{path} has no sheet {wanted!r}; from 1, its sheets are {titles}.")
        return choices[name_key(wanted)]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    tables = [sheet for sheet in visible if any(len(row) > 1 for row in sheet.values)]
    if len(tables) > 1:
        warnings.warn(
            f"{path} has the sheets {titles}; {tables[0].title!r} was read. "
            "Choose one with --sheet or --q-sheet (sheet= in Python).",
            DataWarning,
            stacklevel=2,
        )
    return (tables or sheets)[0]


def _workbook_text(cell: Any) -> str:
    text = _as_text(cell.value)
    if text.isdigit() and cell.has_style and set(cell.number_format) == {"0"}:
        return text.zfill(len(cell.number_format))  # an ID stored as 7 and shown as 007
    return text


def _spss_rows(path: FilePath, encoding: str | None, keep_codes: bool, max_cells: int) -> Rows:
    try:
        import pyreadstat
    except ImportError:
        raise InputError("Reading SPSS files needs pyreadstat: pip install pyreadstat") from None
    try:
        _, about = pyreadstat.read_sav(str(path), metadataonly=True, encoding=encoding)
        check_cells((about.number_rows or 0) * len(about.column_names), max_cells, path)
        table, _ = pyreadstat.read_sav(str(path), user_missing=keep_codes, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as an SPSS file ({error}).") from None
    yield list(table.columns)
    for row in table.itertuples(index=False, name=None):
        yield [_as_text(value) for value in row]


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else "" if np.isnan(value) else str(value)
    return "" if value is None else str(value)
