"""Tables whose rows are edges, though no table may list their vertices: edge lists and ratings."""

from collections.abc import Iterator
from itertools import combinations

from graph_assets.infer import names
from graph_assets.infer.columns import TIMES
from graph_assets.infer.keys import can_name, is_numeric, is_unique
from graph_assets.infer.model import Table
from graph_assets.infer.scratch import Scratch
from graph_assets.plan.schema import TEXT, Scalar

_SIDES = (
    (names.SOURCE_WORDS, names.TARGET_WORDS),
    *(({source}, {target}) for source, target in (("start", "end"), ("head", "tail"), ("subject", "object"))),
    *(({source}, {target}) for source, target in (("u", "v"), ("follower", "followee"), ("sender", "receiver"))),
)
_RATINGS = frozenset(("rating", "ratings", "score", "stars", "vote", "votes"))
_EPOCH_SECONDS = range(300_000_000, 4_000_000_000)  # From 1979 on.
_NARROW = 8  # A table with more columns describes something, whatever it refers to.
_OVERLAP = 0.2


def find_ends(table: Table, scratch: Scratch) -> tuple[str, ...]:
    """The source's and the target's column, by their names or, without a header, by their values."""
    pairs = _numbered_ends(table, scratch) if table.numbered else _named_ends(table)
    return next(
        (each for each in pairs if table.declared or 2 * scratch.filled(table, each) > scratch.filled(table)), ()
    )


def _named_ends(table: Table) -> Iterator[tuple[str, str]]:
    columns = [each for each in table.columns if can_name(table, each) and not names.suggests_time(each)]
    sides = {*names.SOURCE_WORDS, *names.TARGET_WORDS}
    for sources, targets in _SIDES:
        for source in (each for each in columns if set(names.words(each)) & sources):
            for target in (each for each in columns if set(names.words(each)) & targets and each != source):
                rest = [word for word in names.words(source) if word not in sources]
                if rest != [word for word in names.words(target) if word not in targets]:
                    continue
                # `price_from` and `price_to` are a range, and so are numbers called `start` and `end`.
                is_id = names.ID_WORDS & set(rest) or names.is_any_thing("_".join(rest))
                if is_id or not is_numeric(table, source) or (not rest and (sources & sides or "start" not in sources)):
                    yield source, target
    for one, other in combinations(columns, 2):  # Such as node1 and node2.
        is_bare = names.is_any_thing(one) or not names.stem(one)
        if is_bare and one.endswith("1") and other == f"{one[:-1]}2":
            yield one, other


def _numbered_ends(table: Table, scratch: Scratch) -> Iterator[tuple[str, str]]:
    columns = list(table.columns)
    if len(columns) > 2 and _is_time(table, columns[0], scratch) and not _overlap(table, columns[:2], scratch):
        columns = columns[1:]
    if [table.columns[each] for each in columns] == [TEXT] * 3 and _overlap(table, columns[::2], scratch):
        columns = columns[::2]  # Triples, with the relation in the middle.
    if len(columns) < 2 or not all(can_name(table, each) for each in columns[:2]):
        return
    source, target, *rest = columns
    if sum(table.columns[each] == TEXT for each in rest) > 1:
        return
    numeric = [is_numeric(table, each) for each in (source, target)]
    repeats = [not is_unique(table, each, scratch) for each in (source, target)]
    # A table of vertices has a unique first column, and its second may be a small number.
    of_one_kind = numeric[0] == numeric[1] and _overlap(table, columns[:2], scratch)
    may_be_vertices = not repeats[0] and rest and not any(_is_time(table, each, scratch) for each in table.columns)
    if (of_one_kind and not may_be_vertices) or (all(repeats) and all(numeric)) or _are_ratings(table, rest, scratch):
        yield source, target


def _overlap(table: Table, pair: list[str], scratch: Scratch) -> bool:
    fewest = min(scratch.distinct(table, [each]) for each in pair)
    return scratch.shared(table, pair[0], table, pair[1]) >= max(_OVERLAP * fewest, 1)


def _is_time(table: Table, column: str, scratch: Scratch) -> bool:
    if not is_numeric(table, column):
        return table.columns[column].scalar in TIMES
    lowest, highest = map(int, scratch.extremes(table, column))
    return any(lowest // unit in _EPOCH_SECONDS and highest // unit in _EPOCH_SECONDS for unit in (1, 1000))


def _are_ratings(table: Table, rest: list[str], scratch: Scratch) -> bool:
    """For a table without a header, whose columns after the ends are `rest`."""
    if not rest or not (is_numeric(table, rest[0]) or table.columns[rest[0]].scalar is Scalar.DOUBLE):
        return False
    lowest, highest = scratch.extremes(table, rest[0])
    is_timed = len(rest) == 2 and _is_time(table, rest[1], scratch)
    return bool(_RATINGS & set(names.words(table.name))) or (is_timed and 0 < lowest < highest == 5)


def name_columns(table: Table, scratch: Scratch) -> None:
    """Give the columns of an edge list without a header the names that they would have had."""
    rest = [each for each in table.columns if each not in table.ends]
    rated = _are_ratings(table, rest, scratch)
    new = dict(zip(table.ends, ("user", "item") if rated else ("source", "target"), strict=True))
    new |= {rest[0]: "rating"} if rated else {}
    new |= dict.fromkeys([each for each in rest if _is_time(table, each, scratch)][:1], "time")
    if len(rest) == 1 and list(table.columns)[1] == rest[0] and rest[0] not in new:
        new[rest[0]] = "relation"
    scratch.rename(table, new)
    table.columns = {new.get(name, name): of for name, of in table.columns.items()}
    table.settings["header"] = [new.get(name, name) for name in table.settings["header"]]
    table.optional, table.integral = (
        {new.get(name, name) for name in each} for each in (table.optional, table.integral)
    )
    table.ends = tuple(new[each] for each in table.ends)


def implied_columns(table: Table, scratch: Scratch) -> list[str]:
    """The columns that may name things of which there is no table, as `user_id` does among ratings."""
    if table.numbered or len(table.columns) > _NARROW:
        return []
    is_rated = any(_RATINGS & set(names.words(each)) for each in list(table.columns)[2:])
    return [
        column
        for at, column in enumerate(table.columns)
        if can_name(table, column) and names.stem(column) and not names.suggests_time(column)
        if "year" not in names.words(column)
        if (is_rated and at < 2) or (names.POINTING_WORDS & set(names.words(column)))
        if is_rated or not is_unique(table, column, scratch)
    ]


def implied_label(table: Table, column: str) -> str:
    """`user` for user_id and from_user, and `node` where the name does not tell."""
    sides = {word for pair in _SIDES for side in pair for word in side} if column in table.ends else set()
    words = [each for each in names.words(column) if each not in names.ID_WORDS | sides]
    return "node" if not words or names.is_any_thing("_".join(words)) else "_".join(words)
