"""The tables for a paper: rounded, with errors beside estimates, for Word and for LaTeX."""

from typing import Any, NamedTuple

import pandas as pd

from qml.report.language import _, prose, writing_in
from qml.report.page import formatted, templates
from qml.report.q_views import MOST_GRID_COLUMNS
from qml.report.results import Results

MOST_ITEMS = 1000
"""No paper lists more items than this, so a larger bank gets only the other two tables."""

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # which would be read as options of a line break
    | {sign: f"${sign}$" for sign in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "–": "--", "\n": " "}
)


class PaperTable(NamedTuple):
    """A table whose cells are text. Its first `n_labels` columns are names, the rest numbers."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str
    n_labels: int = 1


def render_paper_tables(results: Results, language: str) -> tuple[str, str]:
    """The same tables as a page from which to copy them into Word, and as LaTeX."""
    with writing_in(language):
        is_short = len(results.items) <= MOST_ITEMS
        makers = [_items, _attributes, _fit, _q_matrix] if is_short else [_attributes, _fit]
        tables = [table for make in makers if (table := make(results)).rows]
        page = templates().get_template("paper.html").render(tables=tables, language=language)
    return page, "\n".join([r"% These need \usepackage{booktabs,longtable}.", *map(_latex, tables)])


def _items(results: Results) -> PaperTable:
    columns = {
        "mean_score": _("Mean score"),
        "guess": _("Guess"),
        "slip": _("Slip"),
        "discrimination": _("Discrimination"),
        "slope": _("Slope"),
        "difficulty": _("Difficulty"),
        "rmsea": "RMSEA",
    }
    items, notes = results.items, []
    if "slope" in results.parameters:  # skills by degrees have parameters of their own
        labels = results.parameters.index  # with partial credit, those of items and steps
        about = items.filter(["attributes", "rmsea"]).reindex(labels.get_level_values(0))
        items = results.parameters.assign(**about.set_axis(labels))
        if labels.nlevels > 1:
            items.index = [_("%(item)s, step %(n)s", item=item, n=step) for item, step in labels]
        notes.append(_("Guess and slip are those of the very weakest and the very strongest."))
    headings, rows = _estimates(items, columns)
    rows = [
        [row[0], needed, *row[1:]] for row, needed in zip(rows, items["attributes"], strict=True)
    ]
    headings = [_("Item"), _("Attributes"), *headings]
    notes.append(_("Standard errors are in parentheses.") * ("guess_se" in items))
    return PaperTable(_("Item parameters"), headings, rows, prose(*notes), 2)


def _attributes(results: Results) -> PaperTable:
    columns = {
        "n_items": _("Items"),
        "mastery_level": _("Level for mastery"),
        "mastery_rate": _("Mastery rate"),
        "accuracy": _("Accuracy"),
        "consistency": _("Consistency"),
    }
    headings, rows = _estimates(results.attributes, columns)
    note = _("Brackets hold the 95%% interval.") * ("rate_lower" in results.attributes)
    if (latest := results.occasion_labels[-1]) is not None:
        note = prose(note, _("These figures are of %(occasion)s.", occasion=latest))
    return PaperTable(_("Mastery and classification"), [_("Attribute"), *headings], rows, note)


def _fit(results: Results) -> PaperTable:
    comparison = results.revised.comparison
    statistics = {
        "n_parameters": (_("Parameters"), ",.0f"),
        "log_likelihood": (_("Log-likelihood"), ",.1f"),
        "aic": ("AIC", ",.1f"),
        "bic": ("BIC", ",.1f"),
        "m2": ("M2", ",.1f"),
        "m2_df": ("M2, df", ",.0f"),
        "m2_p": ("M2, p", "p"),
        "rmsea2": ("RMSEA2", ".3f"),
        "srmsr": ("SRMSR", ".3f"),
    }
    sides = {"expert": _("Expert's Q-matrix")}
    if results.revised.used == "revised":
        sides["revised"] = _("Revised Q-matrix")
    known = comparison[list(sides)].dropna(how="all")

    def cell(key: str, form: str, fit: pd.Series) -> str:
        text = formatted(fit[key], form)
        if key != "rmsea2" or pd.isna(fit[key]):
            return text
        return f"{text} [{fit['rmsea2_lower']:.3f}, {fit['rmsea2_upper']:.3f}]"

    rows = [
        [name, *(cell(key, form, known[side]) for side in sides)]
        for key, (name, form) in statistics.items()
        if key in known.index
    ]
    note = _("Brackets hold the 90%% interval.") * ("rmsea2" in known.index)
    return PaperTable(_("Model fit"), [_("Statistic"), *sides.values()], rows, note)


def _q_matrix(results: Results) -> PaperTable:
    revised = results.revised
    q = revised.q_matrix if revised.used == "revised" else revised.expert_q_matrix
    is_changed = q != revised.expert_q_matrix
    note = _("* Changed from the expert's Q-matrix.") * bool(is_changed.any(axis=None))
    stars = is_changed.map(lambda changed: "*" * changed)
    if len(q.columns) <= MOST_GRID_COLUMNS:
        rows = [[str(item), *cells] for item, *cells in (q.astype(str) + stars).itertuples()]
        return PaperTable(_("Q-matrix"), [_("Item"), *map(str, q.columns)], rows, note)
    rows = [
        [f"{item}{stars.loc[item].max()}", ", ".join(map(str, q.columns[row == 1]))]
        for item, row in q.iterrows()
    ]
    return PaperTable(_("Q-matrix"), [_("Item"), _("Attributes")], rows, note, 2)


def _estimates(table: pd.DataFrame, titles: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    """The headings of the columns that the table has, and its rows, as "0.21 (0.03)"."""
    keys = [key for key in titles if key in table and table[key].notna().any()]

    def cell(row: Any, key: str) -> str:
        text = formatted(row[key], {"n_items": "d", "rmsea": ".3f"}.get(key, "z.2f"))
        if key == "mastery_rate" and pd.notna(row.get("rate_lower")):
            return f"{text} [{row['rate_lower']:.2f}, {row['rate_upper']:.2f}]"
        error = row.get(f"{key}_se")
        return text if pd.isna(error) else f"{text} ({error:.{2 if error >= 0.005 else 3}f})"

    records = zip(table.index, table.to_dict("records"), strict=True)
    rows = [[str(name), *(cell(row, key) for key in keys)] for name, row in records]
    return [titles[key] for key in keys], rows


def _latex(table: PaperTable) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    width = len(table.headings)
    note = rf"\multicolumn{{{width}}}{{l}}{{\small {table.note.translate(_LATEX)}}} \\"
    lines = [
        rf"\begin{{longtable}}{{{'l' * table.n_labels}{'r' * (width - table.n_labels)}}}",
        rf"\caption{{{table.title}}} \\",
        *(r"\toprule", line(table.headings), r"\midrule", r"\endfirsthead"),
        *(r"\toprule", line(table.headings), r"\midrule", r"\endhead"),
        *map(line, table.rows),
        r"\bottomrule",
        *[note] * bool(table.note),
        r"\end{longtable}",
    ]
    return "\n" + "\n".join(lines)
