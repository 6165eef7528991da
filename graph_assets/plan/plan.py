"""The Plan: everything that a mapping file asks for. Building one opens no connection."""

import collections.abc as abc
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Protocol

from graph_assets.plan.binding import Value
from graph_assets.plan.changes import Changes
from graph_assets.plan.inputs import Input
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.schema import Kind, Schema, Type
from graph_assets.plan.value_format import ValueFormat


@dataclass(frozen=True)
class RecordColumn:
    """A column that a struct declares, as DataX's readers do. Its mappings see these in place of the input's cells."""

    name: str
    value: Value
    type: Type
    spelling: ValueFormat | None = None  # None: the struct's.
    nulls: tuple[str, ...] = ()


class InputKind(StrEnum):
    """What an input stands for, which decides what happens when a loaded row or file changes or goes."""

    SNAPSHOT = "snapshot"  # The whole truth: what changed or went is taken back.
    INBOX = "inbox"  # A changed row is taken back. A file that is gone was archived, and its rows stay.
    LOG = "log"  # Nothing is taken back, and rewritten content is a new batch.


@dataclass(frozen=True)
class Struct:
    """One input and the mappings that it feeds."""

    id: str
    input: Input
    mappings: tuple[Mapping, ...]
    value_format: ValueFormat = field(default_factory=ValueFormat)
    record: tuple[RecordColumn, ...] = ()
    bind_ahead: bool = False  # Read the input's columns before the first write, so that a missing one is a ConfigError.
    # What the input may stand for. With several, a run stops where they would give different graphs.
    kinds: tuple[InputKind, ...] = tuple(InputKind)
    max_removed: float = 0.5  # The share of a mapping's elements that one step may remove.
    changes: Changes | None = None  # The input has change events, and the mappings read the table that those describe.


@dataclass(frozen=True)
class Step:
    """A struct's mappings of one kind. They share one pass over the input."""

    struct: Struct
    kind: Kind
    mappings: tuple[Mapping, ...]

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.struct.id}"

    def name_of(self, mapping: Mapping) -> str:
        """A mapping's name in reports, progress and rejects."""
        return f"{self.kind}/{mapping.name}/{self.struct.id}"


@dataclass(frozen=True)
class Limits:
    """A run stops when a count of errors reaches its limit. None is no limit."""

    read_errors: int | None = None
    parse_errors: int | None = None
    insert_errors: int | None = None
    errors: int | None = None  # All three together.
    error_fraction: float | None = None  # Of the rows read; fails the run at its end when exceeded.
    whole_split: bool = False  # Rejecting every row of a file or table fails the run.
    batch_size: int = 1  # A parse or insert limit lets the batch of the last error finish.
    rows: int | None = None  # Over all inputs. Stopping here is no error.
    rows_per_second: float | None = None
    bytes_per_second: float | None = None


class Unit(StrEnum):
    CHUNK = "chunk"
    SPLIT = "split"
    RUN = "run"


@dataclass(frozen=True)
class Transaction:
    """What is rolled back when a run fails. Units above a chunk go to a local staging graph until they commit."""

    unit: Unit = Unit.CHUNK
    group: str | None = None  # With Unit.RUN: names a staging graph that several runs share.
    opens: bool = True
    commits: bool = True


@dataclass(frozen=True)
class Address:
    """Where a graph is. Both parts may hold `${VAR}` and secrets, so neither is ever printed."""

    url: str = field(repr=False)
    options: abc.Mapping[str, str] = field(default_factory=dict, repr=False)  # They override the URL's query.


class SchemaScript(Protocol):
    def apply(self, stored: Schema) -> Schema:
        """The schema after this script. Applying it twice changes nothing more. Raises ConfigError."""


@dataclass(frozen=True)
class Plan:
    name: str  # The pipeline. Progress and rejects are kept under it.
    structs: tuple[Struct, ...]
    state_folder: Path  # Failure files go into its failure-data/.
    schema: SchemaScript | None = None
    limits: Limits = Limits()
    transaction: Transaction = Transaction()
    address: Address | None = None  # The mapping's own server settings.
    warnings: tuple[str, ...] = ()
    named: bool = False  # The user chose `name`, so its progress is accepted even if the mapping file has moved.
    place: Path | None = None  # The mapping file.
    defines_labels: bool = False  # Its mappings are the schema: stored types and keys change to follow them.
    skipped: tuple[str, ...] = ()  # The ids of structs that are switched off. Their rows stay.
    incremental: bool = False  # Whether the command line's load is incremental unless told otherwise.

    @property
    def has_graph(self) -> bool:
        """Whether it writes anything but records."""
        return bool(self.schema) or any(step.kind is not Kind.RECORD for step in self.steps)

    @cached_property
    def steps(self) -> list[Step]:
        """In the order of loading: all vertices, then all edges, then records."""
        return [
            Step(struct, kind, mappings)
            for kind in Kind
            for struct in self.structs
            if (mappings := tuple(each for each in struct.mappings if each.kind is kind))
        ]
