"""Which tables are edges rather than vertices, and which two things each of them joins."""

from collections.abc import Iterator

from graph_assets.infer import names
from graph_assets.infer.edge_lists import implied_columns
from graph_assets.infer.keys import can_name, has_own_id, is_unique
from graph_assets.infer.model import Guess, Reference, Table
from graph_assets.infer.references import guess_references
from graph_assets.infer.scratch import Scratch

Pair = tuple[Reference, Reference]  # A reference without tables implies its vertices.


def find_joins(tables: list[Table], scratch: Scratch, guess: Guess) -> dict[Table, Pair]:
    """The join tables. Also fills in every table's references, none of which may point to a join table."""
    guessed = [each for each in tables if each.references is None]
    referred = {other for each in tables for reference in each.references or () for other in reference.tables}
    joins = {each for each in guessed if _is_edge_list(each)}
    for table in joins:
        _key_nodes_by_ends(table, [each for each in tables if each not in joins], scratch)

    def pair(table: Table) -> Pair | None:
        return _guessed_pair(table, scratch) if table in guessed else _declared_pair(table)

    for table in sorted(tables, key=lambda each: (has_own_id(each), len(each.columns))):
        if table in guessed:
            table.references = guess_references(table, [each for each in tables if each not in joins], scratch, Guess())
        if table not in referred and pair(table):
            joins.add(table)
    for table in guessed:
        table.references = guess_references(table, [each for each in tables if each not in joins], scratch, guess)
    return {table: found for table in tables if table in joins and (found := pair(table))}


def _is_edge_list(table: Table) -> bool:
    """Whether it has a `from` and a `to`, and no named id such as `flight_id`, which would make its rows vertices."""
    return bool(table.ends) and not (has_own_id(table) and names.stem(table.key[0]))


def _key_nodes_by_ends(table: Table, others: list[Table], scratch: Scratch) -> None:
    """Of a node table's unique columns, the key is the one that the edges use."""
    for nodes in (each for each in others if names.lists_nodes(each.name) and not each.declared):
        usable = [each for each in nodes.columns if can_name(nodes, each) and each not in nodes.optional]
        for column in (each for each in (*nodes.key[:1], *usable) if is_unique(nodes, each, scratch)):
            if all(scratch.shared(table, end, nodes, column) == scratch.distinct(table, [end]) for end in table.ends):
                nodes.key = (column,)
                break


def _declared_pair(table: Table) -> Pair | None:
    if len(found := table.references or []) != 2:
        return None
    first, second = reversed(found) if table.ends[:1] == found[1].columns else found
    joined = {*first.columns, *second.columns}
    return (first, second) if joined <= set(table.key) or not table.key or _is_bare(table, joined) else None


def _guessed_pair(table: Table, scratch: Scratch) -> Pair | None:
    references = {each.columns[0]: each for each in table.references or ()}
    for columns in _candidates(table, references, scratch):
        first, second = (references.get(each, Reference((each,), (), ())) for each in columns)
        if columns == table.ends:
            return (first, second) if _is_edge_list(table) else None
        order = list(table.columns)
        leads = len(table.key) == 1 and order.index(table.key[0]) < min(map(order.index, columns))
        leads = leads and not names.suggests_time(table.key[0])
        is_generic = bool(table.key) and not names.stem(table.key[0])
        if not (has_own_id(table) or leads) or (is_generic and _is_bare(table, set(columns))):
            return first, second
    return None


def _candidates(table: Table, references: dict[str, Reference], scratch: Scratch) -> Iterator[tuple[str, ...]]:
    """At most one pair of columns: the likeliest."""
    twins = [(a, b) for a in references for b in references if a != b and references[a].tables == references[b].tables]
    implied = [] if len(references) > 1 or table.declared else implied_columns(table, scratch)
    pointers = [each for each in table.columns if each in references or each in implied]
    if table.ends or twins:
        yield table.ends or twins[0]
    elif len(references) > 1 or (len(pointers) > 1 and pointers[:2] == _leading(table)):
        yield tuple(pointers[:2])


def _leading(table: Table) -> list[str]:
    return [each for each in table.columns if not names.suggests_time(each)][:2]


def _is_bare(table: Table, joined: set[str]) -> bool:
    """Whether it has nothing but its key and two references that are never empty."""
    return not set(table.columns) - joined - set(table.key) and not joined & table.optional
