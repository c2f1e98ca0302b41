"""The persons by column, for the page's script, which lays out only the rows in view."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from qml.data.cells import as_text
from qml.data.headings import describes_person, is_heading
from qml.report.language import restate
from qml.report.results import Results

_MOST_CELLS = 2_000_000  # persons × (attributes + other columns + 4); about 15 MB of the page
_MOST_OWN_COLUMNS = 20
_NOT_TESTED = 5


def person_list(results: Results) -> dict[str, Any]:
    """A band is one character a person: 0 for no diagnosis, 1 to 4 upwards, 5 for not tested."""
    attributes, own = results.attributes.index, results.cleaned.person_columns
    about = sorted(() if own is None else own.items(), key=lambda c: not describes_person(c[0]))
    about = about[:_MOST_OWN_COLUMNS]
    table = results.mastery.head(_MOST_CELLS // (len(attributes) + 4 + len(about)))

    def attribute(name: Any) -> dict[str, Any]:
        probabilities, codes = table[f"{name}_probability"], table[f"{name}_band"].cat.codes + 1
        bands = np.where(probabilities.notna() & (codes == 0), _NOT_TESTED, codes) + ord("0")
        return {
            "name": str(name),
            "percents": (probabilities * 100).round().fillna(0).astype(int).tolist(),
            "answers": table[f"{name}_n_answers"].tolist(),
            "bands": bands.astype(np.uint8).tobytes().decode(),
        }

    return {
        "heading": str(table.index.name or "person"),
        "ids": [str(person) for person in table.index],
        "about": [
            {"heading": str(heading), "isName": is_heading(heading, "name")}
            | _coded(cells.iloc[: len(table)], str)
            for heading, cells in about
        ],
        "attributes": list(map(attribute, attributes)),
        "notes": _coded(table["note"], restate),
    }


def with_names(results: Results, ids: pd.Series) -> list[str]:
    """Each ID, after the person's name if the input has a column of names."""
    own = pd.DataFrame(results.cleaned.person_columns)
    headings = [at for at, heading in enumerate(own) if is_heading(heading, "name")]
    known = own.iloc[:, headings[0]].dropna().to_dict() if headings else {}
    return [f"{known[each]} ({each})" if each in known else str(each) for each in ids]


def _coded(cells: pd.Series, shown: Callable[[str], str]) -> dict[str, Any]:
    places, distinct = pd.factorize(np.array(list(map(as_text, cells.tolist())), dtype=object))
    return {"places": places.tolist(), "texts": list(map(shown, distinct))}
