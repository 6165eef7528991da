"""Which of an input's columns an entry reads, under what name and as what type."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from graph_assets.dialects.ultipa.types import KEY_ROLES, STRING, Role, ValueType, nearest, parse_type
from graph_assets.errors import Problem, did_you_mean
from graph_assets.plan.mapping import Columns
from graph_assets.plan.schema import Type

_Named = tuple[str, Role | ValueType | None]


class Matching(StrEnum):
    """How an entry's `properties` are matched to the input's columns."""

    POSITION = "position"  # Headerless CSV.
    HEADER = "header"
    KEYS = "keys"  # JSON.
    RESULT = "result"  # A query's columns.
    PROPERTIES = "properties"  # Neo4j, where any element may lack any property.


@dataclass(frozen=True)
class Pick:
    """An input column, with the name and the type that it gets. The type is None until it is known."""

    column: str
    name: str
    type: Role | ValueType | None = None
    prefix: str = ""


@dataclass
class Picker:
    """Completes an entry's `properties` from the columns, and gathers what is wrong on the way."""

    place: str
    matching: Matching
    listed: Sequence[Pick]
    stored: dict[str, Type]
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def picks(self, columns: Columns | None) -> list[Pick]:
        """The fields, each with a type."""
        found = self._unopened() if columns is None or self.matching is Matching.POSITION else self._opened(columns)
        return [pick for pick in found if pick.type not in (None, Role.IGNORE)]

    def _unopened(self) -> Iterator[Pick]:
        # If the input has types of its own, a field without a type gets none until the input is opened.
        default = STRING if self.matching in (Matching.POSITION, Matching.KEYS) else None
        for pick in self.listed:
            yield replace(pick, type=pick.type or KEY_ROLES.get(pick.column) or default)

    def _opened(self, columns: Columns) -> Iterator[Pick]:
        if self.matching is Matching.KEYS and self.listed:
            yield from self._unopened()
            return
        named = self._respelled({column: self._split(column) for column in columns})
        for column, (name, declared) in named.items():
            for pick in [pick for pick in self.listed if pick.column == name] or [Pick(column, name)]:
                of = pick.type or declared or KEY_ROLES.get(name) or self._implied(pick, columns[column])
                yield replace(pick, column=column, type=of)
        names = [name for name, _ in named.values()]
        for pick in self.listed:
            if pick.column in names:
                continue
            if self.matching is Matching.PROPERTIES:
                yield replace(pick, type=pick.type or KEY_ROLES.get(pick.column))
            else:
                fix = did_you_mean(pick.column, names)
                self.problems.append(Problem(self.place, f"the input has no column {pick.column!r}", fix))
                yield pick

    def _respelled(self, named: dict[str, _Named]) -> dict[str, _Named]:
        """A column that differs from a listed or a system name only in letter case goes by that name."""
        if self.matching not in (Matching.HEADER, Matching.RESULT):
            return named
        names = [name for name, _ in named.values()]
        wanted = [*KEY_ROLES, *(pick.column for pick in self.listed)]
        missing = {name.casefold(): name for name in wanted if name not in names}
        counts = Counter(name.casefold() for name in names)
        return {
            column: (
                missing.get(name.casefold(), name) if counts[name.casefold()] == 1 and name not in wanted else name,
                of,
            )
            for column, (name, of) in named.items()
        }

    def _split(self, column: str) -> _Named:
        """The name and the type in a header cell."""
        if self.matching is not Matching.HEADER:
            return column, None
        name, colon, text = column.rpartition(":")
        if not colon or any(pick.column == column for pick in self.listed):
            return column.strip(), None
        try:
            return name.strip(), parse_type(text)
        except ValueError as error:
            self.problems.append(Problem(self.place, f"in the header cell {column!r}, {error}"))
            return name.strip(), Role.IGNORE

    def _implied(self, pick: Pick, own: Type | None) -> ValueType | None:
        if self.matching in (Matching.HEADER, Matching.KEYS):
            return STRING
        if pick.name in self.stored:
            return ValueType(self.stored[pick.name])
        if own is None or (found := nearest(own)) is None:
            self.warnings.append(f"{self.place}: {pick.column!r} is left out, for no Ultipa type matches its own")
            return None
        return found
