"""The rows of a workbook's sheets, as a spreadsheet would show them."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Any

from qml.data.cells import as_text, cell_mark
from qml.data.limits import MAX_COLUMNS, check_limit
from qml.errors import InputError

NO_RESULT = "#NO RESULT"
"""Stands for a formula that was never calculated, as when a program wrote the workbook."""

# openpyxl shows neither of these unless it holds the whole workbook in memory, twice.
_MERGED = re.compile(rb'mergeCell ref="(\w+:\w+)"')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f[^<]*(?:</f>)?(?:<v ?/>|<v>([^<]*)</v>)?</c>')
# A program that cannot calculate asks for this, and stores 0 or nothing as each formula's result.
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_CONTROL_CHARACTER = re.compile(r"_x(00[01][\dA-F])_")


def workbook_sheets(
    content: bytes, path: Path, max_bytes: int
) -> list[tuple[str, Iterator[list[str]], bool]]:
    """Each sheet's title and rows, and whether it is visible."""
    from openpyxl.reader.excel import ExcelReader

    with (
        reading_as("an xlsx workbook", path),
        warnings.catch_warnings(action="ignore"),
    ):  # about styles
        archive = zipfile.ZipFile(io.BytesIO(content))
        unpacked = sum(entry.file_size for entry in archive.filelist)
        check_limit(unpacked, max_bytes, "bytes in an unpacked workbook", "Save it as CSV.")
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        is_stale = bool(_TO_BE_CALCULATED.search(archive.read(reader.parser.workbook_part_name)))
    return [
        (
            sheet.title,
            _rows(sheet, zipfile.Path(archive, parts[sheet.title]), path, is_stale),
            sheet.sheet_state == "visible",
        )
        for sheet in reader.wb.worksheets
    ]


@contextmanager
def reading_as(kind: str, path: Path) -> Iterator[None]:
    """Each library has its own ways to fail on a damaged file, from zlib to XML."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"Reading {kind} needs a package: pip install {error.name}") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path} is damaged, or is not {kind} ({error}).") from None


def _rows(sheet: Any, part: zipfile.Path, path: Path, is_stale: bool) -> Iterator[list[str]]:
    with reading_as("an xlsx workbook", path):
        sheet.reset_dimensions()  # some programs record them wrongly
        merged, uncalculated = _hidden_in(part.read_bytes(), is_stale)
        spreading: list[tuple[int, int, int, str]] = []
        for number, row in enumerate(sheet.iter_rows(), start=1):
            texts = [_text(cell) for cell in row]
            for column in uncalculated[number]:
                texts[column - 1] = NO_RESULT
            for left, right, bottom in merged[number]:
                text = texts[left - 1] if left <= len(texts) else ""
                # A merged tick counts in every column, but a merged title is no row of headings.
                spreading.append((left, right if isfinite(cell_mark(text)) else left, bottom, text))
            spreading = [area for area in spreading if area[2] >= number and area[3]]
            for left, right, _, text in spreading:
                texts += [""] * (right - len(texts))
                texts[left - 1 : right] = [text] * (right - left + 1)
            while texts and not texts[-1]:  # cells that are only formatted
                texts.pop()
            yield texts


def _hidden_in(
    xml: bytes, is_stale: bool
) -> tuple[dict[int, list[tuple[int, int, int]]], dict[int, list[int]]]:
    """By row: the merged areas that start in it, and the columns of uncalculated formulas."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    merged, uncalculated = defaultdict(list), defaultdict(list)
    for area in _MERGED.findall(xml):
        left, top, right, bottom = range_boundaries(area.decode())
        merged[top].append((left, min(right, MAX_COLUMNS), bottom))
    results = defaultdict(list)
    for cell, kind, result in _FORMULA.findall(xml) if b"<f" in xml else ():
        row, column = coordinate_to_tuple(cell.decode())
        results[column].append((row, result, b't="str"' in kind))
    for column, formulas in results.items():
        is_placeholder = is_stale and all(result in (b"", b"0") for _, result, _ in formulas)
        for row, result, is_text in formulas:
            if not (result or is_text) or (is_placeholder and result):
                uncalculated[row].append(column)
    return merged, uncalculated


def _text(cell: Any) -> str:
    text = as_text(cell.value)
    if "_x0" in text:  # Excel writes a carriage return as _x000D_
        text = _CONTROL_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text)
        text = text.replace("\r\n", "\n")
    if text.isdigit() and cell.has_style and set(cell.number_format) == {"0"}:
        return text.zfill(len(cell.number_format))  # an ID stored as 7 and shown as 007
    return text
