"""Filling the report's templates."""

import os
import shlex
import subprocess
from functools import cache, partial
from typing import Any

import jinja2
import pandas as pd

from qml.data.cells import FORMULA_START
from qml.diagnostics import fit_verdict, item_flags, mastery, tables
from qml.parallel import working
from qml.report import advice_findings, group_findings, q_views
from qml.report.findings import find, summarize, weakest_first
from qml.report.item_findings import flag_reasons
from qml.report.language import restate, translations, writing_in
from qml.report.person_list import person_list, with_names
from qml.report.q_findings import SURE
from qml.report.results import Results
from qml.report.sentences import Finding, in_plain_words, names, percent, persons
from qml.report.trust_findings import fit_finding, has_something_to_measure
from qml.revision.entries import DOUBT

DECISIONS_FILE = "decisions.csv"
"""The name under which the page saves the review sheet."""

# The page explains each threshold with the value that the statistics use.
_LIMITS = {
    "bands": mastery.BAND_EDGES,
    "extreme_rate": mastery.EXTREME_RATE,
    "fewest_items": tables.FEWEST_ITEMS,
    "agreement": tables.LOW_AGREEMENT,
    "discrimination": item_flags.LOW_DISCRIMINATION,
    "good_fit": fit_verdict.GOOD_FIT,
    "acceptable_fit": fit_verdict.ACCEPTABLE_FIT,
    "doubt": DOUBT,
    "sure": SURE,
    "most_rows": 40,
}


@working("Drawing the report")
def render_report(results: Results, review_file: str, language: str) -> str:
    """The whole report. `review_file` is the name under which the review sheet is written."""
    with writing_in(language):
        findings, template = find(results), _templates().get_template("report.html")
        is_judged = "srmsr" in results.fit and has_something_to_measure(results.dimensionality)
        return template.render(
            results=results,
            language=language,
            findings=findings,
            weakest_first=_rows(weakest_first(results.attributes)),
            summary=summarize(results, findings),
            fit_verdict=fit_finding(results.fit) if is_judged else None,
            review_file=review_file,
            rerun=_rerun_command(results),
            plain=partial(in_plain_words, known=results.names),
            person_list=person_list(results),
            with_names=partial(with_names, results),
        )


def render_summary(findings: list[Finding], attributes: pd.DataFrame) -> str:
    """The findings and the attributes, for a notebook."""
    return (
        _templates().get_template("notebook.html").render(findings=findings, attributes=attributes)
    )


def _rerun_command(results: Results) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([*results.command, "--review", DECISIONS_FILE]) if results.command else ""


def _formatted(value: Any, form: str = "z,.2f") -> str:
    if pd.isna(value):
        return "–"
    if form == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return percent(value) if form == "probability" else format(value, form).replace("-", "−")


def _rows(table: pd.DataFrame) -> list[tuple[Any, dict[str, Any]]]:
    """As `iterrows`, but far quicker, and a whole number stays whole."""
    return list(zip(table.index, table.to_dict("records"), strict=True))


@cache
def _templates() -> jinja2.Environment:
    templates: Any = jinja2.Environment(
        loader=jinja2.PackageLoader("qml.report"),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.install_gettext_callables(
        lambda message: translations().gettext(message),
        lambda *forms: translations().ngettext(*forms),
        newstyle=True,
    )
    templates.policies |= {
        "ext.i18n.trimmed": True,
        "json.dumps_kwargs": {"separators": (",", ":"), "ensure_ascii": False},
    }
    templates.filters |= {"shown": _formatted, "rows": _rows, "restate": restate}
    templates.filters |= {"names": names, "persons": persons}
    templates.tests["known"] = pd.notna
    templates.globals |= {
        "limits": _LIMITS,
        "q_views": q_views,
        "advice_findings": advice_findings,
        "group_findings": group_findings,
        "flag_reasons": flag_reasons,
        "decisions_file": DECISIONS_FILE,
        "formula_start": FORMULA_START.pattern,
    }
    return templates
