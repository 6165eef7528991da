"""Keeps the garbage collector out of work that makes a great many objects and no garbage."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()
_pauses: list[bool] = []  # For each pause, on any thread: whether the collector was on before it.


@contextmanager
def gc_paused() -> Iterator[None]:
    with _lock:
        _pauses.append(gc.isenabled())
        gc.disable()
    try:
        yield
    finally:
        with _lock:
            if _pauses.pop():
                gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """Hide what is made inside from the garbage collector for good, if modules were imported.

    Dagster and pandas make a great many objects that live until the end. Looking through them again and again, and
    once more on exit, is a third of a small load's time.
    """
    modules = len(sys.modules)
    with gc_paused():
        try:
            yield
        finally:
            if len(sys.modules) > modules:
                gc.freeze()
