"""A folder of CSV files for `neo4j-admin database import full`, with that command's arguments in import.args."""

import logging
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graph_assets.errors import LoadError
from graph_assets.exports.names import distinct, label_files, node_ids
from graph_assets.exports.padded import PaddedGraph
from graph_assets.exports.text import batches, in_order, plain_text
from graph_assets.plan.schema import Kind, Label, Property, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import ENDS, KEY, as_array
from graph_assets.targets.base import Graph
from graph_assets.threads import in_threads
from graph_assets.transform.values.lists import regroup

_log = logging.getLogger(__name__)
_TYPES = {Scalar.BOOLEAN: "boolean", Scalar.INT8: "byte", Scalar.INT32: "int", Scalar.FLOAT: "float"}
_TYPES |= {Scalar.DOUBLE: "double", Scalar.INSTANT: "datetime", Scalar.DATETIME: "localdatetime", Scalar.POINT: "point"}
_TYPES |= {Scalar.DATE: "date"}
_TYPES |= dict.fromkeys((Scalar.UINT32, Scalar.INT64, Scalar.UINT64), "long")
_DELIMITERS = ";|\x1f\x1e\x1d"  # Of array elements, which cannot be quoted: the first that none of them holds.


def write_neo4j(graph: Graph, folder: Path) -> None:
    padded = PaddedGraph(graph)
    folder.mkdir()
    edges = label_files(folder, padded.edges, ".csv")
    # These come first, because the scan that writes them also finds the missing vertices, which all else waits for.
    plain = [label for label in edges if not _doubtful(label)]
    for label in plain:
        _write(padded, label, edges[label], "", set())
    delimiter, as_strings = _survey(padded)
    files = label_files(folder, padded.vertices, ".csv") | edges
    for label in (each for each in files if each not in plain):
        _write(padded, label, files[label], delimiter, as_strings)
    options = {Kind.VERTEX: "--nodes", Kind.EDGE: "--relationships"}
    arguments = [f"{options[label.kind]}={path.name}" for label, path in files.items()]
    arguments += [f"--array-delimiter=U+{ord(delimiter):04X}", "--multiline-fields=true", "--normalize-types=false"]
    (folder / "import.args").write_text("\n".join(arguments) + "\n", "utf-8")


def _write(padded: PaddedGraph, label: Label, path: Path, delimiter: str, as_strings: set[tuple[Label, str]]) -> None:
    header = _header(label, as_strings)

    def lines(table: pa.Table) -> pa.Buffer:
        cells, text = pa.table(_columns(table, label, delimiter, as_strings), header), pa.BufferOutputStream()
        pyarrow.csv.write_csv(cells, text, pyarrow.csv.WriteOptions(include_header=False))
        return text.getvalue()

    with path.open("wb") as file:
        file.write((",".join('"' + name.replace('"', '""') + '"' for name in header) + "\n").encode())
        file.writelines(in_threads(lines, batches(padded.scan(label))))


def _doubtful(label: Label) -> list[Property]:
    """The properties whose values decide how they are written."""
    return [each for each in _properties(label) if each.type.many or each.type.scalar in (Scalar.UINT64, Scalar.POINT)]


def _properties(label: Label) -> tuple[Property, ...]:
    return (Property(KEY, label.id_type), *label.properties) if label.id_type else label.properties


def _values(table: pa.Table, of: Property) -> pa.Array:
    return keys.decode(table[KEY], [of.type])[0] if of.name == KEY else as_array(table[of.name])


def _survey(padded: PaddedGraph) -> tuple[str, set[tuple[Label, str]]]:
    """The array delimiter, and the properties with a value that Neo4j's type for them cannot hold."""
    names = "".join(name for label in padded.vertices for name in (label.name, *label.extra_labels))
    free = [each for each in _DELIMITERS if each not in names]
    as_strings = set()
    for label in (*padded.vertices, *padded.edges):
        doubtful = _doubtful(label)
        for table in padded.scan(label) if doubtful else ():
            for each in doubtful:
                values = _values(table, each).flatten() if each.type.many else _values(table, each)
                if not _fit(values, each.type):
                    as_strings.add((label, each.name))
                elif each.type.many and each.type.scalar is Scalar.TEXT:
                    free = [mark for mark in free if not pc.any(pc.match_substring(values, mark)).as_py()]
    for label, name in sorted(as_strings, key=str):
        _log.warning("Neo4j has no type for all values of %r in %s, so they are exported as strings", name, label)
    if not free:
        raise LoadError("the graph's lists hold every character that could separate their elements in neo4j-admin CSV")
    return free[0], as_strings


def _fit(values: pa.Array, of: Type) -> bool:
    if of.many and (values.null_count or (values.type == pa.string() and pc.any(pc.equal(values, "")).as_py())):
        return False
    if of.scalar is Scalar.POINT:
        latitude, longitude = (pc.max(pc.abs(part)).as_py() or 0 for part in values.flatten())
        return latitude <= 90 and longitude <= 180
    return of.scalar is not Scalar.UINT64 or (pc.max(values).as_py() or 0) < 2**63


def _header(label: Label, as_strings: set[tuple[Label, str]]) -> list[str]:
    # Brackets in a header mean id spaces and options. Real properties are named first, so that they keep their names.
    properties = _properties(label)[::-1]
    names = distinct("id" if each.name == KEY else re.sub("[(){}]", "_", each.name) for each in properties)
    header = []
    for each, name in zip(properties, names, strict=True):
        if each.name not in (KEY, name):
            _log.warning("the property %r of %s is exported as %r", each.name, label, name)
        of = _TYPES.get(each.type.scalar, "string") + "[]" * each.type.many
        header.append(f"{name}:{'string' if (label, each.name) in as_strings else of}")
    return [*([":ID", ":LABEL"] if label.kind is Kind.VERTEX else [":START_ID", ":END_ID", ":TYPE"]), *header[::-1]]


def _columns(table: pa.Table, label: Label, delimiter: str, as_strings: set[tuple[Label, str]]) -> list[pa.Array]:
    ids = (
        [node_ids(label.name, table[KEY])]
        if label.kind is Kind.VERTEX
        else [node_ids(table[a], table[b]) for a, b in ENDS]
    )
    columns = [*ids, pa.repeat(delimiter.join((label.name, *label.extra_labels)), len(table))]
    for each in _properties(label):
        values = in_order(_values(table, each), each.type)
        if (label, each.name) in as_strings:
            columns.append(plain_text(values, each.type))
        elif each.type.many:
            columns.append(pc.binary_join(regroup(values, _text(values.flatten(), each.type.element)), delimiter))
        else:
            columns.append(_text(values, each.type))
    return columns


def _text(values: pa.Array, of: Type) -> pa.Array:
    texts = plain_text(values, of)
    return pc.replace_substring(texts, '"', "") if of.scalar is Scalar.POINT else texts
