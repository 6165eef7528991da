"""The stored elements that rows name, fetched once so that resolving and comparing need not ask again."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pyarrow as pa

from graph_assets.loading.ledger.manifest import Role, Segment
from graph_assets.loading.ledger.segments import Family, identities, identity_hashes, tokens
from graph_assets.plan.schema import Label, Schema
from graph_assets.tables import groups
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import ALIAS, AT, KEY, LINE, arrow_schema, conform, identity, with_columns
from graph_assets.tables.hashing import HashSet
from graph_assets.targets.base import Change, Graph
from graph_assets.targets.remote.matching import answer

Elements = dict[Label, pa.Table]


def fetch(
    graph: Graph,
    family: Family,
    rows: Sequence[tuple[Label, pa.Table]],
    only: Mapping[Label, Collection[str]] | None = None,
) -> Elements:
    """The elements of a family that these rows of segments name, by key or by second key.

    They are whole, or with `only` have null for their other properties.
    """
    wanted = _distinct(pa.concat_tables(identities(*each) for each in rows).drop_null())
    aliases = [table.select([ALIAS]).drop_null() for _, table in rows if ALIAS in table.column_names]
    if sum(map(len, aliases)):
        asked = _distinct(pa.concat_tables(aliases))
        holders = [graph.find(label, asked, [KEY]).select([KEY]) for label in family]
        wanted = _distinct(pa.concat_tables([wanted, *holders]))
    elements = {}
    for label in family:
        fields = arrow_schema(label)
        left_out = {*identity(label), *(label.types.keys() - only[label] if only else ())}
        found = graph.find(label, wanted, [name for name in fields.names if name not in left_out])
        own = wanted.take(numpy_column(found, AT))
        elements[label] = conform(with_columns(found, {name: own[name] for name in identity(label)}), fields)
    return elements


def foreign_elements(label: Label, stored: pa.Table, ours: HashSet) -> pa.Table:
    """Those of the elements that none of our rows names. `ours` has the rows' tokens."""
    return stored.filter(~np.logical_or.reduce([ours.has(each) for each in tokens(label, stored)]))


def as_base(label: Label, elements: pa.Table, time: int, run: str) -> tuple[Segment, pa.Table]:
    """A BASE segment and its rows, which remember these foreign elements as they are before we write them."""
    rows = with_columns(elements, {LINE: np.zeros(len(elements), np.int64)})
    return Segment("", "", Role.BASE, label.kind, label.name, time, run), rows


class PrefetchedGraph(Graph):
    """A read-only graph that answers lookups from the given `elements`, and asks the real one about all else."""

    def __init__(self, graph: Graph, elements: Elements, stored: Elements, *, partial: bool = False) -> None:
        """`stored` is what the graph really has under those identities. `partial`: with only the needed properties."""
        self._partial = partial
        self.capabilities = replace(graph.capabilities, takes_repeats=False)
        self._graph = graph
        self._elements = {(label.kind, label.name): table for label, table in elements.items()}
        self._stored = stored

    def schema(self) -> Schema:
        return self._graph.schema()

    def patches(self, label: Label) -> bool:
        return self._partial and self._graph.patches(label)

    def find(self, label: Label, wanted: pa.Table, columns: Sequence[str] = ()) -> pa.Table:
        if (elements := self._elements.get((label.kind, label.name))) is None:
            return self._graph.find(label, wanted, columns)
        found = answer(label, wanted, columns, [elements])
        if set(wanted.column_names) == set(identity(label)) or label not in self._stored:
            return found
        # Elements that no row names may hold a unique value too.
        others = self._graph.find(label, wanted, list(dict.fromkeys([*columns, *identity(label)])))
        hidden = HashSet(identity_hashes(label, self._stored[label]))
        return pa.concat_tables(
            [found, conform(others.filter(~hidden.has(identity_hashes(label, others))), found.schema)]
        )

    def scan(self, label: Label, where: Mapping[str, str] | None = None) -> Iterator[pa.Table]:
        self._only_finds()

    def define(self, schema: Schema) -> None:
        self._only_finds()

    def write(self, changes: Iterable[Change]) -> None:
        self._only_finds()

    def clear(self) -> None:
        self._only_finds()

    def _only_finds(self) -> NoReturn:
        raise TypeError("a snapshot only finds elements")


def _distinct(table: pa.Table) -> pa.Table:
    return table.take(groups.firsts(*groups.number(table.columns))) if len(table) else table
