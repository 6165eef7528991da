"""Plain tables as a graph: rows are vertices, references are edges, and a join table is an edge label."""

import re
from collections.abc import Sequence

from graph_assets.infer import names
from graph_assets.infer.columns import LONG
from graph_assets.infer.edge_lists import find_ends, implied_label, name_columns
from graph_assets.infer.exports import end_among
from graph_assets.infer.joins import Pair, find_joins
from graph_assets.infer.keys import edge_key, guess_key, has_own_id
from graph_assets.infer.labels import LabelColumn, by_label
from graph_assets.infer.model import Condition, Element, End, Guess, Reference, Table
from graph_assets.infer.scratch import Scratch
from graph_assets.pipeline.writing import sql_name, sql_text
from graph_assets.plan.schema import TEXT, Kind

_AGE = ("start_id", "start_vertex_type", "end_id", "end_vertex_type")  # The edge files of Apache AGE.
_LABEL_COLUMN = re.compile(r"(rel|relation|relationship|edge)(type|label)|rel|relation|relationship|predicate")
_MOST_TYPES = 100


def related_elements(tables: list[Table], scratch: Scratch, guess: Guess) -> list[Element]:
    typed = [each for each in tables if set(_AGE) <= each.columns.keys()]
    tables = [each for each in tables if each not in typed]
    for table in tables:
        # person_likes_post is not about posts if there is a table of those.
        others = {names.about(each.name) for each in tables} - {names.about(table.name)}
        table.subjects = names.endings(table.name) - others
    for table in tables:
        table.ends = find_ends(table, scratch)
        if table.ends and table.numbered:
            name_columns(table, scratch)
        table.key = table.key or guess_key(table, tables, scratch)
    joins = find_joins(tables, scratch, guess)
    graph = _Graph([each.label for each in guess.elements], scratch, guess)
    for table in (each for each in tables if each not in joins):
        graph.add_vertices(table)
    for table in typed:
        graph.add_typed_edges(table)
    for table, pair in joins.items():
        graph.add_join(table, pair)
    for vertex in graph.vertices.values():
        graph.add_foreign_keys(vertex)
    return graph.elements()


class _Graph:
    def __init__(self, taken: list[str], scratch: Scratch, guess: Guess) -> None:
        self._taken, self._scratch, self._guess = taken, scratch, guess
        self.vertices: dict[Table, Element] = {}
        self._implied: list[Element] = []
        self._edges: list[Element] = []
        self._unnamed: list[Element] = []  # The edges whose label is ours to choose.

    def elements(self) -> list[Element]:
        """person_likes_post is labelled "likes", unless another would be too."""
        verbs = [_verb(each) for each in self._unnamed]
        for edge, verb in zip(self._unnamed, verbs, strict=True):
            edge.label = self._claim(verb if verbs.count(verb) == 1 else edge.label)
        return [*self.vertices.values(), *self._implied, *self._edges]

    def _claim(self, label: str) -> str:
        self._taken.append(names.free_name(names.legal(label), self._taken))
        return self._taken[-1]

    def add_vertices(self, table: Table) -> None:
        if not table.key:
            self._guess.note(table, "left out, for no short columns that are never empty tell its rows apart")
            return
        _as_integers(table, table.key)
        self.vertices[table] = Element(Kind.VERTEX, self._claim(table.name), table, _properties(table), table.key)
        if not table.declared and not has_own_id(table):
            self._guess.note(table, f"its key is taken to be {', '.join(table.key)}")

    def add_foreign_keys(self, vertex: Element) -> None:
        table, source = vertex.table, End(vertex.key, (vertex,))
        for reference in table.references or ():
            if target := self._end(table, reference):
                own = re.sub(r"(?:[-_. ]+(?i:id|key|fk|code|ref)|(?<=[a-z])I[dD])$", "", reference.columns[0])
                is_telling = len(reference.columns) == 1 and names.stem(own) and not table.numbered
                label = f"{vertex.label}_{own if is_telling else target.labels[0]}"
                self._unnamed.append(Element(Kind.EDGE, label, table, {}, ends=(source, target)))
                self._edges.append(self._unnamed[-1])

    def add_join(self, table: Table, pair: Pair) -> None:
        siblings = [each for each in self.vertices if each.settings.get("path") == table.settings.get("path")]
        is_node_link = "records" in table.settings and any(names.lists_nodes(each.name) for each in siblings)
        if is_node_link and not all(each.tables for each in pair):
            why = "its ends are no keys of the nodes. If they are places in the list, give each node that as its id"
            self._guess.note(table, f"left out, for {why}")
            return
        source, target = (self._end(table, each) if each.tables else self._implied_end(table, each) for each in pair)
        if not source or not target:
            return
        for other in (each for each in table.references or () if each not in pair):
            names_too = f"{', '.join(other.columns)} names a row of {other.tables[0].name} too"
            self._guess.note(table, f"{names_too}, but stays a property, for an edge has two ends")
        label = next((each for each in table.columns if self._holds_labels(table, each, source, target)), None)
        without = [*source.columns, *target.columns, label or ""]
        whole = Element(Kind.EDGE, names.legal(table.name), table, _properties(table, without), ends=(source, target))
        self._unnamed += [] if label else [whole]
        for edge in by_label(whole, LabelColumn.plain(label), self._scratch, self._guess) if label else [whole]:
            edge.ends = tuple(self._narrowed(edge, each) for each in edge.ends)
            self._add(edge)

    def add_typed_edges(self, table: Table) -> None:
        """Each row names the labels of its two vertices, which are in files of about those names."""
        label = self._claim(table.name)
        for types in self._scratch.combinations(table, _AGE[1::2], _MOST_TYPES):
            only = tuple(Condition(c, (of,), f"{c} = {sql_text(of)}") for c, of in zip(_AGE[1::2], types, strict=True))
            edge = Element(Kind.EDGE, label, table, _properties(table, _AGE), only=only)
            edge.ends = tuple(self._typed_end(edge, column, of) for column, of in zip(_AGE[::2], types, strict=True))
            if all(end.vertices for end in edge.ends):
                self._add(edge)
            else:
                self._guess.note(table, f"its edges from {' to '.join(types)} are left out, for want of their vertices")

    def _add(self, edge: Element) -> None:
        edge.key = edge_key(edge, self._scratch)
        self._edges.append(edge)

    def _typed_end(self, edge: Element, column: str, label: str) -> End:
        simple = [each for each in self.vertices.values() if len(each.key) == 1]
        named = [each for each in simple if names.about(label) in each.table.subjects]
        found = end_among(edge, column, named or simple, self._scratch).vertices
        if len(found) == 1 and label and (names.legal(label) not in self._taken or found[0].label == label):
            self._taken.append(names.legal(label))
            found[0].label = names.legal(label)
        return End((column,), found if len(found) == 1 else ())

    def _holds_labels(self, table: Table, column: str, *ends: End) -> bool:
        is_named = _LABEL_COLUMN.fullmatch("".join(names.words(column))) and table.columns[column] == TEXT
        return bool(is_named) and not table.declared and all(column not in end.columns for end in ends)

    def _narrowed(self, edge: Element, end: End) -> End:
        found = end_among(edge, end.columns[0], list(end.vertices), self._scratch) if len(end.labels) > 1 else end
        return found if found.vertices else end

    def _end(self, table: Table, reference: Reference) -> End | None:
        vertices = tuple(self.vertices[each] for each in reference.tables if each in self.vertices)
        key = vertices[0].key if vertices else ()
        _as_integers(table, reference.columns)
        if sorted(reference.to) == sorted(key):
            return End(tuple(reference.columns[reference.to.index(each)] for each in key), vertices)
        if vertices and len(reference.to) == 1:
            return End(reference.columns, vertices, by=reference.to[0])
        columns, other = ", ".join(reference.columns), reference.tables[0].name
        self._guess.note(table, f"its reference {columns} gives no edge, for it is not to the key of {other}")
        return None

    def _implied_end(self, table: Table, reference: Reference) -> End:
        """Edge lists share the vertices of one name."""
        [column] = reference.columns
        _as_integers(table, [column])
        label = names.free_name(implied_label(table, column), self._taken)
        only = (Condition(column, None, f"{sql_name(column)} is not null"),) if column in table.optional else ()
        self._implied.append(Element(Kind.VERTEX, label, table, {column: "id"}, (column,), only=only, implied=True))
        self._guess.note(
            table, f"each value of {column!r} becomes a {label} vertex, for no table is known to list them"
        )
        return End((column,), (self._implied[-1],))


def _as_integers(table: Table, columns: Sequence[str]) -> None:
    table.columns |= dict.fromkeys(table.integral & set(columns), LONG)


def _properties(table: Table, without: Sequence[str] = ()) -> dict[str, str]:
    columns = [each for each in table.columns if each not in without]
    wanted = (names.legal(each.replace(".", "_") if table.kind == "json" else each) for each in columns)
    return dict(zip(columns, names.free_names(wanted), strict=True))


def _verb(edge: Element) -> str:
    source, target = (re.escape(end.labels[0]) for end in edge.ends)
    found = re.fullmatch(f"{source}[-_](.+)[-_]{target}", edge.label, re.IGNORECASE)
    return found[1] if found and edge.label == edge.table.name else edge.label
