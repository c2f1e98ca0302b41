"""Reading responses and Q-matrices from the files that people have."""

import os
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from qml.data.codes import Coding
from qml.data.item_files import read_item_table, read_key, upright
from qml.data.names import listing, name_keys
from qml.data.q_matrix import as_q_matrix, validate_q_matrix
from qml.data.response_files import read_recorded
from qml.errors import DataWarning, InputError
from qml.files import FilePath


def read_responses(
    path: FilePath,
    *,
    missing_codes: Any = (),
    wrong_codes: Any = (),
    not_administered_codes: Any = (),
    not_reached_codes: Any = (),
    key: Any = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    id_column: str | None = None,
    long: bool | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read responses from a CSV, TSV, xlsx or SPSS file.

    Parameters
    ----------
    path : str or path
    missing_codes, wrong_codes, not_administered_codes, not_reached_codes : list
        Codes, such as 9 or "omit", to read as NaN (as 0 for `wrong_codes`); "blank" stands for
        an empty cell. To keep the three kinds of gap apart, declare them to `qml.clean` instead.
    key : mapping, Series or path, optional
        The right answer to each item whose column holds raw choices; "A|C" accepts either.
    sheet : str or int, optional
        A worksheet's name, or its number from 1.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16, GBK or Windows-1252.
    id_column : str, optional
        The heading of the person IDs, if they are not recognised.
    long : bool or three str, optional
        For a table with a row for each answer, the headings of the person, item and score.
        Usual headings are recognised without it.

    Returns
    -------
    DataFrame of shape (n_persons, n_columns)
        Indexed by person IDs as written, or from 1. Columns that are not items are kept, so
        undeclared codes are refused later, when the Q-matrix says which columns are items.
    """
    if isinstance(key, str | os.PathLike):
        key = read_key(key, encoding=encoding)
    coding = Coding(missing_codes, wrong_codes, not_administered_codes, not_reached_codes, key)
    table = read_recorded(
        path, coding, sheet=sheet, encoding=encoding, id_column=id_column, long=long
    )
    if absent := sorted(set(coding.key).difference(name_keys(table.columns))):
        raise InputError(f"The answer key's item {listing(absent)} is not a column of {path}.")
    for position, item in enumerate(table.columns) if coding else ():
        table.isetitem(position, coding.decode(table.iloc[:, position].to_numpy(), item)[0])
    if not table.index.is_unique:
        repeats = listing(table.index[table.index.duplicated()].unique())
        message = f"Person IDs are repeated in {path}: {repeats}. Every row was kept."
        warnings.warn(message, DataWarning, stacklevel=2)
    return table


def read_q_matrix(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    transposed: bool | None = None,
    items: Iterable[Hashable] = (),
    allow_unused_attributes: bool = False,
) -> pd.DataFrame:
    """Read a Q-matrix from a CSV, TSV, xlsx or SPSS file.

    Parameters
    ----------
    path, sheet, encoding
        As for `read_responses`.
    transposed : bool, optional
        Whether the file has attributes in rows. By default its names and shape decide.
    items : list, optional
        The response columns, which settle where the file's item names are.
    allow_unused_attributes : bool
        Accept a column of zeros, as one strategy among several may have.

    Returns
    -------
    DataFrame of 0 and 1, shape (n_items, n_attributes)
    """
    items = list(items)
    table = upright(read_item_table(path, sheet, encoding, items), path, transposed, items)
    return validate_q_matrix(table, allow_unused_attributes=allow_unused_attributes).frame()


def read_locked(
    path: FilePath, *, sheet: str | int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read which entries of a Q-matrix must not be revised: 1 or x is locked, blank or 0 free.

    Returns
    -------
    DataFrame of bool, shape (n_listed_items, n_listed_attributes)
    """
    table = upright(read_item_table(path, sheet, encoding), path, transposed=False)
    return as_q_matrix(table.where(table.notna(), 0), "The table of locked entries").frame() == 1
