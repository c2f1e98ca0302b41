"""The tables that benchmarks print for the docs."""

from collections.abc import Iterable
from typing import Any


def print_table(rows: Iterable[dict[str, Any]]) -> None:
    """Print rows with the same keys as a Markdown table, each as soon as it is ready."""
    for number, row in enumerate(rows):
        heading = [] if number else [row.keys(), ["---"] * len(row)]
        for cells in (*heading, row.values()):
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()


def rate(value: float) -> str:
    """Three decimals, and no leading zero."""
    return f"{value:.3f}".removeprefix("0")
