"""Reading responses and Q-matrices from the files that people have."""

import os
import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from qml.data.answer_log import map_stored
from qml.data.codes import CODE_OPTIONS, Coding
from qml.data.headings import describes_person
from qml.data.names import has_names, listing, name_key, name_keys, numbered
from qml.data.q_matrix import as_q_matrix, validate_q_matrix
from qml.errors import DataWarning, InputError
from qml.files import FilePath
from qml.io.formats import Source
from qml.io.item_files import read_item_table, read_key, upright
from qml.io.long_tables import Described
from qml.io.response_files import read_recorded
from qml.parallel import working


def read_responses(
    path: FilePath,
    *,
    missing_codes: Any = (),
    wrong_codes: Any = (),
    not_administered_codes: Any = (),
    not_reached_codes: Any = (),
    right_codes: Any = (),
    recode: Any = None,
    key: Any = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    id_column: str | None = None,
    long: bool | Sequence[str] | None = None,
    attempt: str | None = None,
    occasion: str | None = None,
    transposed: bool = False,
) -> pd.DataFrame:
    r"""Read responses from text, a workbook, JSON lines, or a file of SPSS, Stata or R.

    Parameters
    ----------
    path : str or path
    missing_codes, wrong_codes, not_administered_codes, not_reached_codes : list
        Codes, such as 9 or "omit", to read as NaN (as 0 for `wrong_codes`); "blank" stands for
        an empty cell. To keep skips apart from items not presented, declare them to `qml.clean`.
    right_codes : list
        Codes, such as "correct" or 10, to read as 1.
    recode : mapping, optional
        The score of each code, such as ``{20: 2, 21: 2}``, on items that the key does not have.
    key : mapping, Series or path, optional
        The right answer to each item whose column holds raw choices; "A|C" accepts either.
        By default, a key in the file's first row or on a sheet of its own is used.
    sheet : str or int, optional
        A worksheet's name, or its number from 1. Like sheets are stacked by default.
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16, GBK or Windows-1252.
    id_column : str, optional
        The heading of the person IDs, if they are not recognised. For IDs that start afresh in
        each school, give both headings, as "school,id".
    long : bool or three str, optional
        For a table with a row for each answer, the headings (or numbers) of the person, item and
        score. Usual layouts are recognised without it.
    attempt : {"first", "last", "best"}, optional
        Which of a person's answers to one item counts, in such a table. By default, the first.
    occasion : str, optional
        The heading of the occasions in such a table. A person then has a row for each.
    transposed : bool
        Whether the file has items in rows and persons in columns.

    Returns
    -------
    DataFrame of shape (n_persons, n_columns)
        Indexed by person IDs as written, or from 1. Columns that are not items are kept, so
        undeclared codes are refused later, when the Q-matrix says which columns are items.
        A log of over 20 million cells, of which under a quarter are answered, gets sparse columns.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("answers.csv").write_text("id,Q1,Q2,Q3\n001,1,0,9\n002,0,1,1")
    >>> qml.read_responses("answers.csv", missing_codes=[9]).loc["001"].tolist()
    [1.0, 0.0, nan]
    """
    if isinstance(key, str | os.PathLike):
        key = read_key(key, encoding=encoding)
    given = right_codes, missing_codes, wrong_codes, not_administered_codes, not_reached_codes
    codes = dict(zip(CODE_OPTIONS, given, strict=True), recode=recode)
    named = Described.by_occasion(occasion)
    source = Source(path, sheet, encoding, id_column, long, attempt, transposed)
    with working("Reading"):
        table, own_key = read_recorded(source, Coding(key, **codes), named)
    coding = Coding(own_key if key is None else key, **codes)
    names = table.columns if has_names(table.columns) else numbered("", table.shape[1])
    if not set(coding.key) <= set(name_keys(table.columns)):
        coding = coding.for_items(names)
    else:
        names = table.columns
    if absent := sorted(set(coding.key).difference(name_keys(names))):
        raise InputError(f"The answer key's item {listing(absent)} is not a column of {path}.")
    scores = {}
    for position, item in enumerate(names) if coding else ():
        is_other = describes_person(item) or name_key(item) in map(name_key, named.headings)
        if not is_other or name_key(item) in coding.key:
            column = table.iloc[:, position]
            decoded = map_stored(column, lambda cells, item=item: coding.decode(cells, item)[0])
            table.isetitem(position, decoded)
            scores[item] = getattr(decoded, "sp_values", decoded)
    coding.check_fit_of_key(scores)
    if not (table.index.is_unique or occasion):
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
    r"""Read a Q-matrix, written as a table or as a list of skills for each item.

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
        A column of item texts is kept in ``attrs["item_texts"]``, for the report.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("q.txt").write_text("Q1: add\nQ2: borrow\nQ3: add, borrow")
    >>> qml.read_q_matrix("q.txt").to_dict("list")
    {'add': [1, 0, 1], 'borrow': [0, 1, 1]}
    """
    items = list(items)
    table = upright(read_item_table(path, sheet, encoding, items), path, transposed, items)
    if not allow_unused_attributes and 0 < (empty := table.isna().all()).sum() < len(empty):
        message = f"No item of {path} needs {listing(table.columns[empty])}, which was left out."
        warnings.warn(message, DataWarning, stacklevel=2)
        table = table.loc[:, ~empty.to_numpy()]
    q = validate_q_matrix(table, allow_unused_attributes=allow_unused_attributes).frame()
    q.attrs = table.attrs
    return q


def read_locked(
    path: FilePath, *, sheet: str | int | None = None, encoding: str | None = None
) -> pd.DataFrame:
    r"""Read which entries of a Q-matrix must not be revised: 1 or x is locked, blank or 0 free.

    Parameters
    ----------
    path, sheet, encoding
        As for `read_responses`.

    Returns
    -------
    DataFrame of bool, shape (n_listed_items, n_listed_attributes)

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("locked.csv").write_text("item,add,borrow\nQ1,x,\nQ2,x,x")
    >>> qml.read_locked("locked.csv").loc["Q1"].tolist()
    [True, False]
    """
    table = upright(read_item_table(path, sheet, encoding), path, transposed=False)
    return as_q_matrix(table.where(table.notna(), 0), "The table of locked entries").frame() == 1
