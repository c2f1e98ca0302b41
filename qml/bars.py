"""The bar that long work shows, on a terminal or in a notebook."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from html import escape
from threading import Event, Thread, Timer
from typing import Any

Advance = Callable[[], None]

_QUIET_SECONDS, _REDRAW_SECONDS = 1.0, 0.25


@contextmanager
def working(label: str, total: int | None = None) -> Iterator[Advance]:
    """Yield what advances a bar, which shows if the work lasts and somebody is there to see it."""
    if _in_notebook():
        yield from _notebook_bar(label, total)
    elif on_terminal():
        yield from _terminal_bar(label, total)
    else:
        yield lambda: None


def on_terminal() -> bool:
    """Whether standard error is a terminal. A program without a console has no such stream."""
    return sys.stderr is not None and sys.stderr.isatty()


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _notebook_bar(label: str, total: int | None) -> Iterator[Advance]:
    """The browser's own bar, which needs no widget extension."""
    from IPython.display import HTML, display

    finished, n_done = Event(), 0

    def advance() -> None:
        nonlocal n_done
        n_done += 1

    def bar() -> HTML:
        extent = f' value="{n_done}" max="{total}"' if total else ""
        return HTML(f"<label>{escape(label)} <progress{extent}></progress></label>")

    def show() -> None:
        if not finished.wait(_QUIET_SECONDS):
            output = display(bar(), display_id=True)
            while not finished.wait(_REDRAW_SECONDS):
                output.update(bar())
            output.update(HTML(""))

    thread = Thread(target=show)
    thread.start()
    try:
        yield advance
    finally:
        finished.set()
        thread.join()


def _terminal_bar(label: str, total: int | None) -> Iterator[Advance]:
    bars = _bars()
    task, timer = bars.add_task(label, total=total), Timer(_QUIET_SECONDS, bars.start)
    timer.start()
    try:
        yield partial(bars.advance, task)
    finally:
        timer.cancel()
        timer.join()
        bars.remove_task(task)
        if bars.live.is_started and not bars.tasks:
            bars.stop()


@cache
def _bars() -> Any:
    """One display, with a line for each piece of work that is under way."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
