"""Reading a bank's tags and texts from files."""

from collections.abc import Iterable
from itertools import islice

import pandas as pd

from qml.data.cells import unescape_formula
from qml.data.headings import is_heading
from qml.data.item_texts import ITEM_TEXTS
from qml.data.limits import MAX_ITEMS, check_limit
from qml.data.names import listing, repeated_names
from qml.data.q_matrix import as_q_matrix
from qml.errors import InputError
from qml.files import FilePath
from qml.io.formats import open_sheets
from qml.io.item_files import item_source, read_item_table, upright
from qml.io.sheets import item_sheet
from qml.wording.texts import match_texts

_TOP_ROWS = 10  # among which the headings stand


def read_bank(
    q_path: FilePath,
    texts_path: FilePath | None,
    new_path: FilePath | None,
    skills_path: FilePath | None,
    sheet: str | None,
    encoding: str | None,
) -> tuple[pd.DataFrame, pd.Series, pd.Series | None]:
    """The Q-matrix, followed by a row of zeros for each new item; the texts; any descriptions."""
    texts = read_texts(texts_path, encoding) if texts_path else None
    q = read_tags(q_path, sheet, encoding, () if texts is None else texts.index)
    if texts is None and ITEM_TEXTS not in q.attrs:
        raise InputError(
            f"{q_path} has no column headed 'text' beside the items' names. Add one with their "
            "wording, or name a file that has it with --texts."
        )
    texts = match_texts(q.attrs[ITEM_TEXTS] if texts is None else texts, q.index)
    if new_path:
        texts = pd.concat([texts, read_texts(new_path, encoding)]).rename_axis("item")
        if repeated := repeated_names(texts.index):
            raise InputError(f"Item {listing(repeated)} of {new_path} needs a name of its own.")
        q = q.reindex(texts.index, fill_value=0)
    return q, texts, read_texts(skills_path, encoding) if skills_path else None


def read_tags(
    path: FilePath, sheet: str | None, encoding: str | None, items: Iterable[str] = ()
) -> pd.DataFrame:
    """As `read_q_matrix`, but an item may have no tags yet. Its row is then all zeros."""
    items = list(items)
    table = read_item_table(path, sheet, encoding, items)
    texts = table.attrs.get(ITEM_TEXTS)
    table = upright(table, path, None, items or texts or ())
    is_untagged = table.isna().all(axis=1).to_numpy()
    tagged = as_q_matrix(table[~is_untagged]).frame()
    q = pd.DataFrame(0, table.index, tagged.columns)
    q.iloc[~is_untagged] = tagged.to_numpy()
    if texts:
        q.attrs[ITEM_TEXTS] = texts
    return q


def read_texts(path: FilePath, encoding: str | None) -> pd.Series:
    """The column headed "text", "description" or the like, by the names in another column."""
    source = item_source(path, None, encoding)
    filled = (row for row in item_sheet(open_sheets(source), source).rows if any(row))
    rows = list(islice(filled, MAX_ITEMS + _TOP_ROWS + 1))
    table = pd.DataFrame(rows).fillna("").map(lambda cell: unescape_formula(cell.strip()))
    for top, header in enumerate(table.head(_TOP_ROWS).to_numpy().tolist()):
        # "Question" can head the names as well as the texts, which are the longer.
        headed = [column for column, heading in enumerate(header) if is_heading(heading, "text")]
        if not headed:
            continue
        body = table.iloc[top + 1 :]
        check_limit(len(body), MAX_ITEMS, "texts", f"Split {path}.")
        texts = max(headed, key=lambda column: sum(map(len, body[column])))
        others = [column for column in body if column < texts or header[column]]
        others.sort(key=lambda column: not is_heading(header[column], "item"))
        if names := [column for column in others if column != texts and all(body[column])]:
            return pd.Series(body[texts].tolist(), body[names[0]].tolist(), object)
        break
    raise InputError(f"{path} needs a column headed 'text', and another that names each row.")
