"""Findings and cleaning logs, laid out for a terminal."""

import shutil
import textwrap
from typing import TYPE_CHECKING, TextIO

from qml.data.writing import use_utf8_output

if TYPE_CHECKING:
    from pandas import DataFrame

    from qml.analysis.result import Analysis

_MOST_ROWS = 10  # of one kind
_SIGNS = {"good": "+ ", "note": "- ", "warning": "! "}


def print_findings(analysis: "Analysis") -> None:
    """A paragraph for each finding."""
    use_utf8_output()
    width = min(max(shutil.get_terminal_size().columns, 40), 100)
    for finding in analysis.findings:
        indents = {"initial_indent": _SIGNS[finding.level], "subsequent_indent": "  "}
        print(textwrap.fill(str(finding), width, **indents))  # type: ignore[arg-type]


def print_log(log: "DataFrame", stream: TextIO | None = None) -> None:
    """The first rows of each kind in a cleaning log, and their remedy."""
    for (action, subject, remedy), rows in log.groupby(["action", "subject", "remedy"], sort=False):
        lines = [
            f"  {action:<9}  {'' if subject == 'test' else f'{subject} {name!r}: '}{reason}"
            for name, reason in rows[["name", "reason"]].head(_MOST_ROWS).to_numpy()
        ]
        if len(rows) > _MOST_ROWS:
            lines.append(f"  {'':<9}  ... and {len(rows) - _MOST_ROWS:,} more.")
        if remedy:
            lines.append(f"  {'':<9}  {remedy}")
        print(*lines, sep="\n", file=stream)
