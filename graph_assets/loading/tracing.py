"""Which input rows are behind an element."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pyarrow as pa

from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Role
from graph_assets.loading.ledger.segments import COUNT, SEGMENT, TIME, family_of, identity_hashes, tokens
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.history import History
from graph_assets.plan.schema import Kind, Label, Schema, Type
from graph_assets.tables import keys
from graph_assets.tables.batch import ELEMENT, numpy_column
from graph_assets.tables.elements import (
    ALIAS,
    AT,
    END_COLUMNS,
    KEY,
    LINE,
    ORIGIN,
    SOURCE,
    as_array,
    identity,
    with_columns,
)
from graph_assets.tables.hashing import joined
from graph_assets.tables.ledger import ORIGINS
from graph_assets.targets.base import Graph
from graph_assets.transform.validation import ISO_FORMAT
from graph_assets.transform.values import convert


@dataclass(frozen=True)
class Origin:
    """One input row behind an element."""

    split: str
    line: int
    pipeline: str
    mapping: str
    run: str
    time: datetime
    rows: int = 1  # In a compacted log: how many rows this last one stands for.
    implied: bool = False  # The row is an edge's, and only names the vertex.
    rejected: str | None = None  # Why the row has no effect.


@dataclass(frozen=True)
class Trace:
    """All the input rows behind one element."""

    label: Label
    origins: list[Origin]  # In the order in which they fold.
    predates: bool  # The element was there before these rows.


def trace(graph: Graph, name: str, parts: Sequence[str]) -> list[Trace]:
    """Of each element that `parts` names: a key, or an edge's endpoints and then its key."""
    schema = graph.schema()
    if not (labels := [each for each in schema.labels if each.name == name]):
        fix = did_you_mean(name, (each.name for each in schema.labels))
        raise ConfigError(Problem("", f"the graph has no label {name!r}", fix))
    traces = []
    for label in labels:
        for wanted in (pa.Table.from_pylist([each]) for each in _possible_identities(schema, label, parts)):
            traces += traces_of(graph, label, _identities(graph, label, wanted))
    return traces


def traces_of(graph: Graph, label: Label, identities: pa.Table) -> list[Trace]:
    """One for each of these stored elements, in their order."""
    if not len(identities):
        return []
    with Ledger(graph) as ledger:
        draft = Draft(ledger)
        history, hashes = History(draft, family_of(draft.schema, label)), identity_hashes(label, identities)
        stored = graph.find(label, identities, [ALIAS] if history.has_claims and label.kind is Kind.VERTEX else [])
        aliases = tokens(label, with_columns(identities.take(stored[AT]), {n: stored[n] for n in stored.column_names}))
        owners = dict(
            zip(joined(aliases).tolist(), np.tile(numpy_column(stored, AT), len(aliases)).tolist(), strict=True)
        )
        origins: list[list[Origin]] = [[] for _ in hashes]
        predates, reasons = np.zeros(len(hashes), bool), dict[str, dict[str, str]]()
        leads = as_array(identities[SOURCE if label.by_endpoints else KEY])
        for bucket in history.gather(np.array(list(owners), np.uint64), leads):
            for each, rows in bucket.items():
                rows = rows.filter(history.now[numpy_column(rows, SEGMENT)] & ~history.ended(each, rows))
                own = identity_hashes(each, rows)
                order = history.order(rows, own)
                heads = rows.select([SEGMENT, LINE, ELEMENT, TIME, COUNT]).take(order).to_pylist()
                for row, at in zip(heads, map(owners.get, own[order].tolist()), strict=True):
                    if at is not None and history.is_base[row[SEGMENT]]:
                        predates[at] = True
                    elif at is not None and (origin := _origin(history, row, reasons)):
                        origins[at].append(origin)
    for at, origin in _origins_of_format_1(graph, label, identities):
        origins[at] = origins[at] or [origin]
    return [Trace(label, own, bool(before or not own)) for own, before in zip(origins, predates, strict=True)]


def _identities(graph: Graph, label: Label, wanted: pa.Table) -> pa.Table:
    """Of the stored elements that match. There may be several, since parallel edges share their endpoints."""
    return graph.find(label, wanted, identity(label)).select(identity(label))


def _possible_identities(schema: Schema, label: Label, parts: Sequence[str]) -> Iterator[dict[str, str]]:
    """Each way in which the parts can name an element."""
    if not label.by_endpoints and (key := _encoded(parts, label.key_types)) is not None:
        yield {KEY: key}
    if label.kind is Kind.VERTEX:
        return
    vertices = schema.of_kind(Kind.VERTEX)
    choices = ([each for each in vertices if end in (None, each.name)] for end in (label.source, label.target))
    for source, target in product(*choices):
        middle, end = len(source.key_types), len(source.key_types) + len(target.key_types)
        values = [
            source.name,
            _encoded(parts[:middle], source.key_types),
            target.name,
            _encoded(parts[middle:end], target.key_types),
        ]
        if parts[end:]:
            values.append(_encoded(parts[end:], label.key_types))
        if None not in values:
            yield dict(zip((*END_COLUMNS, KEY), map(str, values), strict=False))


def _encoded(parts: Sequence[str], types: Sequence[Type]) -> str | None:
    if not parts or len(parts) != len(types):
        return None
    typed = [
        convert(pa.array([part]), of, ISO_FORMAT, trim=False).values for part, of in zip(parts, types, strict=True)
    ]
    return keys.encode(typed)[0].as_py()


def _origin(history: History, row: dict, reasons: dict[str, dict[str, str]]) -> Origin | None:
    """`reasons` caches the reasons of rejects, by contribution and key."""
    segment, source = history.segments[row[SEGMENT]], history.sources[row[SEGMENT]]
    if source is None:
        return None
    if source.id not in reasons:
        rejects = history.draft.rejects(source)
        reasons[source.id] = dict(zip(rejects[KEY].to_pylist(), rejects["reason"].to_pylist(), strict=True))
    implied, reason = segment.role is Role.IMPLIED, reasons[source.id].get(f"{source.id}:{row[LINE]}:{row[ELEMENT]}")
    names = source.split, row[LINE], source.pipeline, source.mapping, segment.run
    return Origin(*names, _moment(row[TIME]), row[COUNT], implied, None if implied else reason)


def _origins_of_format_1(graph: Graph, label: Label, identities: pa.Table) -> Iterator[tuple[int, Origin]]:
    """An embedded graph kept the last row of each element."""
    for element in (
        graph.find(label, identities, [ORIGIN, LINE]).drop_null().to_pylist() if graph.capabilities.private else ()
    ):
        columns = ["split", "pipeline", "mapping", "run", "time"]
        for row in graph.find(ORIGINS, pa.table({KEY: [str(element[ORIGIN])]}), columns).to_pylist():
            names = row["split"], element[LINE], row["pipeline"], row["mapping"], row["run"]
            yield element[AT], Origin(*names, _moment(row["time"]))


def _moment(nanoseconds: int) -> datetime:
    return datetime.fromtimestamp(nanoseconds // 10**9, UTC)
