"""How numerical work runs: compiled kernels, spread over threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from threading import RLock
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

NETCDF_LOCK = RLock()
"""Held around every use of the NetCDF library, which crashes if two threads enter it."""

# Lets sums vectorise, but keeps NaN and infinity meaningful, which full fastmath does not.
_REORDERED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz"}


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises this where no folder is writable. Each run then compiles for itself.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function of arrays, cached on disk and free of the GIL."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """Compile like `kernel`, and let the compiler reorder floating-point arithmetic."""
    return _compile(function, fastmath=_REORDERED_ARITHMETIC)


def inlined(function: Function) -> Function:
    """Compile a small helper into the kernels of its own module that call it."""
    return _compile(function, inline="always")


def worker_count(jobs: int | None = None) -> int:
    """The number of threads to use: `jobs`, or every core that this process may run on."""
    if jobs:
        return jobs
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> list[Result]:
    """Apply `function` to every item on a pool of threads, keeping the items' order."""
    if worker_count(jobs) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(worker_count(jobs)) as pool:
        return list(pool.map(function, items))


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    executor: Executor | None = None,
) -> Iterator[Result]:
    """Like `thread_map`, but lazy: only about `jobs` items and results are in memory at once."""
    workers, items = worker_count(jobs), iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 and executor is None:
        # Starting a thread costs as much as decoding a short series.
        yield from map(function, first)
        return
    pending: deque[Future[Result]] = deque()
    with executor or ThreadPoolExecutor(workers) as pool:
        try:
            for item in chain(first, items):
                pending.append(pool.submit(function, item))
                # Twice the workers, so that one slow item does not leave the others idle.
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
