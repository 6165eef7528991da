"""The Cypher that applies a Change."""

import neo4j
import pyarrow as pa

from graph_assets.errors import LoadError
from graph_assets.plan.schema import Kind
from graph_assets.tables.elements import ENDS, KEY, identity
from graph_assets.targets.base import Change
from graph_assets.targets.cypher.catalog import Ends
from graph_assets.targets.cypher.dialect import mapped
from graph_assets.targets.cypher.storage import LabelStorage
from graph_assets.targets.neo4j.catalog import Catalog
from graph_assets.targets.neo4j.dialect import ROWS, Parameters, quoted
from graph_assets.targets.remote import Refusals
from graph_assets.targets.remote.matching import missing_endpoint


def identified(storage: LabelStorage, ends: Ends, rows: pa.Table, parameters: Parameters) -> str:
    """Clauses that match row i's element as `n`, and an edge's ends as `a` and `b`."""
    element = storage.pattern("n", rows[KEY], parameters)
    if storage.label.kind is Kind.VERTEX:
        return f"MATCH ({element})"
    return f"{_match_ends(ends, rows, parameters)} MATCH (a)-[{element}]->(b)"


def _match_ends(ends: Ends, rows: pa.Table, parameters: Parameters) -> str:
    pairs = zip("ab", ends, ENDS, strict=False)
    return " ".join(f"MATCH ({end.pattern(name, rows[key], parameters)})" for name, end, (_, key) in pairs if end)


def apply(transaction: neo4j.Transaction, catalog: Catalog, change: Change) -> Refusals:
    """Returns the edges that lack an endpoint."""
    storage = catalog.storage(change.label)
    if change.deletes:
        _delete(transaction, catalog, storage, change.deletes.select(identity(change.label)))
    if not change.puts:
        return {}
    if change.label.kind is Kind.VERTEX:
        _put_vertices(transaction, storage, change.puts, change.new)
        return {}
    refusals: Refusals = {}
    for rows, ends in catalog.by_endpoint_labels(change.puts):
        edges = change.puts if len(rows) == len(change.puts) else change.puts.take(rows)
        if None in ends or _put_edges(transaction, storage, ends, edges, change.new) < len(edges):
            refusals |= {int(rows[row]): why for row, why in _missing_ends(transaction, ends, edges).items()}
    return refusals


def _delete(transaction: neo4j.Transaction, catalog: Catalog, storage: LabelStorage, identities: pa.Table) -> None:
    for rows, ends in catalog.by_endpoint_labels(identities):
        if None not in ends:
            parameters = Parameters()
            match = identified(storage, ends, identities.take(rows), parameters)
            transaction.run(f"{ROWS} {match} DETACH DELETE n", parameters).consume()


def _put_vertices(transaction: neo4j.Transaction, storage: LabelStorage, vertices: pa.Table, new: bool) -> None:
    label, parameters = storage.label, Parameters()
    if storage.unkeyed:
        raise LoadError(f"the nodes of {label} have no key. Name one in the mapping, or add a uniqueness constraint.")
    # In the order of their keys, so that two writers lock shared nodes in the same order.
    vertices = vertices.sort_by(KEY)
    put = _put("({})", storage, vertices, parameters, new)
    more = " ".join(f"SET n:{quoted(name)}" for name in label.extra_labels)
    transaction.run(f"{ROWS} {put} {more}", parameters).consume()


def _put_edges(transaction: neo4j.Transaction, storage: LabelStorage, ends: Ends, edges: pa.Table, new: bool) -> int:
    """Returns how many of them had both endpoints."""
    parameters = Parameters()
    match = _match_ends(ends, edges, parameters)
    if not (new or storage.label.by_endpoints):
        moved = f"MATCH (c)-[{storage.pattern('n', edges[KEY], parameters)}]->(d) WHERE c <> a OR d <> b DELETE n"
        transaction.run(f"{ROWS} {match} {moved}", parameters).consume()
    put = _put("(a)-[{}]->(b)", storage, edges, parameters, new)
    count = "count(*)" if new else "count(DISTINCT i)"  # MERGE finds each of the parallel edges that others made.
    return transaction.run(f"{ROWS} {match} {put} RETURN {count}", parameters).single(strict=True)[0]


def _put(shape: str, storage: LabelStorage, elements: pa.Table, parameters: Parameters, new: bool) -> str:
    """Clauses that store row i's element as `n`. One map is faster than setting each property."""
    head, key = f"n:{storage.indexed_label}", storage.key_fields(elements[KEY], parameters)
    others = storage.other_fields(elements, parameters, new=new)
    if new:
        return "CREATE " + shape.format(f"{head} {mapped(key | others)}")
    # With +=, so that properties of which we know nothing stay.
    return f"MERGE {shape.format(f'{head} {mapped(key)}')} SET n += {mapped(others)}"


def _missing_ends(transaction: neo4j.Transaction, ends: Ends, edges: pa.Table) -> Refusals:
    refusals: Refusals = {}
    for side in (1, 0):  # The source is named if both are missing.
        absent = list(range(len(edges)))
        if end := ends[side]:
            parameters = Parameters()
            pattern = end.pattern("n", edges[ENDS[side][1]], parameters)
            query = f"{ROWS} OPTIONAL MATCH ({pattern}) WITH i, n WHERE n IS NULL RETURN collect(i)"
            absent = transaction.run(query, parameters).single(strict=True)[0]
        refusals |= {row: missing_endpoint(edges, row, side) for row in absent}
    return refusals
