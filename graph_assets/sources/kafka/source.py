"""The Kafka source. A split is a partition, and a read stops at the end that it had when the splits were listed."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.inputs.text import Format
from graph_assets.plan.mapping import Columns
from graph_assets.sources.base import Expired, Scope, Source, Split
from graph_assets.sources.changes import exact_json
from graph_assets.sources.changes.connect import row_schema
from graph_assets.sources.changes.formats import Malformed
from graph_assets.sources.kafka.client import ACCEPT_GAPS, Client, OutOfRange
from graph_assets.sources.kafka.registry import Registry, is_framed
from graph_assets.sources.text import parse_records
from graph_assets.tables.chunk import Chunk, Position

_CHUNK_BYTES = 16 << 20
_MESSAGES_AT_ONCE = 2000
_TOMBSTONE = "the message is a tombstone"


@dataclass(frozen=True)
class Place:
    """A position in a partition."""

    offset: int  # The next to read.
    origin: int  # Where loading began.
    partitions: int  # How many the topic had then.
    line: int = 0  # Messages read or passed over since.


class KafkaSource(Source):
    def __init__(self, input: KafkaInput, scope: Scope) -> None:
        self._input, self._scope = input, scope
        self._first_partitions: int | None = None

    def problems(self) -> list[Problem]:
        layout = self._input.layout
        if layout.format not in (Format.DELIMITED, Format.JSON):
            return [
                Problem(f"topic {self._input.topic}", f"messages cannot be {layout.format}, only CSV, text or JSON")
            ]
        try:
            self._client.check()
        except ConfigError as error:
            return list(error.problems)
        return []

    def splits(self) -> list[Split]:
        vars(self).pop("_partitions", None)  # A continuous load keeps asking.
        wanted = self._scope.splits
        return [
            Split(name, high - low, str(high), f"{number:010}", origin=self._topic_id)
            for name, (number, low, high) in self._partitions.items()
            if wanted is None or name in wanted
        ]

    def ends(self) -> dict[str, int]:
        return {split.name: self._end(split) for split in self.splits()}

    def columns(self) -> Columns | None:
        names = self._input.declared_columns
        return None if names is None else dict.fromkeys(names)

    def backlog(self, split: Split, position: Position | None) -> range | None:
        """The offsets that a read would cover. None if it would change nothing. Ask for the splits in order."""
        try:
            place = self._place(split, position)[0]
        except _Gap:
            return range(self._end(split))  # The read will say what happened.
        is_full = self._input.limit is not None and place.line >= self._input.skip + self._input.limit
        if position is not None and (is_full or (place.offset >= self._end(split) and asdict(place) == position)):
            return None
        return range(place.offset, max(place.offset, self._end(split)))

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        if self._scope.ends and split.name not in self._scope.ends:
            return
        place, warnings = self._place(split, position)
        end, first = self._end(split), place.offset
        most = None if self._input.limit is None else self._input.skip + self._input.limit
        stored = position
        while True:
            try:
                for messages in self._messages(split, place, rows, most):
                    passed = min(max(self._input.skip - place.line, 0), len(messages))
                    chunk = self._chunk(messages, place).slice(passed, len(messages))
                    place = Place(**(stored := chunk.position(len(chunk))))
                    yield replace(chunk, warnings=warnings, share=(place.offset - first) / (end - first))
                    warnings = ()
                break
            except OutOfRange as lost:
                place, more = self._after_loss(split, place, lost, is_first=stored is None)
                end, first, warnings = self._end(split), min(first, place.offset), warnings + more
        if most is None or place.line < most:  # Past transaction markers, aborted messages and compacted ones.
            place = replace(place, offset=max(place.offset, end))
        if asdict(place) != stored:
            yield replace(self._chunk([], place), warnings=warnings, share=1.0)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        return self._parsed(list(texts), np.arange(1, len(texts) + 1), lambda _: {})

    def rewind(self, split: Split, position: Position) -> Position | None:
        place = Place(**position)
        if place.origin < self._partitions[split.name][1]:
            raise Expired
        return asdict(replace(place, offset=place.origin, line=0))

    def beginning(self, split: Split) -> Position:
        low = self._partitions[split.name][1]
        return asdict(Place(low, low, len(self._partitions)))

    def committed(self, split: Split, position: Position) -> None:
        if self._client.group and split.name in self._partitions and "offset" in position:
            place = Place(**position)
            note = {"start": str(self._input.start), "origin": place.origin, "partitions": place.partitions}
            self._client.commit(self._partitions[split.name][0], place.offset, json.dumps({"graph-assets": note}))

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()
        if registry := vars(self).get("_registry"):
            registry.close()

    @cached_property
    def _registry(self) -> Registry | None:
        return Registry(self._input.registry) if self._input.registry else None

    @cached_property
    def _client(self) -> Client:
        return Client(self._input)

    @cached_property
    def _partitions(self) -> dict[str, tuple[int, int, int]]:
        """The number, the oldest offset and the end of each."""
        client = self._client
        return {f"{client.topic}/{each}": (each, *client.watermarks(each)) for each in client.partitions()}

    @cached_property
    def _topic_id(self) -> str:
        return self._client.topic_id()

    @cached_property
    def _commits(self) -> dict[int, tuple[int, str]]:
        return self._client.commits(each[0] for each in self._partitions.values())

    def _end(self, split: Split) -> int:
        high = self._partitions[split.name][2]
        return min(high, self._scope.ends.get(split.name, high))

    def _place(self, split: Split, position: Position | None) -> tuple[Place, tuple[str, ...]]:
        """Where to start, and any warning about it."""
        if position is None:
            return self._first_place(split)
        place, (_, low, high) = Place(**position), self._partitions[split.name]
        self._first_partitions = min(place.partitions, self._first_partitions or place.partitions)
        waits_for_start = place.offset == place.origin == self._input.start and place.offset > high
        if low <= place.offset <= high or waits_for_start:
            return place, ()
        return self._after_gap(split, place, low, high)

    def _after_loss(
        self, split: Split, place: Place, lost: OutOfRange, is_first: bool
    ) -> tuple[Place, tuple[str, ...]]:
        """Where to go on when the partition has lost offsets since it was listed."""
        partition, _, listed_high = self._partitions[split.name]
        low, high = self._client.watermarks(partition)
        if low <= lost.offset <= high:
            raise lost
        self._partitions[split.name] = (partition, low, max(low, min(high, listed_high)))
        if is_first and lost.offset < low:  # As if the load had started a moment later.
            return replace(place, offset=low, origin=low), ()
        return self._after_gap(split, replace(place, offset=lost.offset), low, high)

    def _after_gap(self, split: Split, place: Place, low: int, high: int) -> tuple[Place, tuple[str, ...]]:
        if place.offset < low:
            gap = f"{split.name}: the offsets {place.offset} to {low - 1} expired before they were loaded."
        else:
            gap = f"{split.name} ends at offset {high}, but was loaded up to {place.offset}: it was cut or made anew."
        if not self._client.accepts_gaps:
            raise _Gap(f'{gap} To go on at its oldest message, add the Kafka setting "{ACCEPT_GAPS}: earliest".')
        return replace(place, offset=low), (f"{gap} Going on at offset {low}.",)

    def _first_place(self, split: Split) -> tuple[Place, tuple[str, ...]]:
        partition, low, _ = self._partitions[split.name]
        start = self._input.start
        warnings: tuple[str, ...] = ()
        notes = {each: _our_note(note) for each, (_, note) in self._commits.items()}
        ours = {each: note for each, note in notes.items() if note and note["start"] == str(start)}
        count = min([self._first_partitions or len(self._partitions), *(each["partitions"] for each in ours.values())])
        if isinstance(start, datetime):
            found = self._client.offset_at(partition, start)
            offset = self._end(split) if found is None else found
        elif partition >= count:  # Added since the first load, so all of it is new.
            offset = low
        elif isinstance(start, int):
            offset = start
        elif partition in ours:  # Not at our own commit, which another mapping or a dropped graph may have made.
            offset = min(ours[partition]["origin"], self._end(split))
        elif partition in notes and notes[partition] is None:
            offset = min(self._commits[partition][0], self._end(split))
            warnings = (f"{split.name}: starting at offset {offset}, where the group {self._client.group} stopped.",)
        else:
            offset = low if start == "oldest" else self._end(split)
        return Place(max(offset, low), max(offset, low), count), warnings

    def _messages(self, split: Split, place: Place, rows: int, most: int | None) -> Iterator[list[Any]]:
        """A chunk's worth at a time."""
        left = float("inf") if most is None else most - place.line
        held: list[Any] = []
        size = 0
        end = self._end(split) if left > 0 else place.offset
        partition = self._partitions[split.name][0]
        try:
            for messages in self._client.messages(partition, place.offset, end, _MESSAGES_AT_ONCE):
                messages = messages if len(messages) <= left else messages[: int(left)]
                left -= len(messages)
                held += messages
                size += sum(map(len, messages))
                while len(held) >= rows or size >= _CHUNK_BYTES:
                    yield held[:rows]
                    held, size = held[rows:], 0
                if not left:
                    break
        except OutOfRange:
            if held:  # The broker may no longer have these either.
                yield held
            raise
        if held:
            yield held

    def _chunk(self, messages: list[Any], before: Place) -> Chunk:
        lines, values = np.array([each.offset() for each in messages], np.int64), [each.value() for each in messages]

        def position(count: int) -> Position:
            offset = int(lines[count - 1]) + 1 if count else before.offset
            return asdict(replace(before, offset=offset, line=before.line + count))

        if self._scope.raw:
            cells = {"key": [each.key() for each in messages], "value": values}
            table = pa.table({name: pa.array(own, pa.binary()) for name, own in cells.items()})
            chunk = Chunk(table, lines, table["value"].take, position)
        else:
            chunk = self._parsed(values, lines, position)
        columns = dict(zip(chunk.cells.column_names, chunk.cells.columns, strict=True))
        columns |= {name: self._column(name, messages) for name in self._input.message_columns}
        return replace(chunk, cells=pa.table(columns)) if self._input.message_columns else chunk

    def _parsed(self, values: list[Any], lines: np.ndarray, position: Callable[[int], Position]) -> Chunk:
        faults = {}
        for row, value in enumerate(values) if self._registry else ():
            try:
                values[row] = value and self._as_json(value)
            except Malformed as error:
                faults[row] = str(error)
        parsed, texts = parse_records(values, self._input.layout), pa.array(values, pa.binary()).fill_null(b"")
        tombstones = {row: _TOMBSTONE for row in parsed.skipped if values[row] is None}
        return Chunk(parsed.cells, lines, texts.take, position, "", parsed.faults | faults, parsed.skipped | tombstones)

    def _as_json(self, data: bytes) -> bytes:
        """A key or a value. One that is not in the registry's framing stays as it is."""
        if not (self._registry and is_framed(data)):
            return data
        content, schema = self._registry.decode(data)
        try:
            is_row = isinstance(content, dict) and "fields" in schema
            content = row_schema(schema).converted(content) if is_row else content
        except (LookupError, TypeError, ValueError) as error:
            raise Malformed(f"it does not fit its schema: {error}") from None
        return content.encode() if type(content) is str else exact_json.dumps(content)

    def _column(self, name: str, messages: list[Any]) -> pa.Array:
        """One of MESSAGE_COLUMNS."""
        if name == "_key":
            return pa.array([self._key_text(each.key()) for each in messages], pa.string())
        if name == "_timestamp":
            times = (each.timestamp() for each in messages)
            texts = [datetime.fromtimestamp(at / 1000, UTC).isoformat() if kind else None for kind, at in times]
            return pa.array(texts, pa.string())
        return pa.array([each.offset() if name == "_offset" else each.partition() for each in messages], pa.int64())

    def _key_text(self, key: bytes | None) -> str | None:
        with suppress(Malformed):
            key = key and self._as_json(key)
        return None if key is None else key.decode(errors="backslashreplace")


class _Gap(LoadError):
    """The stored offset is not in the partition."""


def _our_note(text: str) -> dict[str, Any] | None:
    try:
        return dict(json.loads(text)["graph-assets"])
    except (ValueError, TypeError, KeyError):
        return None
