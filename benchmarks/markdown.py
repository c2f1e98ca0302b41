"""The tables that benchmarks print for the docs."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd


def print_table(rows: Iterable[dict[str, Any]]) -> None:
    """Print rows with the same keys as a Markdown table, each as soon as it is ready."""
    for number, row in enumerate(rows):
        heading = [] if number else [row.keys(), ["---"] * len(row)]
        for cells in (*heading, row.values()):
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()


def print_frame(table: pd.DataFrame, title: str = "") -> None:
    """Print a DataFrame and its index, with three decimals and no leading zeros."""

    def cell(value: Any) -> str:
        text = f"{value:.3f}" if isinstance(value, float) else str(value)
        return re.sub(r"(?<!\d)0\.", ".", text)

    if title:
        print(title, end="\n\n")
    print_table(table.reset_index().map(cell).to_dict("records"))


def rate(value: float) -> str:
    """Three decimals, and no leading zero."""
    return f"{value:.3f}".removeprefix("0")
