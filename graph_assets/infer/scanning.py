"""One pass over a table's rows, which settles its column types and the settings that they need."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.dialects.native import ISO_PATTERN
from graph_assets.infer.columns import DOUBLE, EPOCH, LONG, SURE_NULLS, TIMES, Evidence, Option
from graph_assets.infer.model import Guess, Table
from graph_assets.infer.scratch import Scratch
from graph_assets.pipeline.writing import one_or_all
from graph_assets.plan.inputs import Input
from graph_assets.plan.mapping import NestedColumns
from graph_assets.plan.schema import TEXT, Scalar, Type
from graph_assets.plan.value_format import TimeFormat, ValueFormat
from graph_assets.sources import source_for
from graph_assets.sources.base import Source
from graph_assets.sources.text.json_nested import Members
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.transform.values import as_text
from graph_assets.transform.values.cells import of_kind, only, plain

_ROWS = 200_000
_IN_FULL = ValueFormat(TimeFormat(patterns=()))
_UNTYPED = ("csv", "xlsx")
_MOST_MEMBERS, _DEEPEST = 200, 3  # Beyond these, a JSON object is kept as its text.
# A table's date formats apply to all its columns, so it cannot have two that read one text differently.
_RIVALS = ({"dd/MM/yyyy", "MM/dd/yyyy"}, {"dd-MM-yyyy", "MM-dd-yyyy"}, {"yyyyMMdd", EPOCH})


def scan(
    table: Table, input: Input, scratch: Scratch, guess: Guess, declared: Mapping[str, Type] | None = None
) -> None:
    """Fill in the table's columns, and copy its cells to `scratch`. `declared`: the types in a typed header."""
    evidence: dict[str, Evidence] = {}
    objects = _Objects()
    faults, example = 0, ""
    delimiter = table.settings.get("list_separator", ";")
    with source_for(input) as source:
        known = trusted_types(table, source)
        for chunk in (chunk for split in source.splits() for chunk in source.read(split, None, _ROWS)):
            faults += len(chunk.faults)
            example = example or next((f"line {chunk.lines[row]}: {why}" for row, why in chunk.faults.items()), "")
            cells = chunk.cells.take(np.delete(np.arange(len(chunk)), [*chunk.faults, *chunk.skipped]))
            columns = {name: plain(cells[name]) for name in cells.column_names if name.strip()}
            columns = dict(objects.flattened(columns)) if table.kind == "json" else columns
            for name in (name for name in columns if not known.get(name)):
                if name not in evidence:
                    of = (declared or {}).get(name)
                    evidence[name] = Evidence(name, of, all_text=table.kind in _UNTYPED, delimiter=delimiter)
                evidence[name].see(columns[name])
            texts = {name: as_text(column, _IN_FULL) for name, column in columns.items()}
            scratch.add(table, {name: only(column, pc.not_equal(column, "")) for name, column in texts.items()})
    guess.expect_rejects(table, faults, f"they cannot be read ({example})")
    evidence = {name: each for name, each in evidence.items() if objects.is_kept(name)}
    chosen = _choose(table, evidence, guess)
    for name in dict.fromkeys([*known, *evidence]):
        table.columns[name] = of = known.get(name) or (chosen[name].type if name in chosen else TEXT)
        if nulls := table.settings.get("nulls"):
            scratch.blank(table, name, nulls)
        if of == TEXT and table.kind in _UNTYPED and not declared and (stray := scratch.stray(table, name)):
            guess.note(table, f"{name!r} stays text, for {stray[:40]!r} is not a number or a date like most of it")
        if of in (LONG, Type(Scalar.UUID)):
            scratch.normalize(table, name)
        if of == DOUBLE and scratch.make_integral(table, name):
            table.integral.add(name)
    table.optional |= {name for name in table.columns if scratch.filled(table, [name]) < scratch.filled(table)}


class _Objects:
    """Gives the members of JSON objects as columns too. Only at the end is it known which of the two to keep."""

    def __init__(self) -> None:
        self._members: dict[str, set[str]] = {}
        self._opaque: set[str] = set()  # It is not always an object, or has too many keys to be a record.

    def flattened(self, columns: Mapping[str, pa.Array], depth: int = 1) -> Iterator[tuple[str, pa.Array]]:
        for name, cells in columns.items():
            yield name, cells
            objects = of_kind(cells, Json.OBJECT).sum() if cells.type == MIXED else 0
            if objects < len(cells) - cells.null_count or depth > _DEEPEST:
                self._opaque.add(name)
            if objects and name not in self._opaque:
                members = Members(cells)
                self._members.setdefault(name, set()).update(f"{name}.{each}" for each in members.names)
                if len(self._members[name]) > _MOST_MEMBERS or not all(map(str.strip, members.names)):
                    self._opaque.add(name)
                else:
                    inner = {f"{name}.{each}": members.column(each) for each in members.names}
                    yield from self.flattened(inner, depth + 1)

    def is_kept(self, name: str) -> bool:
        inside_opaque = any(name.startswith(f"{each}.") for each in self._opaque & self._members.keys())
        return not inside_opaque and (name in self._opaque or name not in self._members)


def trusted_types(table: Table, source: Source) -> dict[str, Type | None]:
    """The column types that need no guess.

    Fills in `table.own_types`. SQLite keeps dates as text, so its text is guessed.
    """
    columns = source.columns() or {}
    exact = columns.exact if isinstance(columns, NestedColumns) else {}
    table.own_types = {name: own for name, of in columns.items() if (own := exact.get(name) or of)}
    return {name: _trusted(table.own_types.get(name), table.kind) for name in columns if name.strip()}


def _trusted(of: Type | None, kind: str) -> Type | None:
    if of and of.scalar is Scalar.DECIMAL and not of.many and of.precision and of.precision <= 18 and not of.scale:
        return LONG
    return None if kind == "sqlite" and of == TEXT else of


def _choose(table: Table, evidence: dict[str, Evidence], guess: Guess) -> dict[str, Option]:
    options = {name: each.options() for name, each in evidence.items()}
    in_text = {word for name, each in evidence.items() if options[name][0].type == TEXT for word in each.null_words}
    doubtful = in_text - set(SURE_NULLS)
    chosen: dict[str, Option] = {}
    for name, each in evidence.items():
        usable = options[name] if not each.null_words & doubtful else [Option(TEXT)]
        if {option.day for option in usable} in ({"", *rivals} for rivals in _RIVALS[:2]):
            guess.note(table, f"{name!r} stays text, for its dates could be {usable[0].day} or {usable[1].day}")
            usable = usable[-1:]
        chosen[name] = next(one for one in usable if not any(_clash(one, other) for other in chosen.values()))
        if each.declared and each.declared.element != TEXT == chosen[name].type.element:
            guess.note(table, f"{name!r} stays text, for not all its values are of the declared type {each.declared}")
    typed = [name for name, option in chosen.items() if option.type != TEXT]
    nulls = {word for name in typed for word in evidence[name].null_words}
    if table.kind in _UNTYPED:
        nulls |= {word for each in evidence.values() if not each.declared for word in each.null_words & {*SURE_NULLS}}
    if nulls:
        table.settings["nulls"] = ["", *sorted(nulls)]
        guess.note(table, f"{' or '.join(sorted(nulls))} in any column is read as no value")
    _settle(table, chosen)
    return chosen


def _clash(one: Option, other: Option) -> bool:
    if one.type.scalar is other.type.scalar is Scalar.DOUBLE:
        return one.decimal_mark != other.decimal_mark
    return {one.day, other.day} in _RIVALS


def _settle(table: Table, chosen: dict[str, Option]) -> None:
    """Put the date formats and the decimal mark of the chosen options into the table's settings."""
    if any(each.type.element == DOUBLE and each.decimal_mark == "," for each in chosen.values()):
        table.settings["decimal_mark"] = ","
    dates = [each for each in chosen.values() if each.type.scalar in TIMES]
    formats = [pattern for each in dates for pattern in ((EPOCH,) if each.day == EPOCH else each.patterns)]
    if not all(map(ISO_PATTERN.fullmatch, formats)):
        table.settings["date_format"] = one_or_all(list(dict.fromkeys(formats)))
    if any(each.type.scalar is Scalar.INSTANT and not all("Z" in one for one in each.patterns) for each in dates):
        table.settings["time_zone"] = "UTC"
