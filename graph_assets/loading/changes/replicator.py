"""Brings a struct's replica up to date with its events. Each commit stores rows together with their offsets."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.errors import Undecided
from graph_assets.loading.changes.reduction import Reduction
from graph_assets.loading.changes.replica import ReplicaTable
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Manifest, Replica, new_id
from graph_assets.loading.signals import uninterrupted
from graph_assets.loading.survey.findings import Found
from graph_assets.loading.survey.probing import Prober, closing_chunks
from graph_assets.plan.inputs.kafka import KafkaInput
from graph_assets.plan.plan import Struct
from graph_assets.plan.schema import Type
from graph_assets.sources.base import Expired, Source, Split
from graph_assets.sources.changes.decoding import Decoding
from graph_assets.sources.changes.formats import Action, Malformed
from graph_assets.sources.changes.superseded import decode_needed
from graph_assets.sources.kafka.registry import Registry
from graph_assets.startup import gc_paused
from graph_assets.tables.chunk import Chunk, Position
from graph_assets.tables.ledger import digest

_MESSAGES = 20_000  # In a chunk.
_WINDOW_MESSAGES, _WINDOW_BYTES = 250_000, 128 << 20  # Of the messages that are folded at once.
_RESTART = "Take the struct back with `drop -f ... --struct {}`, and load it from a new snapshot."


def replica_of(manifest: Manifest, pipeline: str, struct: str) -> Replica | None:
    return next((e for e in manifest.replicas.values() if (e.pipeline, e.struct) == (pipeline, struct)), None)


class Replicator:
    """Consumes one struct's change events into its replica."""

    def __init__(self, context: Context, ledger: Ledger, struct: Struct, source: Source) -> None:
        """The source gives a topic's messages as they are."""
        assert struct.changes
        self._context, self._struct, self._source, self._changes = context, struct, source, struct.changes
        self._topic = struct.input if isinstance(struct.input, KafkaInput) else None
        self._extras = self._topic.message_columns if self._topic else ()
        self._registry = self._topic and self._topic.registry
        terms = (
            struct.changes.format,
            struct.changes.row_key,
            struct.changes.table,
            self._extras,
            bool(self._registry),
        )
        self._terms = digest(*map(str, terms))
        blank = Replica(new_id(), context.plan.name, struct.id, self._terms, new_id())
        self.table = ReplicaTable(ledger, replica_of(ledger.manifest, context.plan.name, struct.id) or blank)
        self._reached: dict[str, int] = {}  # By split: the lsn of its last event in this run.
        self.skipped = 0  # Messages that carried no row.

    def catch_up(self) -> None:
        """Fold all new events. This happens once per run, so that its steps see the same rows."""
        if self.table.replica.run == self._context.run_id:
            return
        splits = self._source.splits()
        self._start_over_if_needed(splits)
        old = self.table.replica
        self._replica = replace(
            old, positions=dict(old.positions), origins=dict(old.origins), columns=dict(old.columns)
        )
        self._reduction, self._horizons = Reduction(self.table), dict(old.horizons)
        registry = Registry(self._registry) if self._registry else None
        self._decoding = Decoding(self._changes, registry, self._struct.id, old.table)
        try:
            for split in splits:
                self._read(split, splits)
        finally:
            if registry:
                registry.close()
        self._commit()
        self._reduction.forget_deleted(self._lowest_unread_lsn(splits))
        self._replica = replace(self._replica, run=self._context.run_id)
        self._commit()
        self.table.compact()
        for split in splits if self._context.writes_through else ():
            if (position := self._replica.positions.get(split.name)) and position != old.positions.get(split.name):
                self._source.committed(split, position)

    def applied(self, mappings: Sequence[str]) -> None:
        """Record that these mappings have loaded all of the replica, which tells the sensor that no run is due."""
        replica = self.table.replica
        if set(mappings) - set(replica.applied):
            self.table.commit(replace(replica, applied=tuple(sorted({*replica.applied, *mappings}))))

    def _lowest_unread_lsn(self, splits: Sequence[Split]) -> float:
        """A low watermark: every event that this run left unread has this log sequence number or a higher one."""
        positions = self._replica.positions
        unfinished = [e for e in splits if self._topic and positions.get(e.name, {}).get("offset", 0) < int(e.version)]
        return min((self._reached.get(each.name, 0) for each in unfinished), default=float("inf"))

    def _start_over_if_needed(self, splits: Sequence[Split]) -> None:
        """Events cannot be taken back one by one, so the table is then built again from all of them."""
        old, listed = self.table.replica, {each.name: each for each in splits}
        why: str | None
        if old.terms != self._terms:
            why = "`changes`, `row_key`, `table`, `registry` or the message's columns were edited"
        elif self._topic or not (why := self._why_out_of_order(splits)):
            return
        try:
            positions = {name: self._source.rewind(listed[name], each) for name, each in old.positions.items()}
        except (Expired, KeyError):
            fix = _RESTART.format(self._struct.id)
            raise Undecided(
                f"{why}, but not all events of {self._struct.id} can be read again.\n  Undo that. Or: {fix}"
            ) from None
        self._context.warn(f"{why}, so all events of {self._struct.id} are read again")
        starts = {name: each for name, each in positions.items() if each}
        self.table.commit(
            Replica(old.id, old.pipeline, old.struct, self._terms, new_id(), old.count, starts, old.origins)
        )

    def _why_out_of_order(self, files: Sequence[Split]) -> str | None:
        positions, prober = self.table.replica.positions, Prober(self._source)
        last = max((at for at, each in enumerate(files) if each.name in positions), default=0)
        for at, file in enumerate(files[: last + 1] if positions else ()):
            found = prober.probe(file, positions.get(file.name)).found
            if found is Found.REWRITTEN:
                return f"{file.name} was rewritten"
            if found is Found.GROWN and at < last:
                return f"{file.name} has new events, which come before some that were read"
        return None

    def _read(self, split: Split, splits: Sequence[Split]) -> None:
        position = self._replica.positions.get(split.name)
        if self._replica.origins.get(split.name, "") not in ("", split.origin):  # The topic was recreated.
            position = self._source.beginning(split)
        with closing(self._windows(split, position)) as windows:
            for chunks in windows:
                for warning in (each for chunk in chunks for each in chunk.warnings):
                    self._context.warn(warning)
                with gc_paused():
                    self._fold(chunks, split, splits)
                self._replica.positions[split.name] = chunks[-1].position(len(chunks[-1]))
                self._replica.origins[split.name] = split.origin
                if self._reduction.is_full:
                    self._commit()

    def _windows(self, split: Split, position: Position | None) -> Generator[list[Chunk], None, None]:
        """The split's messages, as `key` and `value`, in large groups of chunks.

        Within a group only a key's last message need be decoded, so larger groups save more.
        """
        window: list[Chunk] = []
        is_first = not self._replica.columns  # It is decoded whole, for the table's name and all its columns.
        with closing_chunks(self._source.read(split, position, _MESSAGES)) as chunks:
            for chunk in chunks:
                if chunk.restarted:
                    raise Undecided(f"{split.name} was rewritten while it was being read. Run the load again.")
                if not self._topic:
                    cells = {"key": pa.nulls(len(chunk), pa.binary()), "value": chunk.texts(np.arange(len(chunk)))}
                    chunk = replace(chunk, cells=pa.table(cells))
                window.append(chunk)
                count, size = sum(map(len, window)), sum(each.cells.nbytes for each in window)
                if is_first or not self._topic or count >= _WINDOW_MESSAGES or size >= _WINDOW_BYTES:
                    yield window
                    window.clear()  # So that two are never in memory at once.
                    is_first = False
        if window:
            yield window

    def _fold(self, chunks: list[Chunk], split: Split, splits: Sequence[Split]) -> None:
        reduction, columns, name, horizons = self._reduction, self._replica.columns, split.name, self._horizons
        cells, lines = pa.concat_tables(each.cells for each in chunks), np.concatenate([each.lines for each in chunks])
        extras = {each: cells[each].to_pylist() for each in self._extras}
        sizes, schema = pc.binary_length(cells["value"]).fill_null(0).to_numpy().tolist(), None
        for index, events in decode_needed(self._decoding, cells["key"], cells["value"], every=not columns):
            if isinstance(events, Malformed):
                place = f"{name}, {'offset' if self._topic else 'line'} {lines[index]}"
                key, value = cells["key"][index].as_py(), cells["value"][index].as_py()
                reduction.fail(self._decoding.key_of(key) or place, f"{place}: {events}", value or b"", name)
                continue
            self.skipped += not events
            for row_key, event in events:
                if name in horizons and event.lsn is not None:
                    if event.lsn < horizons[name]:  # It precedes a truncate in another partition.
                        continue
                    del horizons[name]
                if (row := event.row) is not None and event.action is Action.PUT:
                    for own, values in extras.items():
                        row[own] = values[index]
                    if event.schema is not schema and (schema := event.schema):
                        self._learn({own: of for own, of in schema.types.items() if own in row}, event.lsn)
                    if not row.keys() <= columns.keys():
                        columns.update({own: None for own in row if own not in columns})
                    reduction.put(row_key, row, event, name, sizes[index])
                elif event.action is Action.DELETE:
                    reduction.delete(row_key, event, name)
                else:
                    self._truncate(event.lsn if self._topic else None, name, splits)
                self._reached[name] = event.lsn or 0

    def _learn(self, types: dict[str, Type], lsn: int | None) -> None:
        """Update the columns' types, unless the event is older than the one that last changed them."""
        columns = self._replica.columns
        if lsn is not None and lsn < self._replica.typed_at:
            types = {name: of for name, of in types.items() if name not in columns}
        elif not types.items() <= columns.items():
            self._replica = replace(self._replica, typed_at=lsn or 0)
        columns.update(types)

    def _truncate(self, lsn: int | None, split: str, splits: Sequence[Split]) -> None:
        """Apply a truncate. Partitions have no order among them, so the lsn tells which of their rows preceded it."""
        self._reduction.truncate(lsn, split)
        self._replica = replace(self._replica, epoch=new_id())
        for other in (each.name for each in splits if each.name != split) if lsn is not None else ():
            self._horizons[other] = max(lsn or 0, self._horizons.get(other, 0))

    def _commit(self) -> None:
        new, stored = self._replica, self.table.replica
        entries = self._reduction.entries(stored.count)
        new = replace(
            new,
            count=stored.count + len(entries),
            blobs=stored.blobs,
            entries=stored.entries,
            horizons=dict(self._horizons),
            table=self._decoding.table,
            applied=() if entries or new.epoch != stored.epoch else stored.applied,
        )
        # Copies, since later events change these dicts in place.
        new = replace(new, positions=dict(new.positions), origins=dict(new.origins), columns=dict(new.columns))
        with uninterrupted():
            self.table.commit(new, entries)
