"""Where batches run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterable

from stationwise._runtime import Item, Result, ordered_map
from stationwise.model.errors import ObstacleError

CONNECT_SECONDS = 15
"""Enough for a busy scheduler to answer, and short enough to report a wrong address soon."""


def map_on(
    scheduler: str | None,
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None,
) -> Generator[Result, None, None]:
    """Apply `function` to `items` in order, with only a few in flight for each thread.

    Items and results travel over the network, so workers need no shared file system. Dask repeats
    the work of a worker that dies.
    """
    if scheduler is None:
        yield from ordered_map(function, items, jobs)
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ObstacleError(
            "`--scheduler` needs Dask. Install stationwise with its cluster extra."
        ) from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ObstacleError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Check `--scheduler`."
        ) from error
    with client:
        client.wait_for_workers(1)
        threads = jobs or sum(client.nthreads().values())
        yield from ordered_map(function, items, threads, client.get_executor(pure=False))
