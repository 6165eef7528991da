"""The manifest: the list of all that the inputs contributed to a graph. Its dataclasses are a stored format."""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from graph_assets.formats import VERSION
from graph_assets.loading.resolve import Policy
from graph_assets.plan.schema import Kind, Type
from graph_assets.tables.batch import Lookup
from graph_assets.tables.ledger import digest


def new_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Header:
    """What holds for the whole graph."""

    id: str = "graph"
    format: int = VERSION
    inherited: bool = False  # The graph held elements before it had a manifest.
    relink: bool = False  # Vertices have changed since the edges' endpoints were last looked up.


@dataclass(frozen=True)
class PipelineEntry:
    """What the graph remembers of a pipeline, to recognise it and to order its rows."""

    id: str  # The pipeline's name.
    place: str = ""  # Its mapping file, as last seen.
    inputs: dict[str, str] = field(default_factory=dict)  # A digest of each struct's input, in the structs' order.
    mappings: tuple[str, ...] = ()  # In order.


class Status(StrEnum):
    """Whether the input still has a contribution's rows."""

    CURRENT = "current"  # The split still has these rows.
    ARCHIVED = "archived"  # The split is gone.
    SUPERSEDED = "superseded"  # The split was rewritten, or read again on top.
    ADDED = "added"  # Rows that a user typed into a failure file.


@dataclass(frozen=True)
class Contribution:
    """What one mapping has read of one version of a split."""

    id: str
    pipeline: str
    struct: str
    mapping: str
    split: str
    status: Status = Status.CURRENT

    # The order of its rows among the pipeline's: see `Manifest.sort_key`.
    round: int = 0  # Counts the loads that were applied on top of all structs.
    batch: int = 0  # Counts the rewritten files of a log.
    order: str = ""
    generation: int = 0  # Counts the earlier files of this name.
    stream: bool = False  # Its rows are in the order of arrival, among those of the struct's other splits.

    parent: str = ""  # These four are the Split's.
    window: str = ""
    origin: str = ""
    size: int | None = None

    fingerprint: str = ""  # Of the mapping that read it.
    outdated: bool = False  # The mapping was edited, but these rows could not be read again.
    position: dict[str, Any] | None = None  # The checkpoint.
    rows: int = 0  # Rejected ones included, blank ones not.
    last_line: int = -1
    columns: tuple[str, ...] = ()  # The input columns that gave values.
    untracked: bool = False  # It has rows that were loaded in format 1, and that no segment holds.

    @property
    def place(self) -> tuple[int, int, str, int]:
        return self.round, self.batch, self.order, self.generation


class Role(StrEnum):
    """What a segment's rows are."""

    ROWS = "rows"  # The elements that input rows ask for.
    IMPLIED = "implied"  # The endpoints of edges under `missing: create`.
    BASE = "base"  # Elements as they were before our first row met them. It belongs to no contribution.
    INDEX = "index"  # The ROW_IDS of input rows.


class State(StrEnum):
    """A revision may take several commits. After a crash, any state but LIVE shows what is left to do."""

    STAGED = "staged"  # Uploaded, but not in effect yet.
    PENDING = "pending"  # In effect, but the graph may not show that yet.
    RETIRED = "retired"  # Taken back, but the graph may not show that yet.
    LIVE = "live"


@dataclass(frozen=True)
class Segment:
    """An immutable table of rows of one label. The blob with its id holds them, as segments.py describes."""

    id: str
    contribution: str
    role: Role
    kind: Kind
    label: str
    time: int  # Nanoseconds since the epoch. No two chunks share one.
    run: str
    policy: Policy | None = None  # Its `writes` are the properties that these very rows feed.
    ends: tuple[Lookup, ...] = ()
    end_labels: tuple[str | None, ...] = ()
    state: State = State.LIVE
    rows: int = 0
    size: int = 0  # In bytes, once decoded.
    deletes: bool = False  # Whether any row deletes its element,
    generated: bool = False  # has a generated key,
    aliases: bool = False  # or has a second key.
    first: bool = False  # Its run found the label empty.
    compacted: bool = False


@dataclass(frozen=True)
class DataVersion:
    """When a mapping's rows from one split last changed the graph."""

    id: str
    pipeline: str
    mapping: str
    split: str
    window: str
    time: int

    @classmethod
    def of(cls, source: Contribution, time: int) -> "DataVersion":
        return cls.at(source.pipeline, source.mapping, source.parent or source.split, source.window, time)

    @classmethod
    def at(cls, pipeline: str, mapping: str, split: str, window: str, time: int) -> "DataVersion":
        return cls(digest(pipeline, mapping, split, window), pipeline, mapping, split, window, time)


@dataclass(frozen=True)
class Delivery:
    """A write-ahead record of a part that is being sent to a sink."""

    id: str  # Stands for their mapping.
    receipt: str  # By which the sink can tell whether they arrived.
    before: Contribution | None = None  # What to go back to if they did not.
    solves: tuple[str, ...] = ()  # The keys of the rejects to delete if they did.


@dataclass(frozen=True)
class Replica:
    """The table that a struct's change events add up to. Its blobs are as changes/replica.py describes."""

    id: str
    pipeline: str
    struct: str
    terms: str  # A digest of the settings under which its events were read.
    epoch: str  # A new one with each truncate, and when the events are read again.
    count: int = 0  # The number of its next entry.
    positions: dict[str, dict[str, Any]] = field(default_factory=dict)  # By split, like the next two.
    origins: dict[str, str] = field(default_factory=dict)
    horizons: dict[str, int] = field(default_factory=dict)  # Events before this lsn were truncated.
    columns: dict[str, Type | None] = field(default_factory=dict)
    typed_at: int = 0  # The lsn of the event that last changed those types.
    table: str = ""  # That the events name, or "*" if some were of tables that are not wanted.
    blobs: tuple[str, ...] = ()
    entries: int = 0  # In those blobs.
    run: str = ""  # The last one that read the events to their end.
    applied: tuple[str, ...] = ()  # The mappings that have all its rows.


Entry = Header | PipelineEntry | Contribution | Segment | DataVersion | Delivery | Replica
ENTRY_TYPES: dict[str, type[Entry]] = {
    "header": Header,
    "pipeline": PipelineEntry,
    "contribution": Contribution,
    "segment": Segment,
    "version": DataVersion,
    "delivery": Delivery,
    "replica": Replica,
}

SortKey = tuple[int, bool, int, int, str, int]


class Manifest:
    """The entries in memory, by type and id."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[type, dict[str, Any]] = {each: {} for each in ENTRY_TYPES.values()}
        self._owned: dict[str, dict[str, Segment]] = {}  # By contribution.
        self.pipelines: dict[str, PipelineEntry] = self._entries[PipelineEntry]
        self.contributions: dict[str, Contribution] = self._entries[Contribution]
        self.segments: dict[str, Segment] = self._entries[Segment]
        self.versions: dict[str, DataVersion] = self._entries[DataVersion]
        self.deliveries: dict[str, Delivery] = self._entries[Delivery]
        self.replicas: dict[str, Replica] = self._entries[Replica]
        self.put(*entries)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entries in self._entries.values() for entry in entries.values())

    @property
    def header(self) -> Header:
        return self._entries[Header].get(Header.id) or Header()

    def get(self, like: Entry) -> Entry | None:
        """The entry that has the type and id of this one."""
        return self._entries[type(like)].get(like.id)

    def put(self, *entries: Entry) -> None:
        for entry in entries:
            self._entries[type(entry)][entry.id] = entry
            if isinstance(entry, Segment):
                self._owned.setdefault(entry.contribution, {})[entry.id] = entry

    def remove(self, *entries: Entry) -> None:
        for entry in entries:
            self._entries[type(entry)].pop(entry.id, None)
            if isinstance(entry, Segment):
                self._owned.get(entry.contribution, {}).pop(entry.id, None)

    def of_struct(self, pipeline: str, struct: str) -> list[Contribution]:
        return [each for each in self.contributions.values() if (each.pipeline, each.struct) == (pipeline, struct)]

    def segments_of(self, contribution: Contribution, role: Role | None = None) -> list[Segment]:
        return [each for each in self._owned.get(contribution.id, {}).values() if role in (None, each.role)]

    def sort_key(self, source: Contribution, role: Role = Role.ROWS) -> SortKey:
        """Orders one pipeline's contributions as a fresh load reads them. Those with equal keys interleave by row."""
        structs = list(self.pipelines.get(source.pipeline, PipelineEntry("")).inputs)
        struct = structs.index(source.struct) if source.struct in structs else len(structs)
        order = "" if source.stream else source.order
        return source.round, role is Role.IMPLIED, struct, source.batch, order, source.generation

    def rank(self, source: Contribution) -> int:
        """The mapping's place in its pipeline, which orders the elements that come from one row."""
        mappings = self.pipelines.get(source.pipeline, PipelineEntry("")).mappings
        return mappings.index(source.mapping) if source.mapping in mappings else len(mappings)

    def policies(self, segments: Iterable[Segment]) -> dict[str, Policy]:
        """The policy of each of one family's segments, by id. It covers all that the segment's mapping writes."""
        writers: dict[tuple[str, ...], list[tuple[str, Policy]]] = {}
        for each in segments:
            if each.policy:
                source = self.contributions.get(each.contribution)
                writer = (source.pipeline, source.mapping) if source else (each.contribution,)
                writers.setdefault((*writer, each.role, each.label), []).append((each.id, each.policy))
        policies: dict[str, Policy] = {}
        for own in writers.values():
            writes = tuple(sorted({name for _, policy in own for name in policy.writes or ()}))
            policies |= {id: each if each.writes is None else replace(each, writes=writes) for id, each in own}
        return policies
