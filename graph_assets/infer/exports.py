"""The vertices and edges of files that another graph tool exported."""

from collections.abc import Iterator
from dataclasses import replace

from graph_assets.infer import names
from graph_assets.infer.headers import Cell, Header
from graph_assets.infer.keys import edge_key
from graph_assets.infer.labels import LabelColumn, by_label
from graph_assets.infer.model import Condition, Element, End, Guess, Only, Table
from graph_assets.infer.scratch import Scratch
from graph_assets.pipeline.writing import sql_name, sql_text
from graph_assets.plan.schema import TEXT, Kind, Scalar
from graph_assets.transform.values import check_zone

_ESCAPED = "\\;"  # In an element of one of Neptune's lists.
_HAS_OFFSET = r"'T.*[Z+-]'"


def exported_elements(headers: dict[Table, Header], scratch: Scratch, guess: Guess) -> list[Element]:
    spaces: dict[Element, str] = {}
    for table, header in headers.items():
        _apply_zones(table, header, guess)
        _apply_escapes(table, header, scratch)
        for vertex in _vertices(table, header, scratch, guess):
            spaces[vertex] = header.roles["id"].space
    edges = [edge for table, header in headers.items() for edge in _edges(table, header, spaces, scratch, guess)]
    return [*spaces, *edges]


def _apply_zones(table: Table, header: Header, guess: Guess) -> None:
    """A struct has one time zone, so a column with another needs an expression."""
    times = [each for each in header.cells if table.columns[each.column].scalar is Scalar.INSTANT]
    zones = {each.column: each.options.get("timezone", "UTC") for each in times}
    for column, zone in zones.items():
        name, usual = sql_name(column), next(iter(zones.values()))
        if check_zone(zone) or (zone != usual and (table.columns[column].many or not zone[:1].isalpha())):
            table.columns[column] = replace(table.columns[column], scalar=Scalar.TEXT)
            guess.note(table, f"{column!r} stays text, for its time zone cannot be applied")
        elif zone == usual:
            table.settings["time_zone"] = zone
        else:
            local = f"timezone({sql_text(zone)}, {name}::timestamp)"
            table.expressions[column] = f"if(regexp_matches({name}, {_HAS_OFFSET}), {name}::timestamptz, {local})"


def _apply_escapes(table: Table, header: Header, scratch: Scratch) -> None:
    for column, of in table.columns.items() if header.tool == "gremlin" else ():
        if of.many and of.element == TEXT and scratch.holds(table, column, _ESCAPED):
            elements = rf"regexp_extract_all({sql_name(column)}, '(?:\\;|[^;])+')"
            table.expressions[column] = f"list_transform({elements}, lambda x: replace(x, '{_ESCAPED}', ';'))"


def _rows_of(header: Header, kind: Kind) -> Only:
    """APOC writes vertices and edges to one file."""
    roles = header.roles
    if "kind" in roles:
        word = "node" if kind is Kind.VERTEX else "relationship"
        return (Condition(roles["kind"].column, (word,), f"{sql_name(roles['kind'].column)} = '{word}'"),)
    if header.tool == "apoc csv" and {"id", "start"} <= roles.keys():
        column = roles["id" if kind is Kind.VERTEX else "start"].column
        return (Condition(column, None, f"{sql_name(column)} is not null"),)
    return ()


def _all_rows(table: Table, header: Header, kind: Kind, own_id: Cell | None, scratch: Scratch) -> Element:
    """The mapping of all the table's rows of this kind, whatever their labels."""
    only = _rows_of(header, kind)
    wanted = {
        each.column: names.legal(each.name)
        for each in header.cells
        if each.name and (not only or scratch.filled(table, [each.column], only))
    }
    if own_id and not own_id.name:
        wanted = {own_id.column: "_id" if "id" in wanted.values() else "id", **wanted}
    properties = dict(zip(wanted, names.free_names(wanted.values()), strict=True))
    return Element(kind, names.legal(table.name), table, properties, only=only)


def _vertices(table: Table, header: Header, scratch: Scratch, guess: Guess) -> Iterator[Element]:
    roles = header.roles
    if "id" not in roles or ("start" in roles and not _rows_of(header, Kind.VERTEX)):
        return
    if sum(each.role == "id" for each in header.cells) > 1:
        guess.note(table, "left out, for it has several id columns")
        return
    whole = replace(_all_rows(table, header, Kind.VERTEX, roles["id"], scratch), key=(roles["id"].column,))
    whole.properties.setdefault(roles["id"].column, names.legal(roles["id"].name))
    if not scratch.filled(table, whole.key, whole.only):
        return
    if label := roles["id"].options.get("label"):
        whole.label = names.legal(label)
    if "label" not in roles or not scratch.filled(table, [column := roles["label"].column]):
        yield whole
    elif header.tool == "apoc json" and table.columns[column].many:
        yield from by_label(whole, LabelColumn.listed(column), scratch, guess)
    elif header.tool == "apoc csv":
        yield from by_label(whole, LabelColumn.separated(column, ":", 1), scratch, guess)
    else:
        yield from by_label(
            whole, LabelColumn.separated(column, table.settings.get("list_separator", ";")), scratch, guess
        )


def _edges(
    table: Table, header: Header, spaces: dict[Element, str], scratch: Scratch, guess: Guess
) -> Iterator[Element]:
    roles = header.roles
    if not {"start", "end"} <= roles.keys():
        return
    own_id = None if header.tool == "apoc csv" else roles.get("id")
    whole = _all_rows(table, header, Kind.EDGE, own_id, scratch)
    if not scratch.filled(table, only=whole.only):
        return
    label = roles.get("type" if header.tool.startswith("apoc") else "label")
    for edge in by_label(whole, LabelColumn.plain(label.column), scratch, guess) if label else [whole]:
        ends = [
            (each.column, [v for v in spaces if spaces[v] == each.space]) for each in (roles["start"], roles["end"])
        ]
        edge.ends = tuple(end_among(edge, column, vertices, scratch) for column, vertices in ends)
        if all(end.vertices for end in edge.ends):
            edge.key = edge_key(edge, scratch)
            yield edge
        elif not edge.spare:
            guess.note(table, f"its {edge.label} edges are left out, for no file has their vertices")


def end_among(edge: Element, column: str, vertices: list[Element], scratch: Scratch) -> End:
    """A key alone names the endpoint, so its labels are those that have the column's values."""

    def has_some(vertex: Element) -> bool:
        return bool(scratch.shared(edge.table, column, vertex.table, vertex.key[0], edge.only, vertex.only))

    return End((column,), tuple(each for each in vertices if not each.spare and has_some(each)))
