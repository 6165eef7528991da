"""What every reader and every writer provides."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graph_assets.dialects.datax.blocks import Block
from graph_assets.dialects.validation import Steps, place_of
from graph_assets.errors import Problem
from graph_assets.plan.inputs import Input
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Address, InputKind, RecordColumn, Transaction
from graph_assets.plan.value_format import ValueFormat


@dataclass(frozen=True)
class Context:
    """The job around one plugin's parameters."""

    path: Path
    at: Steps
    value_format: ValueFormat
    channels: int
    problems: list[Problem]
    warnings: list[str]

    def place(self, *steps: str | int) -> str:
        return place_of(str(self.path), (*self.at, *steps))

    def refuse(self, steps: Steps, message: str, fix: str = "") -> None:
        self.problems.append(Problem(self.place(*steps), message, fix))

    def warn(self, steps: Steps, message: str) -> None:
        self.warnings.append(f"{self.place(*steps)}: {message}")

    def check_roles(self, roles: Sequence[str], allowed: Sequence[str], label_type: str) -> None:
        for index, role in enumerate(roles):
            if role not in allowed:
                message = f"'{role}' does not go with the labelType {label_type}"
                self.refuse(("column", index, "columnType"), message, f"Choose from: {', '.join(allowed)}.")


@dataclass(frozen=True)
class ReaderOutput:
    """The inputs of a reader. Their columns are named "0", "1", ..."""

    inputs: tuple[Input, ...]
    record: tuple[RecordColumn, ...] = ()
    nulls: tuple[str, ...] = ()  # Cells that mean "no value", where `record` cannot list the columns.


class Reader(Block):
    @property
    @abstractmethod
    def width(self) -> int | None:
        """The number of columns, where the job declares them."""

    @abstractmethod
    def reading(self, context: Context, needed: int | None) -> ReaderOutput:
        """`needed` is how many columns the writer uses. None: all that there are."""


class Writer(Block):
    @property
    def needed(self) -> int | None:
        """How many of a record's columns it uses. None: all."""
        return None

    @property
    def address(self) -> Address | None:
        return None

    @property
    def unit(self) -> Transaction | None:
        """None where nothing can be undone."""
        return None

    @property
    def kinds(self) -> tuple[InputKind, ...]:
        """What its input may stand for."""
        return tuple(InputKind)

    @abstractmethod
    def mapping(self, context: Context, width: int | None) -> Mapping:
        """`width` is the reader's."""
