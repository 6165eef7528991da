"""GraphML, with labels under the keys `labelV` and `labelE`, where TinkerPop looks for them."""

import logging
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.exports.names import node_ids
from graph_assets.exports.padded import PaddedGraph
from graph_assets.exports.text import batches, concatenated, plain_text
from graph_assets.plan.schema import Kind, Label, Property, Scalar
from graph_assets.tables.elements import ENDS, KEY, as_array, mask
from graph_assets.targets.base import Graph
from graph_assets.transform.values.cells import each_distinct, joined, patch

_log = logging.getLogger(__name__)
_TYPES = {Scalar.BOOLEAN: "boolean", Scalar.INT8: "int", Scalar.INT32: "int", Scalar.UINT32: "long"}
_TYPES |= {Scalar.INT64: "long", Scalar.FLOAT: "float", Scalar.DOUBLE: "double"}
_ENTITIES = {ord(each): f"&#{ord(each)};" for each in "\t\n\r"} | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
)
_FORBIDDEN = {code: f"\\u{code:04x}" for code in (*range(32), 0xFFFE, 0xFFFF) if code not in _ENTITIES}
_START = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="labelV" for="node" attr.name="labelV" attr.type="string"/>
<key id="labelE" for="edge" attr.name="labelE" attr.type="string"/>
"""

_Key = tuple[str, str, str]  # For what, its name and its type.


def graphml(graph: Graph) -> Iterator[bytes]:
    padded = PaddedGraph(graph)
    labels = [*padded.vertices, *padded.edges]
    writer = _Writer(labels)
    yield writer.head().encode()
    for label in labels:
        for table in batches(padded.scan(label)):
            yield concatenated(writer.elements(table, label))
    yield b"</graph>\n</graphml>\n"
    if writer.met_forbidden:
        _log.warning("XML cannot hold some control characters in this graph, so they are written like \\u0001")


def _key(label: Label, of: Property) -> _Key:
    name = "string" if of.type.many else _TYPES.get(of.type.scalar, "string")
    return "node" if label.kind is Kind.VERTEX else "edge", of.name, name


class _Writer:
    def __init__(self, labels: list[Label]) -> None:
        keys = dict.fromkeys(_key(label, each) for label in labels for each in label.properties)
        self._ids = {key: f"d{number}" for number, key in enumerate(keys)}
        self.met_forbidden = False

    def head(self) -> str:
        keys = (
            f'<key id="{key}" for="{owner}" attr.name="{self._escape(name)}" attr.type="{of}"/>\n'
            for (owner, name, of), key in self._ids.items()
        )
        return f'{_START}{"".join(keys)}<graph edgedefault="directed">\n'

    def elements(self, table: pa.Table, label: Label) -> pa.Array:
        name = self._escape(label.name)
        data = [self._data(self._ids[_key(label, each)], table, each) for each in label.properties]
        own = self._escaped(node_ids(label.name, as_array(table[KEY])))
        if label.kind is Kind.VERTEX:
            return joined('<node id="', own, f'"><data key="labelV">{name}</data>', *data, "</node>\n")
        source, target = (self._escaped(node_ids(table[labels], table[keys])) for labels, keys in ENDS)
        start = ['<edge id="', own, '" source="'] if label.id_type else ['<edge source="']
        return joined(*start, source, '" target="', target, f'"><data key="labelE">{name}</data>', *data, "</edge>\n")

    def _data(self, key: str, table: pa.Table, of: Property) -> pa.Array:
        return joined(f'<data key="{key}">', self._escaped(plain_text(table[of.name], of.type)), "</data>").fill_null(
            ""
        )

    def _escaped(self, texts: pa.Array) -> pa.Array:
        awkward = mask(pc.match_substring_regex(texts, r'[&<>"\x00-\x1f\x{fffe}\x{ffff}]'))
        return patch(texts, awkward, texts, lambda rest: each_distinct(rest, self._escape, pa.string()))

    def _escape(self, text: str) -> str:
        allowed = text.translate(_FORBIDDEN)
        self.met_forbidden |= allowed != text
        return allowed.translate(_ENTITIES)
