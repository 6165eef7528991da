"""Reading ahead on a thread, and holding back signals while a chunk is committed."""

import signal
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def read_ahead(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """Make the next item while the caller works on this one. Arrow and DuckDB release the GIL."""
    with closing(items), ThreadPoolExecutor(1, thread_name_prefix="read-ahead") as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Deliver Ctrl-C or SIGTERM only after the block, so that counts match the graph. A second one does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    pending: list[int] = []

    def deliver() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)
        if pending:
            signal.raise_signal(pending.pop())

    def hold(number: int, _: Any) -> None:
        if pending:
            deliver()
        else:
            pending.append(number)

    for number in _SIGNALS:
        signal.signal(number, hold)
    try:
        yield
    finally:
        deliver()
