"""Guesses primary keys."""

from collections.abc import Sequence

from graph_assets.infer import names
from graph_assets.infer.model import Element, Only, Table
from graph_assets.infer.scratch import Scratch
from graph_assets.plan.schema import TEXT, Scalar, Type

INTEGERS = tuple(map(Type, (Scalar.INT8, Scalar.INT32, Scalar.INT64, Scalar.UINT32, Scalar.UINT64)))
_KEY_TYPES = (*INTEGERS, TEXT, Type(Scalar.UUID))
_KEY_BYTES = 126  # What every target can hold.
_NEARLY_ALL = 0.98


def can_name(table: Table, column: str) -> bool:
    """Whether its values could be ids."""
    return table.columns[column] in _KEY_TYPES or column in table.integral


def is_numeric(table: Table, column: str) -> bool:
    return table.columns[column] in INTEGERS or column in table.integral


def is_own_id(column: str, table: Table) -> bool:
    """Whether it is named like "id", "node_id", "name" or "port_code" in a table of ports."""
    words, stem = names.words(column), names.stem(column)
    if not words or table.numbered or column in table.ends:
        return False
    return not stem or words == ["name"] or names.is_any_thing(column) or names.about(column) in table.subjects


def has_own_id(table: Table) -> bool:
    return len(table.key) == 1 and is_own_id(table.key[0], table)


def guess_key(table: Table, others: Sequence[Table], scratch: Scratch) -> tuple[str, ...]:
    """One column if one will do, else the first few. Empty if rows that differ cannot be told apart."""
    rows, order = scratch.distinct_rows(table), list(table.columns)
    usable = _usable(table, order, scratch)

    def rank(column: str) -> int:
        is_id = bool(names.ID_WORDS & set(names.words(column)))
        if is_own_id(column, table):
            return 0 if is_id else 2
        if any(names.about(column) in each.subjects for each in others if each is not table):
            return 4
        return 1 if is_id and column == order[0] else 3

    singles = sorted((each for each in usable if can_name(table, each)), key=rank)
    # A few repeats do not stop an id from being what other tables refer to.
    ids = [each for each in singles if rank(each) == 0]
    best = max(ids, key=lambda each: scratch.distinct(table, [each]), default=None)
    if best and scratch.distinct(table, [best]) >= _NEARLY_ALL * rows:
        return (best,)
    candidates = [(each,) for each in singles] + [tuple(usable[:count]) for count in range(1, len(usable) + 1)]
    short = (each for each in candidates if sum(scratch.longest(table, name) + 1 for name in each) <= _KEY_BYTES + 1)
    flawed = [
        (each,)
        for each in order
        if can_name(table, each) and (each == order[0] or rank(each) == 0)
        if scratch.distinct(table, [each]) >= _NEARLY_ALL * scratch.filled(table, [each]) > rows / 2
    ]
    return next((each for each in short if scratch.distinct(table, each) == rows), next(iter(flawed), ()))


def is_unique(table: Table, column: str, scratch: Scratch) -> bool:
    return scratch.distinct(table, [column]) == scratch.filled(table, [column])


def _usable(
    table: Table, columns: Sequence[str], scratch: Scratch, only: Only = (), given: Sequence[str] = ()
) -> list[str]:
    """Those that have a short, single value wherever the `given` columns have one."""
    rows = scratch.filled(table, given, only)
    single = (each for each in columns if not table.columns[each].many and table.columns[each].scalar != Scalar.POINT)
    return [
        each
        for each in single
        if scratch.filled(table, [*given, each], only) == rows and scratch.longest(table, each) <= _KEY_BYTES
    ]


def edge_key(edge: Element, scratch: Scratch) -> tuple[str, ...]:
    """The properties that tell edges between the same two vertices apart, so that none is merged into another."""
    table, only, ends = edge.table, edge.only, [column for end in edge.ends for column in end.columns]
    if table.declared:
        return tuple(each for each in table.key if each not in ends)
    if scratch.distinct(table, ends, only) == scratch.filled(table, ends, only):
        return ()
    usable = _usable(table, list(edge.properties), scratch, only, ends)
    candidates = [(), *((each,) for each in usable), *(tuple(usable[:count]) for count in range(2, len(usable) + 1))]
    return max(candidates, key=lambda each: scratch.distinct(table, [*ends, *each], only))
