"""Filling the report's templates."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from qml.data.cells import FORMULA_START
from qml.diagnostics import fit_verdict, mastery, tables
from qml.parallel import working
from qml.report import (
    advice_findings,
    class_views,
    group_findings,
    practice_findings,
    q_views,
    review_cards,
)
from qml.report.class_findings import class_findings, mastery_standard
from qml.report.findings import find, gravest_first, trust_line
from qml.report.item_findings import flag_reasons
from qml.report.language import prose, restate, translations, writing_in
from qml.report.person_list import person_list
from qml.report.results import AnyResults, PracticeResults
from qml.report.sentences import Finding, in_plain_words, names, percent, persons

# The page explains each threshold with the value that the statistics use.
_LIMITS = {
    "bands": mastery.BAND_EDGES,
    "extreme_rate": mastery.EXTREME_RATE,
    "fewest_items": tables.FEWEST_ITEMS,
    "agreement": tables.LOW_AGREEMENT,
    "good_fit": fit_verdict.GOOD_FIT,
    "acceptable_fit": fit_verdict.ACCEPTABLE_FIT,
    "most_rows": 40,
    "most_items": 2000,
}
_PLAIN_WORD = re.compile(r"[\w./\\:=+-]+")


@working("Drawing the report")
def render_report(results: AnyResults, review_file: str = "", language: str = "en") -> str:
    """The whole report. `review_file` is the name under which the review sheet is written."""
    with writing_in(language):
        findings, is_practice = find(results), isinstance(results, PracticeResults)
        template = templates().get_template("practice.html" if is_practice else "report.html")
        earlier = range(len(results.occasion_labels) - 1)
        return template.render(
            results=results,
            language=language,
            findings=findings,
            trust=trust_line(results, findings),
            class_needs=[*(list(class_findings(results, at)) for at in earlier), findings.persons],
            test_needs=gravest_first(findings.test),
            standard=str(mastery_standard(results.attributes) or ""),
            review_file=review_file,
            command=(windows_command if os.name == "nt" else shlex.join)(results.command),
            plain=partial(in_plain_words, known=results.names),
            group_name=partial(group_findings.group_name, groups=results.groups),
            person_list=person_list(results),
        )


def render_summary(findings: list[Finding], attributes: pd.DataFrame) -> str:
    """The findings and the attributes, for a notebook."""
    template = templates().get_template("notebook.html")
    return template.render(findings=findings, attributes=attributes)


def windows_command(words: Sequence[str]) -> str:
    """A command for cmd and PowerShell, in which a name such as R&D.csv needs quotes."""
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else f'"{word}"' for word in words)


def formatted(value: Any, form: str = "z,.2f") -> str:
    """A number by a format specification, or as a "probability" or a "p" value."""
    if pd.isna(value):
        return "–"
    if form == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    return percent(value) if form == "probability" else format(value, form).replace("-", "−")


def _rows(table: pd.DataFrame) -> list[tuple[Any, dict[str, Any]]]:
    """As `iterrows`, but far quicker, and a whole number stays whole."""
    return list(zip(table.index, table.to_dict("records"), strict=True))


@cache
def templates() -> jinja2.Environment:
    """The folder ``templates/``, with the filters and names that its files use."""
    environment: Any = jinja2.Environment(
        loader=jinja2.PackageLoader("qml.report"),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.install_gettext_callables(
        lambda message: translations().gettext(message),
        lambda *forms: translations().ngettext(*forms),
        newstyle=True,
    )
    environment.policies |= {
        "ext.i18n.trimmed": True,
        "json.dumps_kwargs": {"separators": (",", ":"), "ensure_ascii": False},
    }
    environment.filters |= {"shown": formatted, "rows": _rows, "restate": restate}
    environment.filters |= {"names": names, "persons": persons}
    environment.filters["prose"] = lambda markup: Markup(prose(Markup.escape(markup).strip()))
    environment.tests["known"] = pd.notna
    environment.globals |= {
        "limits": _LIMITS,
        "advice_findings": advice_findings,
        "class_views": class_views,
        "group_findings": group_findings,
        "practice_findings": practice_findings,
        "q_views": q_views,
        "review_cards": review_cards,
        "flag_reasons": flag_reasons,
        "formula_start": FORMULA_START.pattern,
    }
    return environment
