"""Sends requests to a server: several at once, again after a temporary fault, and fewer while it is overloaded."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import tenacity

from graph_assets.tables.ledger import Cause
from graph_assets.targets.remote.url import ServerUrl

_log = logging.getLogger(__name__)
_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_LONGEST_WAIT = 15.0
_CALM_ANSWERS = 20  # After this many answers without overload, one more request may run at once.

Refusals = dict[int, tuple[Cause, str]]  # By row.


class Temporary(Exception):
    """The same request may well succeed later. The server may or may not have applied it."""

    def __init__(self, message: str, *, overloaded: bool = False) -> None:
        super().__init__(message)
        self.overloaded = overloaded


class Refused(Exception):
    """The server will never take this batch, because of some row in it or of its size."""

    def __init__(self, reason: str, cause: Cause = Cause.REFUSED) -> None:
        super().__init__(reason)
        self.cause = cause


class Sender:
    OPTIONS = ("concurrency", "retries", "retry_wait")

    def __init__(self, server: ServerUrl, *, concurrency: int = 4) -> None:
        self._server = server
        self.concurrency = server.number("concurrency", concurrency, least=1)
        self._retries = server.number("retries", 9)
        self._wait = server.number("retry_wait", 0.25)
        self._throttle = _Throttle(self.concurrency)
        self.retried = 0  # Grows with each retry.

    def call(self, request: Callable[[], _Answer]) -> _Answer:
        """The request's answer. It is retried after Temporary, so it must be idempotent."""
        return self._call(request, threading.Event())

    def map(self, request: Callable[[_Item], _Answer], items: Sequence[_Item]) -> list[_Answer]:
        """`call` for each item, concurrently. No request is still running when this returns or raises."""
        stop = threading.Event()

        def throttled(item: _Item) -> _Answer:
            with self._throttle.slot():
                return request(item)

        def answer(item: _Item) -> _Answer:
            return self._call(partial(throttled, item), stop)

        if len(items) == 1 or self.concurrency == 1:
            return list(map(answer, items))
        with ThreadPoolExecutor(self.concurrency, thread_name_prefix="sender") as pool:
            try:
                futures = [pool.submit(answer, item) for item in items]
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
                return [future.result() for future in futures]
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)

    def send(self, put: Callable[[range, bool], Refusals | None], rows: int, batch_rows: int) -> Refusals:
        """Put all rows in batches, halving each refused batch until only the bad rows are left out.

        `put` is told the rows, and whether any of them was sent before. It numbers refusals from its own first row.
        """
        refusals: Refusals = {}
        sent = bytearray(rows)

        def attempt(batch: range) -> list[range]:
            again = bool(sent[batch.start])
            sent[batch.start : batch.stop] = b"\1" * len(batch)
            try:
                refused = put(batch, again) or {}
            except Refused as refusal:
                if len(batch) > 1:
                    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
                refused = {0: (refusal.cause, str(refusal))}
            refusals.update({batch[row]: (cause, self._server.redact(why)) for row, (cause, why) in refused.items()})
            return []

        batches = [range(rows)[start : start + batch_rows] for start in range(0, rows, batch_rows)]
        while batches:
            batches = [half for halves in self.map(attempt, batches) for half in halves]
        return refusals

    def _call(self, request: Callable[[], _Answer], stop: threading.Event) -> _Answer:
        def pause(seconds: float) -> None:
            if stop.wait(seconds):
                raise Temporary("another request failed")

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Temporary),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=tenacity.wait_exponential(self._wait, max(self._wait, _LONGEST_WAIT))
            + tenacity.wait_random(0, self._wait / 2),
            sleep=pause,
            before_sleep=self._announce,
            reraise=True,
        )
        try:
            return retrying(request)
        except Temporary as fault:
            raise self._server.error(f"{fault} (gave up after {self._retries} retries)") from None

    def _announce(self, state: tenacity.RetryCallState) -> None:
        self.retried += 1
        fault = self._server.error(str(state.outcome and state.outcome.exception()))
        _log.warning("%s; trying again in %.1f s", fault, state.upcoming_sleep)


class _Throttle:
    """Bounds the requests in flight. The bound halves on overload, and creeps back."""

    def __init__(self, most: int) -> None:
        self._most = self._limit = most
        self._running = self._calm = 0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._running < self._limit)
            self._running += 1
        overloaded = False
        try:
            yield
        except Temporary as fault:
            overloaded = fault.overloaded
            raise
        finally:
            with self._changed:
                self._running -= 1
                self._calm = 0 if overloaded else self._calm + 1
                if overloaded:
                    self._limit = max(1, self._limit // 2)
                elif self._calm % _CALM_ANSWERS == 0:
                    self._limit = min(self._most, self._limit + 1)
                self._changed.notify_all()
