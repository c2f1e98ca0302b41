"""The one way to fan work out, and its progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from operator import call
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed, parallel_config, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from qml.arguments import require_jobs
from qml.errors import InputError

Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def fan_out(
    function: Callable[[Any], Result],
    tasks: Sequence[Any],
    n_jobs: int | None = None,
    *,
    prefer: Literal["threads", "processes"] | None = None,
    label: str | None = None,
    ordered: bool = True,
) -> Iterator[Result]:
    """Yield `function(task)` for each task, on whichever back end joblib is set to.

    Results come in the order of the tasks or, unless `ordered`, as soon as each is done.
    A task that draws random numbers carries its own seed, so results never depend on `n_jobs`.
    """
    require_jobs(n_jobs)
    calls = (partial(function, task) for task in tasks)
    return_as = "generator" if ordered else "generator_unordered"
    if not get_active_backend(prefer=prefer)[0].supports_return_generator:
        # "multiprocessing" gives all results at the end, and its own pickle knows no closures.
        return_as, calls = "list", (wrap_non_picklable_objects(one, False) for one in calls)
    run = Parallel(n_jobs=n_jobs, prefer=prefer, return_as=return_as)
    results = iter(run(delayed(call)(one) for one in calls))
    return progress(results, label, len(tasks)) if label else results


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Inside the block, `fan_out` runs on the Dask cluster at this address, if there is one."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask: install the extra qml-cdm[dask].") from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield


def one_blas_thread() -> AbstractContextManager[Any]:
    """For work on small matrices, where NumPy's and SciPy's threads would only fight for cores.

    It also keeps the order of sums, and so the result, the same on every back end.
    """
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)


def progress(steps: Iterable[Result], label: str, total: int) -> Iterator[Result]:
    """Yield the steps, with a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from steps
        return
    from rich.console import Console
    from rich.progress import track

    yield from track(steps, label, total, console=Console(stderr=True), transient=True)
