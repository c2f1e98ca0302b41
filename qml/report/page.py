"""Filling the report's templates."""

from functools import cache
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from qml.data.cells import as_text
from qml.data.headings import describes_person
from qml.diagnostics.mastery import BANDS
from qml.report import figures
from qml.report.plots import BAND_COLORS
from qml.report.results import Results
from qml.report.sentences import Finding, percent

_MOST_PERSON_CELLS = 2_000_000  # persons × (attributes + 4); about 15 MB of the page
_MOST_PROFILES = 8
_MOST_OWN_COLUMNS = 20


def render_report(results: Results, findings: list[Finding], review_file: str) -> str:
    """The whole report. `review_file` is the name under which the review sheet is written."""
    model = results.model
    common = np.argsort(-model.class_proportions_, kind="stable")[:_MOST_PROFILES]
    template = _templates().get_template("report.html")
    return template.render(
        results=results,
        findings=findings,
        items=results.items.assign(model=results.items.get("model", "")),
        review_file=review_file,
        figures=figures.draw_figures(results),
        most_mapped_items=figures.MOST_MAPPED_ITEMS,
        band_colors=BAND_COLORS,
        profiles=zip(model.profiles_[common], model.class_proportions_[common], strict=True),
        persons=_persons(results.mastery, results.cleaned.person_columns, model.q_.attributes),
    )


def render_summary(findings: list[Finding], attributes: pd.DataFrame) -> str:
    """The findings and the attributes, for a notebook."""
    return (
        _templates().get_template("notebook.html").render(findings=findings, attributes=attributes)
    )


def _persons(
    mastery: pd.DataFrame, own: pd.DataFrame | None, attributes: pd.Index
) -> dict[str, Any]:
    """The person table by column, for the page's script, which lays out only the rows in view."""
    about = sorted(() if own is None else own.items(), key=lambda c: not describes_person(c[0]))
    about = about[:_MOST_OWN_COLUMNS]
    table = mastery.head(_MOST_PERSON_CELLS // (len(attributes) + 4 + len(about)))

    def coded(texts: pd.Series) -> dict[str, Any]:
        places, distinct = pd.factorize(texts.fillna(""))
        return {"places": places.tolist(), "texts": distinct.tolist()}

    def column(place: int) -> dict[str, Any]:
        # By place, since an attribute called "profile" shares its heading with another column.
        percents = (table.iloc[:, 1 + place] * 100).round().fillna(0).astype(int)
        # One character a person: the band's number from 1, and 0 for no diagnosis.
        bands = table.iloc[:, 1 + len(attributes) + place].cat.codes.to_numpy(np.int8) + ord("1")
        return {"percents": percents.tolist(), "bands": bands.tobytes().decode()}

    return {
        "ids": [str(person) for person in table.index],
        "about": [
            {"heading": str(heading), "isName": describes_person(heading)}
            | coded(pd.Series(map(as_text, cells.iloc[: len(table)].tolist()), dtype=object))
            for heading, cells in about
        ],
        "answers": table["n_answers"].tolist(),
        "attributes": list(map(column, range(len(attributes)))),
        "bands": BANDS,
        "remediation": coded(table["remediation"]),
        "notes": coded(table["note"]),
    }


def _formatted(value: Any, form: str = ",.2f") -> str:
    if pd.isna(value):
        return "–"
    return percent(value) if form == "probability" else format(value, form).replace("-", "−")


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else _formatted(value, ".3f")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("qml.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters |= {"shown": _formatted, "p_value": _p_value}
    return templates
