"""The Graph interface on DuckDB.

Tables have no key or index, which would triple the cost of a load. An upsert scans its table, so doing one per chunk
would be quadratic: instead, puts are appended, and replaced rows are removed once, when somebody next reads.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import wraps
from itertools import groupby
from typing import Any, TypeVar, cast

import duckdb
import numpy as np
import pyarrow as pa

from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables import groups
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import (
    AT,
    END_COLUMNS,
    ENDS,
    KEY,
    SOURCE,
    TARGET,
    arrow_schema,
    conform,
    identity,
)
from graph_assets.tables.ledger import BLOBS
from graph_assets.targets.base import Capabilities, Change, Graph
from graph_assets.targets.embedded.blobs import BlobFiles
from graph_assets.targets.embedded.catalog import OWN_TYPES, Catalog, Table
from graph_assets.targets.embedded.compaction import FEW, compact
from graph_assets.targets.embedded.database import FEW_MEGABYTES, MEGABYTES, Database
from graph_assets.targets.embedded.ddl import drop_table, fit_table
from graph_assets.targets.embedded.key_index import Indexes
from graph_assets.targets.embedded.views import may_read, rebuild_views

_SCAN_ROWS, _SCAN_BYTES = 100_000, 32 << 20
_WIDE = 512  # Bytes per row, from which it is cheaper to update some columns than to replace the row.
_ROW_GROUP = 122_880  # DuckDB writes whole ones straight to the file, and the rest to its log first.
_MOST_PIECES = 100  # Of a table to insert. DuckDB sets memory aside for each, however few rows it has.
_FEW_ROWS = 10_000  # A first put up to this size is checked for repeats at once.
_LARGE_VALUES = 4096  # Bytes per row, from which a table gets the small cache.
CACHE = "cache"

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _using_database(method: _Method) -> _Method:
    @wraps(method)
    def using(self: "EmbeddedGraph", *arguments: Any, **options: Any) -> Any:
        with self._database.in_use():
            return method(self, *arguments, **options)

    return cast(_Method, using)


def _with_blobs_merged(changes: Iterable[Change]) -> Iterator[Change]:
    """The changes, with consecutive puts of blobs merged into one, since each statement costs milliseconds."""
    for are_blobs, some in groupby(changes, lambda each: each.label == BLOBS and each.new and each.deletes is None):
        if not are_blobs:
            yield from some
        elif puts := [each.puts.select([KEY, "data"]) for each in some if each.puts]:
            yield Change(BLOBS, pa.concat_tables(puts), new=True)


def _are_distinct(rows: pa.Table) -> bool:
    return groups.number(rows.columns)[1] == len(rows)


class EmbeddedGraph(Graph):
    capabilities = Capabilities(chunk_rows=6 * _ROW_GROUP, takes_repeats=True, private=True, counts=True, retypes=True)

    def __init__(self, database: Database) -> None:
        self._database, self._blobs = database, BlobFiles(database.folder / "segments")
        self._wrote_blobs = self._wants_small_cache = False
        self._stored: Catalog | None = None  # None also after a failed transaction.
        self._saved: object = None  # Its definitions, if they are known to be stored as they are.
        self._opening = 0  # Of the database, when the catalog was read.
        self._indexes = Indexes()
        self._counts: dict[str, int] = {}  # Of elements, by table, where they are known.
        self.schema()  # A graph of a later format is refused at once.

    @property
    def _db(self) -> duckdb.DuckDBPyConnection:
        return self._database.connection

    @property
    def _catalog(self) -> Catalog:
        if self._stored is None or self._opening != self._database.openings:  # A reader may have compacted tables.
            self._stored, self._opening, self._saved = Catalog.read(self._db), self._database.openings, None
            self._counts = {}
        return self._stored

    def lock(self) -> AbstractContextManager[None]:
        """It lasts until the graph is closed."""
        if not self._database.is_writing:
            self._database.start_writing()
            self._indexes = Indexes()
        return nullcontext()

    @_using_database
    def schema(self) -> Schema:
        return self._catalog.schema

    def define(self, schema: Schema) -> None:
        with self._change():
            catalog = self._catalog
            for old in catalog.schema.labels:
                if schema.label(old.kind, old.name) is None:
                    drop_table(self._db, self._catalog, catalog.slot(old))
            for label in schema.labels:
                fit_table(self._db, self._catalog, label)
            catalog.schema = schema
            catalog.ends += [each.name for each in schema.of_kind(Kind.VERTEX) if each.name not in catalog.ends]
            rebuild_views(self._db, catalog)

    @_using_database
    def find(self, label: Label, wanted: pa.Table, columns: Sequence[str] = ()) -> pa.Table:
        if label == BLOBS and columns:
            return self._blobs.with_data(self._find(label, wanted, [KEY, "data"])).select([AT, *columns])
        return self._find(label, wanted, columns)

    def _find(self, label: Label, wanted: pa.Table, columns: Sequence[str]) -> pa.Table:
        fields = arrow_schema(label, origins=True)
        answer = [pa.field(AT, pa.int64()), *map(fields.field, columns)]
        table = self._catalog.tables.get(Catalog.slot(label))
        if table is None or not table.written or not len(wanted) or not all(map(table.has, wanted.column_names)):
            return pa.schema(answer).empty_table()
        self._size_cache_for(table)
        # Replaced rows do no harm to the question whether an identity exists.
        exists_only = not columns and set(wanted.column_names) == set(identity(label))
        if not exists_only:
            self._compact_now([table])
        elif not label.by_endpoints and (index := self._indexes.of(self._db, table, len(wanted))):
            with self._given(table, wanted):
                return pa.table(
                    {
                        AT: np.flatnonzero(
                            index.has(wanted[KEY], self._db.sql(f"SELECT {index.HASHES} FROM given").to_arrow_table())
                        )
                    }
                )
        present = list(filter(table.has, columns))
        selected = ", ".join(["given.place", *(f"stored.{table.column(name)}" for name in present)])
        rows = f"NOT MATERIALIZED (FROM store.{table.name})"
        if set(END_COLUMNS) <= set(wanted.column_names) and len(wanted) < table.written // FEW:
            # Only the endpoints of all edges are read. The other columns are read where those have matched.
            near = f"FROM store.{table.name} stored SEMI JOIN given ON {table.matching([SOURCE, TARGET])}"
            rows = f"MATERIALIZED (FROM store.{table.name} WHERE seq IN (SELECT seq {near}))"
        with self._given(table, wanted.append_column(AT, pa.array(np.arange(len(wanted))))):
            found = self._db.sql(
                f"WITH stored AS {rows} SELECT {selected} FROM given {'SEMI' if exists_only else ''} JOIN stored "
                f"ON {table.matching(wanted.column_names)}"
            ).to_arrow_table()
        return conform(self._catalog.decoded(found.rename_columns([AT, *present])), answer)

    def scan(self, label: Label, where: Mapping[str, str] | None = None) -> Iterator[pa.Table]:
        if label == BLOBS:
            for key in self._blob_keys():
                yield conform(self.find(BLOBS, pa.table({KEY: [key]}), [KEY, "data"]), arrow_schema(BLOBS))
        else:
            yield from self.scan_columns(label, arrow_schema(label, origins=True).names, where or {})

    @_using_database
    def count(self, label: Label) -> int:
        table = self._catalog.tables.get(Catalog.slot(label))
        if table is None or not table.written:
            return 0
        if table.name not in self._counts:
            self._compact_now([table])
            [(self._counts[table.name],)] = self._db.execute(f"SELECT count(*) FROM store.{table.name}").fetchall()
        return self._counts[table.name]

    @_using_database
    def patches(self, label: Label) -> bool:
        table = self._catalog.tables.get(Catalog.slot(label))
        return table is not None and table.width >= _WIDE

    @_using_database
    def version(self, label: Label, where: Mapping[str, str]) -> str | None:
        if (table := self._catalog.tables.get(Catalog.slot(label))) is None:
            return None
        self._compact_now([table])
        query = f"SELECT count(*), max(seq) FROM store.{table.name} WHERE {table.equal(where)}"
        return f"{table.name} {self._db.sql(query, params=list(where.values())).fetchall()}"

    def degrees(self, label: Label, keys: pa.Array) -> np.ndarray:
        counts, vertices = np.zeros(len(keys), np.int64), [pa.repeat(label.name, len(keys)), keys]
        for edges in self.schema().of_kind(Kind.EDGE):
            for end in ENDS:
                counts += np.bincount(
                    numpy_column(self.find(edges, pa.table(vertices, names=end)), AT), minlength=len(keys)
                )
        return counts

    def scan_columns(self, label: Label, columns: Sequence[str], where: Mapping[str, str]) -> Iterator[pa.Table]:
        with self._database.in_use():
            table = self._catalog.tables.get(Catalog.slot(label))
            if table is None or not table.written:
                return
            self._compact_now([table])
            fields = list(map(arrow_schema(label, origins=True).field, columns))
            present = list(filter(table.has, columns))
            query = f"SELECT {table.columns(present)} FROM store.{table.name} WHERE {table.equal(where)}"
            self._size_cache_for(table, scanning=table.written * table.width > _SCAN_BYTES)
            rows = max(1, min(_SCAN_ROWS, _SCAN_BYTES // max(table.width, 1)))
            with self._db.cursor() as cursor:  # Its own, so that the caller may use the graph between tables.
                for batch in cursor.sql(query, params=list(where.values())).to_arrow_reader(rows):
                    if len(batch):
                        yield conform(self._catalog.decoded(pa.table(batch).rename_columns(present)), fields)

    def write(self, changes: Iterable[Change]) -> None:
        with self._change():
            for change in _with_blobs_merged(changes):
                if change.label == BLOBS:
                    change = self._to_files(change)
                if change.deletes is not None and len(change.deletes):
                    self._delete(change.label, change.deletes)
                if change.puts is not None and len(change.puts):
                    if change.only is None or change.new:
                        self._put(fit_table(self._db, self._catalog, change.label), change.puts, change.new)
                    else:
                        self._patch(fit_table(self._db, self._catalog, change.label), change.puts, change.only)

    def clear(self) -> None:
        with self._change():
            for slot in list(self._catalog.tables):
                drop_table(self._db, self._catalog, slot)
            self._catalog.schema = Schema()
            rebuild_views(self._db, self._catalog)
        self._blobs.sweep(())

    @_using_database
    def compact(self) -> None:
        """Remove every row that a later one replaced, and every blob that was deleted."""
        self._compact_now(self._catalog.tables.values())
        if self._wrote_blobs:
            self._blobs.sweep(set(self._blob_keys()))

    @_using_database
    def compact_for(self, sql: str) -> None:
        """A load that is running, or was killed, leaves replaced rows. Remove those that this SQL might see."""
        self._compact_now(each for each in self._catalog.tables.values() if may_read(sql, each))

    def release_memory(self) -> None:
        """Give back what DuckDB has cached and what Arrow has freed. No scan may be open."""
        self._database.forget_cache()
        pa.default_memory_pool().release_unused()

    def forget_indexes(self) -> None:
        self._indexes = Indexes()

    def _to_files(self, change: Change) -> Change:
        self._wrote_blobs = True
        return change if change.puts is None else replace(change, puts=self._blobs.move_to_files(change.puts))

    @_using_database
    def _blob_keys(self) -> list[str]:
        table = self._catalog.tables.get(Catalog.slot(BLOBS))
        return (
            [key for (key,) in self._db.sql(f"SELECT DISTINCT key FROM store.{table.name}").fetchall()] if table else []
        )

    def _compact_now(self, tables: Iterable[Table]) -> None:
        if dirty := [table for table in tables if table.dirty]:
            with self._transaction():
                for table in dirty:
                    self._size_cache_for(table)
                    compact(self._db, table, reading=not self._database.is_writing)

    def _put(self, table: Table, puts: pa.Table, new: bool) -> None:
        self._indexes.outdate(table)
        table.note_size(puts)
        first, table.written = table.written, table.written + len(puts)
        self._size_cache_for(table)
        places = pa.array(np.arange(first, table.written))
        with self._given(table, puts.append_column(AT, places)):
            self._db.execute(f"INSERT INTO store.{table.name} BY NAME SELECT * RENAME (place AS seq) FROM given")
        self._counts.pop(table.name, None)
        if not first and len(puts) <= _FEW_ROWS and _are_distinct(puts.select(identity(table.label))):
            new, self._counts[table.name] = True, len(puts)  # This spares a small label the transaction of compacting.
        if new and table.distinct == first:
            table.distinct += len(puts)

    def _size_cache_for(self, table: Table, *, scanning: bool = False) -> None:
        """Never below what any table needs, for a commit may checkpoint them all."""
        if scanning or not table.label.internal:
            self._wants_small_cache = scanning or table.width >= _LARGE_VALUES
        least = max(each.least_megabytes for each in self._catalog.tables.values())
        self._database.size_cache(max(least, FEW_MEGABYTES if self._wants_small_cache else MEGABYTES))

    def _patch(self, table: Table, puts: pa.Table, properties: Sequence[str]) -> None:
        """Update only these properties of the stored elements, and insert the new ones. Identities are distinct."""
        if table.dirty:
            compact(self._db, table)
        names = identity(table.label)
        stored = groups.flags(numpy_column(self._find(table.label, puts.select(names), ()), AT), len(puts))
        others = [name for name in puts.column_names if name in properties or (name in OWN_TYPES and name not in names)]
        if stored.any() and others:
            settings = ", ".join(f"{column} = given.{column}" for column in map(table.column, others))
            with self._given(table, puts.select([*names, *others]).filter(stored)):
                self._db.execute(
                    f"UPDATE store.{table.name} stored SET {settings} FROM given WHERE {table.matching(names)}"
                )
        if not stored.all():
            self._put(table, puts.filter(~stored), new=True)

    def _delete(self, label: Label, identities: pa.Table) -> None:
        if table := self._catalog.tables.get(Catalog.slot(label)):
            self._delete_matching(table, identities.select(identity(label)))
        if label.kind is Kind.EDGE or label.internal:
            return
        vertices = [pa.repeat(label.name, len(identities)), identities[KEY]]
        for edges in self._catalog.tables.values():
            if edges.label.kind is Kind.EDGE and not edges.label.internal:
                if edges.dirty:  # Or an edge's earlier row, with other endpoints, could come back.
                    compact(self._db, edges)
                for end in ENDS:
                    self._delete_matching(edges, pa.table(vertices, names=end))

    def _delete_matching(self, table: Table, rows: pa.Table) -> None:
        self._indexes.outdate(table)
        self._counts.pop(table.name, None)
        with self._given(table, rows):
            condition = table.matching(rows.column_names)
            self._db.execute(f"DELETE FROM store.{table.name} stored USING given WHERE {condition}")

    @contextmanager
    def _given(self, table: Table, rows: pa.Table) -> Iterator[None]:
        """Show `rows` to SQL as `given`, with the table's column names, and AT as `place`."""
        names = ["place" if name == AT else table.column(name) for name in rows.column_names]
        if any(each.num_chunks > _MOST_PIECES for each in rows.columns):
            rows = rows.combine_chunks()
        self._db.register("given", self._catalog.encoded(rows).rename_columns(names))
        yield
        self._db.unregister("given")

    @contextmanager
    def _change(self) -> Iterator[None]:
        """A transaction that changes what readers see."""
        with self.lock(), self._database.in_use(), self._transaction():
            if (cache := self._database.folder / CACHE).exists():
                shutil.rmtree(cache)
            yield

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        catalog = self._catalog
        self._db.begin()
        try:
            yield
            catalog.save(self._db, definitions=catalog.definitions != self._saved)
            self._db.commit()
            self._saved = catalog.definitions
        except BaseException:
            # What is in memory describes writes that did not happen, so it is read again on its next use.
            self._stored, self._indexes = None, Indexes()
            with suppress(duckdb.Error):  # A failed commit has rolled back by itself.
                self._db.rollback()
            raise
