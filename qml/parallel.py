"""The one way to fan work out, and its progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed

Result = TypeVar("Result")


def fan_out(
    function: Callable[[Any], Result],
    tasks: Sequence[Any],
    n_jobs: int | None = None,
    *,
    prefer: Literal["threads", "processes"] | None = None,
    label: str | None = None,
) -> Iterator[Result]:
    """Yield `function(task)` for each task, in order, on whichever back end joblib is set to.

    A task that draws random numbers carries its own seed, so results never depend on `n_jobs`.
    """
    run = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
    results = run(delayed(function)(task) for task in tasks)
    return progress(results, label, len(tasks)) if label else results


def progress(steps: Iterable[Result], label: str, total: int) -> Iterator[Result]:
    """Yield the steps, with a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from steps
        return
    from rich.console import Console
    from rich.progress import track

    yield from track(steps, label, total, console=Console(stderr=True), transient=True)
