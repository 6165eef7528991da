"""The rows of segments: their columns, their stored form, and the hashes that say which element each one names.

A blob is an Arrow IPC file, compressed with LZ4. It leaves out the columns that its Segment implies.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.loading.ledger.manifest import Role, Segment, new_id
from graph_assets.plan.binding import Operation
from graph_assets.plan.schema import Kind, Label, Schema
from graph_assets.tables import keys
from graph_assets.tables.batch import ELEMENT, OPERATION, WHOLE_ROW, Lookup, numpy_column
from graph_assets.tables.elements import (
    ALIAS,
    END_COLUMNS,
    KEY,
    LINE,
    SOURCE,
    SOURCE_LABEL,
    TARGET_LABEL,
    arrow_schema,
    as_array,
    conform,
    identity,
    mask,
)
from graph_assets.tables.hashing import hash_rows, mix

TIME = "~time"  # When the row was first read as it is now.
COUNT = "~count"  # How many input rows it stands for. More than one after compaction.
SEGMENT = "~segment"  # Not stored: the index of the row's segment among those that were read together.
# The endpoints that an edge's row was found to name. They differ from END_COLUMNS only in indirect segments.
LINKS = {name: f"~linked_{name[1:]}" for name in END_COLUMNS}

Only = tuple[str, pa.Array]  # A column, and the values in it of the rows to read.
Family = tuple[Label, ...]  # Labels that share one space of keys: a label alone, or all graph-wide ones of a kind.

_OWN = pa.schema({LINE: pa.int64(), ELEMENT: pa.int32(), OPERATION: pa.int8(), TIME: pa.int64(), COUNT: pa.int64()})
_WRITING = pa.ipc.IpcWriteOptions(compression="lz4")


def family_of(schema: Schema, label: Label) -> Family:
    return tuple(each for each in schema.of_kind(label.kind) if each.graph_wide) if label.graph_wide else (label,)


def in_family(segment: Segment, family: Family) -> bool:
    return segment.role is not Role.INDEX and any((segment.kind, segment.label) == (e.kind, e.name) for e in family)


def is_indirect(label: Label, ends: Sequence[Lookup], end_labels: Sequence[str | None]) -> bool:
    """Whether an edge's endpoints need a lookup, as when a row names them by a property, or without a label."""
    return any(
        end.by != KEY or (name is None and (label.by_endpoints or bool(end.among)))
        for end, name in zip(ends, end_labels, strict=True)
    )


def row_schema(label: Label) -> pa.Schema:
    links = [(name, pa.string()) for name in LINKS.values()] if label.kind is Kind.EDGE else []
    return pa.schema([*_OWN, *arrow_schema(label), *links])


def key_columns(label: Label, unique: Collection[str] = ()) -> list[str]:
    """The columns that `identities` and `tokens` need."""
    own = [ALIAS] if label.kind is Kind.VERTEX else list(LINKS.values()) if label.by_endpoints else []
    return [KEY, *own, *(name for name in unique if name in label.types)]


def leading_column(label: Label) -> str:
    """The identity's first column: an edge's source, or else the key. Filtering on it skips most other rows."""
    return LINKS[SOURCE] if label.by_endpoints else KEY


def identities(label: Label, rows: pa.Table) -> pa.Table:
    """The columns that identify each row's element. An edge whose endpoints were not found has null labels."""
    if label.by_endpoints:
        linked = LINKS[SOURCE_LABEL] in rows.column_names
        return pa.table({name: rows[LINKS.get(name, name) if linked else name] for name in identity(label)})
    if rows[KEY].null_count and ALIAS in rows.column_names:
        return pa.table({KEY: pc.coalesce(rows[KEY], keys.of_aliases(rows[ALIAS]))})
    return rows.select([KEY])


def identity_hashes(label: Label, rows: pa.Table) -> np.ndarray:
    return hash_rows(identities(label, rows))


def tokens(label: Label, rows: pa.Table, unique: Collection[str] = ()) -> list[np.ndarray]:
    """Hashes of each value on which rows can conflict: the identity first, then any second key and unique values."""
    found = [own := identity_hashes(label, rows)]
    for name in (ALIAS, *sorted(unique)):
        if name in rows.column_names and rows[name].null_count < len(rows):
            if name == ALIAS:  # Like the identity of a row that has only this second key.
                hashes = hash_rows(pa.table({KEY: keys.of_aliases(rows[name])}))
            else:
                hashes = mix(hash_rows(rows.select([name])), abs(hash(name)))
            found.append(np.where(mask(rows[name].is_valid()), hashes, own))
    return found


def encode(like: Segment, rows: pa.Table) -> tuple[Segment, pa.Buffer]:
    """A new segment with the metadata of `like` and these rows, and its blob."""
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    columns.pop(SEGMENT, None)
    operations = numpy_column(rows, OPERATION) if OPERATION in columns else np.zeros(0, np.int8)
    for name, link in LINKS.items():
        if link in columns and columns[link].equals(columns[name]):
            del columns[link]
    for name, usual in _usual_values(like).items():
        if name in columns and _is_always(columns[name], usual):
            del columns[name]
    stored = pa.table(
        {
            name: each
            for name, each in columns.items()
            if name == LINE or each.null_count < len(rows) or name in LINKS.values()
        }
    )
    if KEY in stored.column_names and like.kind is Kind.EDGE and _is_always(stored[KEY], ""):
        stored = stored.set_column(stored.column_names.index(KEY), KEY, _repeated("", len(rows)))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, stored.schema, options=_WRITING) as writer:
        writer.write_table(stored)
    segment = replace(
        like,
        id=new_id(),
        rows=len(rows),
        size=stored.nbytes,
        deletes=bool((operations == Operation.DELETE).any()),
        generated=bool((operations == Operation.ADD).any()),
        aliases=ALIAS in stored.column_names,
    )
    return segment, sink.getvalue()


def decode(segment: Segment, blob: pa.Buffer, fields: Sequence[pa.Field], only: Only | None = None) -> pa.Table:
    """These columns of a segment. Only they are decompressed."""
    present = pa.ipc.open_file(blob).schema.names
    unlinked = {link: name for name, link in LINKS.items() if link not in present}

    def read(names: Collection[str]) -> pa.Table:
        places = [at for at, name in enumerate(present) if name in names] or [0]
        return pa.ipc.open_file(blob, options=pa.ipc.IpcReadOptions(included_fields=places)).read_all()

    wanted = None
    if only and (name := unlinked.get(only[0], only[0])) in present:
        wanted = np.flatnonzero(mask(pc.is_in(read([name]).column(0), only[1])))
        if not len(wanted):
            return pa.schema(fields).empty_table()
    stored = read({unlinked.get(each.name, each.name) for each in fields})
    stored = stored if wanted is None else stored.take(wanted)
    usual, columns = _usual_values(segment), {}
    for each in fields:
        name = unlinked.get(each.name, each.name)
        if name in present:
            columns[each.name] = _as_type(stored[name], each)
        else:
            columns[each.name] = pa.repeat(pa.scalar(usual.get(name), each.type), len(stored))
    return pa.table(columns)


def _usual_values(segment: Segment) -> dict[str, object]:
    """What a column holds if the blob lacks it. For any other column that is null."""
    labels = dict(zip((SOURCE_LABEL, TARGET_LABEL), segment.end_labels, strict=False))
    return {ELEMENT: WHOLE_ROW, OPERATION: int(Operation.UPSERT), TIME: segment.time, COUNT: 1, **labels}


def _is_always(column: pa.ChunkedArray, value: object) -> bool:
    return value is not None and not column.null_count and bool(pc.all(pc.equal(column, value)).as_py())


def _repeated(text: str, count: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [text])


def _as_type(column: pa.ChunkedArray, field: pa.Field) -> pa.Array | pa.ChunkedArray:
    """Values of a property that has since been given another type count as absent, until their rows are read again."""
    try:
        return conform(pa.table({field.name: column}), [field]).column(0)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
        return as_array(pa.nulls(len(column), field.type))
