"""Defers signals while a chunk is committed."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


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
