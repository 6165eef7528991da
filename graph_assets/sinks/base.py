"""The interface of every writer of records."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import pyarrow as pa

from graph_assets.errors import Problem
from graph_assets.plan.mapping import Columns
from graph_assets.plan.sinks import Sink
from graph_assets.plan.value_format import ValueFormat
from graph_assets.targets.base import Target

_Sink = TypeVar("_Sink", bound=Sink)

Write = Callable[[pa.Table], None]


@dataclass(frozen=True)
class Encoded:
    table: pa.Table  # A row for each record, in a form that only its writer understands.
    faults: dict[int, tuple[str | None, str]] = field(default_factory=dict)  # The column and the reason.
    warnings: tuple[str, ...] = ()


class Writer(ABC, Generic[_Sink]):
    """Writes records to one destination. Faults are LoadErrors.

    Records go out in parts, each of which arrives whole or not at all. A channel is the mapping that sends them.
    """

    part_per_chunk = False  # Otherwise a part is all that one run reads of a split.

    def __init__(self, sink: _Sink, target: Target, run_id: str) -> None:
        self._sink = sink
        self._target = target
        self._run_id = run_id

    def problems(self, columns: Columns | None) -> list[Problem]:
        """Why these records cannot be written. Asked before the first write."""
        return []

    def clear(self) -> None:
        """Remove what this run replaces. Called before the run's first record for this destination."""

    @abstractmethod
    def encode(self, cells: pa.Table, value_format: ValueFormat) -> Encoded: ...

    def receipt(self, part: str) -> str:
        """An id by which to ask later whether a part was delivered.

        `part` is unique within the run. Empty if none is needed.
        """
        return ""

    @abstractmethod
    def open(self, channel: str) -> AbstractContextManager[Write]:
        """Start a part, and give the function that takes its encoded rows. A channel has one part open at a time."""

    def deliver(self, channel: str, receipt: str) -> bool:
        """Deliver the channel's last part exactly once, if we still have it. Returns whether it has arrived."""
        return True
