"""Work on other threads, in order and with few items in memory. It gains where Arrow or DuckDB release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_THREADS = 3


def read_ahead(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """Make the next item while the caller works on this one."""
    with closing(items), ThreadPoolExecutor(1, thread_name_prefix="read-ahead") as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """As `map`, with a few items being worked on while the caller's thread makes the next."""
    with ThreadPoolExecutor(_THREADS) as pool:
        coming: deque[Future[_Result]] = deque()
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > _THREADS:
                yield coming.popleft().result()
        yield from (each.result() for each in coming)
