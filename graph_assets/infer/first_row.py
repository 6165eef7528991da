"""Whether the first row of a text file is its header."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto

from graph_assets.infer import names
from graph_assets.infer.columns import NULL_WORDS, SURE_NULLS
from graph_assets.infer.headers import header_of

NUMBER = re.compile(r"-?[0-9][-0-9.,:/ ]*")
_YEAR = re.compile("[12][0-9]{3}")
_VALUE = re.compile(r"\S+@\S+\.\w+|\w+://.*|/\w+/.*|[12][0-9]{3}-[0-9]{2}-[0-9]{2}T.*|[-0-9a-fA-F]{32,}")
_USUAL_WORDS = frozenset(
    """name title label type kind category class group status description text value weight date time year first last
    city country state region address email phone url user item node vertex edge parent child head tail relation
    subject predicate object start end tag word""".split()  # noqa: SIM905
) | {*names.ID_WORDS, *names.SOURCE_WORDS, *names.TARGET_WORDS}


class Verdict(Enum):
    HEADER = auto()
    PROBABLY_HEADER = auto()
    PROBABLY_DATA = auto()
    DATA = auto()


def first_row_is(first: Sequence[str], below: Sequence[Sequence[str]], tables: Collection[str]) -> Verdict:
    numbers = [each for at, each in enumerate(first) if NUMBER.fullmatch(each) and not (at and _YEAR.fullmatch(each))]
    if numbers or any(each in SURE_NULLS or _VALUE.fullmatch(each) for each in first):
        return Verdict.DATA
    below = [row for row in below if list(row[: len(first)]) != list(first)]  # Joined files repeat their header.
    columns = [(cell, [row[at] for row in below if row[at:] and row[at]]) for at, cell in enumerate(first) if cell]
    above_numbers = any(not NUMBER.fullmatch(cell) and _most(cells, NUMBER.fullmatch) for cell, cells in columns)
    if above_numbers or header_of(first) or any(_is_usual_name(each, tables) for each in first):
        return Verdict.HEADER
    if {*filter(None, first)} & {cell for row in below for cell in row} or any(_is_code(*each) for each in columns):
        return Verdict.DATA
    alike = all(_most([*map(_case, cells)], _case(cell).__eq__) for cell, cells in columns)
    return Verdict.PROBABLY_DATA if alike else Verdict.PROBABLY_HEADER


def continues_header(second: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the row under a header has words, such as units, above the columns of numbers, and no number itself."""
    words = [at for at, cell in enumerate(second) if cell and cell not in NULL_WORDS]
    columns = ([row[at] for row in below if row[at:] and row[at] and row[at] not in NULL_WORDS] for at in words)
    return not any(map(NUMBER.fullmatch, second)) and any(each and all(map(NUMBER.fullmatch, each)) for each in columns)


def looks_like_columns(rows: Sequence[Sequence[str]], tables: Collection[str]) -> bool:
    """Whether rows that were cut at spaces are more than phrases of the same length."""
    left, right = ({row[at] for row in rows if row} for at in (0, -1))
    has_numbers = any(NUMBER.fullmatch(cell) for row in rows for cell in row)
    return has_numbers or bool(left & right) or all(_is_usual_name(each, tables) for each in rows[0])


def _is_usual_name(cell: str, tables: Collection[str]) -> bool:
    words = names.words(cell)
    is_phrase = " " in cell and not set(words) <= _USUAL_WORDS and words[-1:] not in (["id"], ["name"])
    is_numbered = bool(re.search("[0-9]", cell)) and not re.fullmatch(r"\D+[12]", cell)
    is_usual = bool(set(words) & _USUAL_WORDS) and not is_phrase and not is_numbered
    return is_usual or (not is_numbered and any(names.same_thing(cell, each) for each in tables))


def _most(cells: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(map(bool, map(test, cells))) > len(cells)


def _is_code(cell: str, cells: Sequence[str]) -> bool:
    """Whether it is shaped like the codes below it, as BQ is above AW and AG, or P001 above P002."""

    def shape(text: str) -> str:
        return re.sub("[A-Z0-9]", "X", text)

    is_code = not re.search("[a-z]", cell) or re.search("[0-9]", cell)
    return bool(is_code) and Counter(map(shape, cells))[shape(cell)] >= max(2, 0.8 * len(cells))


def _case(text: str) -> str:
    return "upper" if text.isupper() else "lower" if text.islower() else "title" if text[:1].isupper() else "other"
