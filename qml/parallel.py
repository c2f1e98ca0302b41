"""The one way to fan work out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from operator import call
from threading import Event
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed, parallel_config, wrap_non_picklable_objects
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from qml.arguments import require_jobs
from qml.bars import working as working
from qml.errors import InputError

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
# The most cores that this thread may keep busy. joblib's own setting does not reach new threads.
_limit: ContextVar[int | None] = ContextVar("limit", default=None)
# One for each `side_by_side` that this thread works for. It is set when nobody waits any longer.
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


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
    if _limit.get() and n_jobs is not None:
        n_jobs = _within_limit(n_jobs)
    calls = (partial(function, task) for task in tasks)
    return_as = "generator" if ordered else "generator_unordered"
    if not get_active_backend(prefer=prefer)[0].supports_return_generator:
        # "multiprocessing" gives all results at the end, and its own pickle knows no closures.
        return_as, calls = "list", (wrap_non_picklable_objects(one, False) for one in calls)
    run = Parallel(n_jobs=n_jobs, prefer=prefer, return_as=return_as)
    results = iter(run(delayed(call)(one) for one in calls))
    return progress(results, label, len(tasks)) if label else results


def side_by_side(
    function: Callable[[Any], Result],
    tasks: Sequence[Any],
    n_jobs: int | None = -1,
    label: str | None = None,
) -> list[Result]:
    """`fan_out` for short tasks that share memory and leave the GIL: on threads, always.

    By default there is one for each core. Under `thread_limit` or `joblib.parallel_config`, the
    threads share out what that allows, so that calls nested within them keep to it as well.
    Inside a task of `fan_out`, the cores are taken already, and these go one after another.
    """
    require_jobs(n_jobs)
    backend, configured = get_active_backend()
    limit = _within_limit(configured) if configured else _limit.get()
    asked, n_threads = (n_jobs == -1 and configured) or n_jobs or 1, 1
    # Counting the cores reads files, which would slow a fit that passes one task at every sweep.
    if len(tasks) > 1 and not backend.nesting_level:
        n_threads = min(_within_limit(asked), len(tasks))
    context, abandoned, pool = copy_context(), Event(), ThreadPoolExecutor(n_threads)
    context.run(_limit.set, limit and max(limit // n_threads, 1))
    context.run(_abandoned.set, (*_abandoned.get(), abandoned))

    def run(task: Any) -> Result:
        _stop_if_abandoned()
        return function(task)

    try:
        each = pool.map if n_threads > 1 else map
        results = each(lambda task: context.copy().run(run, task), tasks)
        return list(progress(results, label, len(tasks)) if label else results)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def _stop_if_abandoned() -> None:
    """Ctrl+C reaches only the main thread, which would have to wait for the others to finish."""
    if any(event.is_set() for event in _abandoned.get()):
        raise CancelledError


def at_once(*jobs: Callable[[], Any], n_jobs: int | None = -1) -> list[Any]:
    """`side_by_side`, for a few jobs of different kinds."""
    return side_by_side(call, jobs, n_jobs)


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Inside the block, all work together keeps to `n_jobs` cores, even where it was given none."""
    require_jobs(n_jobs)
    if n_jobs == -1:
        yield
        return
    outer = _limit.set(_within_limit(n_jobs or 1))
    try:
        with parallel_config(n_jobs=_limit.get()):
            yield
    finally:
        _limit.reset(outer)


def _within_limit(n_jobs: int) -> int:
    """The number of cores that `n_jobs` stands for, or this thread's limit if that is lower."""
    n_cores = int(ThreadingBackend().effective_n_jobs(n_jobs))
    return min(n_cores, _limit.get() or n_cores)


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


def progress(steps: Iterable[Result], label: str, total: int | None) -> Iterator[Result]:
    """Yield the steps, under the bar of `working`."""
    with working(label, total) as advance:
        for step in steps:
            _stop_if_abandoned()
            yield step
            advance()
