"""Guesses foreign keys. Small numbers match by chance, so they need more evidence than matching values."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from graph_assets.infer import names
from graph_assets.infer.keys import can_name, is_numeric, is_own_id, is_unique
from graph_assets.infer.model import Guess, Reference, Table
from graph_assets.infer.scratch import Scratch


class _Name(IntEnum):
    """How much a column's name says that it refers to a table."""

    NOTHING = 0
    POINTS = 1  # To something, as `owner_id` and `source` do.
    RESEMBLES = 2  # As `shipVia` does `shippers`.
    MENTIONS = 3
    NAMES = 4


# The share of the column's values that must be found in the table.
_SHARES = {_Name.NAMES: 0.5, _Name.MENTIONS: 0.5, _Name.RESEMBLES: 1, _Name.POINTS: 0.75, _Name.NOTHING: 0.9}
_OWN_KIND = frozenset(("parent", "manager", "boss", "supervisor", "reports", "previous", "next"))
_LOG_ODDS = 12  # Against a match by chance: about one in 160,000.
_LONG_RUN = 30  # A column that takes just the values of a key with this many is no accident.


class _Match(NamedTuple):
    """The evidence that a column refers to a table. Stronger evidence compares greater."""

    name: _Name
    beyond_chance: bool
    share: float
    hinted: int  # By the name of the file.


def guess_references(table: Table, vertices: Sequence[Table], scratch: Scratch, guess: Guess) -> list[Reference]:
    found: list[Reference] = []
    for column in (each for each in table.columns if can_name(table, each)):
        others = [each for each in vertices if len(each.key) == 1 and can_name(each, each.key[0])]
        matches = {each: match for each in others if (match := _match(table, column, each, bool(found), scratch))}
        tables = _spread(table, column, others, scratch) or _best(table, column, matches, guess)
        if tables:
            found.append(Reference((column,), tables, (_referred(column, tables[0], table, scratch),)))
    return found


def _referred(column: str, other: Table, table: Table, scratch: Scratch) -> str:
    """The key, unless the table has a second id of the column's very name, as `isbn_id` beside `book_id`."""
    is_id = other is not table and names.stem(column) and names.ID_WORDS & set(names.words(column))
    is_second = is_id and column in other.columns and can_name(other, column) and is_unique(other, column, scratch)
    return column if is_second and names.place_of(other.name, column) is not None else other.key[0]


def _best(table: Table, column: str, matches: dict[Table, _Match], guess: Guess) -> tuple[Table, ...]:
    if not matches:
        return ()
    top = max(matches.values())
    best = [each for each, match in matches.items() if match == top]
    is_end = column in table.ends and (len(matches) == 1 or top.hinted)
    sure = top.name >= _Name.RESEMBLES or top.beyond_chance or is_end
    if sure and len(best) == 1:
        return (best[0],)
    if sure or top.name is _Name.POINTS:
        first, *more = (each.name for each in (best if sure else matches))
        fitting = " and ".join([first, *more]) if len(more) < 2 else f"{first} and {len(more)} other tables"
        why = " equally well" if sure else ", but small numbers match by chance"
        guess.note(table, f"{column!r} is not linked: its values fit the keys of {fitting}{why}")
    return ()


def _match(table: Table, column: str, other: Table, is_later: bool, scratch: Scratch) -> _Match | None:
    key = _referred(column, other, table, scratch)
    name, numeric = _name(table, column, other), is_numeric(table, column) or is_numeric(other, key)
    is_key = (column,) == table.key and column not in table.ends
    if is_key and (other is table or is_own_id(column, table) or (numeric and name < _Name.MENTIONS)):
        return None
    if other is table and _is_second_id(table, column, scratch):
        return None
    values, shared = scratch.distinct(table, [column]), scratch.shared(table, column, other, key)
    if shared < max(values * _SHARES[name], 1 if name else 2):
        return None
    if name is _Name.RESEMBLES and 2 * shared < scratch.distinct(other, other.key):
        name = _Name.NOTHING
    beyond_chance = not numeric or _is_beyond_chance(table, column, other, scratch)
    return _Match(name, beyond_chance, shared / values, _hint(table, column, other, is_later))


def _is_second_id(table: Table, column: str, scratch: Scratch) -> bool:
    """Its values may be among the table's own keys, but they name the row that they are in."""
    if _OWN_KIND & set(names.words(column)) or not is_unique(table, column, scratch):
        return False
    is_numbering = is_numeric(table, column) and column not in table.optional
    return is_numbering or 2 * scratch.equal(table, column, table.key[0]) > scratch.filled(table, [column])


def _name(table: Table, column: str, other: Table) -> _Name:
    key, words = other.key[0], set(names.words(column))
    if table.numbered:
        return _Name.POINTS if column in table.ends else _Name.NOTHING
    if is_numeric(table, column) and names.is_amount(column) and not words & names.POINTING_WORDS:
        return _Name.NOTHING
    telling_key = not other.numbered and is_own_id(key, other) and names.stem(key) and names.words(key) != ["name"]
    if names.same_thing(column, other.name) or (telling_key and names.words(column) == names.words(key)):
        return _Name.NAMES
    may_be_id = words & names.ID_WORDS or column in table.ends or not is_numeric(table, column)
    mentioned = names.place_of(other.name, column) is not None or names.about(column) in other.subjects
    if (other is table and _OWN_KIND & words) or (mentioned and may_be_id):
        return _Name.MENTIONS
    if other is not table and names.resembles(column, other.name):
        return _Name.RESEMBLES
    return (
        _Name.POINTS if column in table.ends or (words & names.POINTING_WORDS and names.stem(column)) else _Name.NOTHING
    )


def _hint(table: Table, column: str, other: Table, is_later: bool) -> int:
    """A file called person_likes_post names its source first, and `nodes` is what any edge list is about."""
    place = names.place_of(other.name, table.name) if other is not table else None
    if place is None:
        return int(column in table.ends and names.lists_nodes(other.name))
    is_target = column == table.ends[1] if column in table.ends else is_later
    return 2 + ((place > 0) == is_target)


def _is_beyond_chance(table: Table, column: str, other: Table, scratch: Scratch) -> bool:
    """Whether the numbers follow the gaps of the key, or take each of its many values and no other."""
    key = other.key[0]
    values, shared = scratch.distinct(table, [column]), scratch.shared(table, column, other, key)
    if values == shared == scratch.distinct(other, [key]) >= _LONG_RUN and not is_unique(table, column, scratch):
        return True
    if not (is_numeric(table, column) and is_numeric(other, key)):
        return False
    share, chance = shared / values, scratch.chance(table, column, other, key)
    if share <= chance or shared < 2:
        return False
    misses = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0
    return values * (share * math.log(share / chance) + misses) >= _LOG_ODDS


def _spread(table: Table, column: str, others: Sequence[Table], scratch: Scratch) -> tuple[Table, ...]:
    """The tables that an edge's end refers to, if it spans several whose keys have one name and no common values."""
    if column not in table.ends:
        return ()
    counts = {each: count for each in others if (count := scratch.shared(table, column, each, each.key[0]))}
    first, values = max(counts, key=counts.__getitem__, default=None), scratch.distinct(table, [column])
    if first is None or counts[first] == values:
        return ()
    alike = [each for each in counts if each.key == first.key and not each.numbered]
    overlap = sum(scratch.shared(a, a.key[0], b, b.key[0]) for at, a in enumerate(alike) for b in alike[:at])
    apart = len(alike) > 1 and 20 * overlap < min(scratch.distinct(each, each.key) for each in alike)
    return tuple(alike) if apart and sum(map(counts.__getitem__, alike)) >= _SHARES[_Name.POINTS] * values else ()
