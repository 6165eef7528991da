"""HugeGraph-Loader's rules for which column is a key, an endpoint or a property."""

from collections.abc import Iterable
from dataclasses import dataclass

from graph_assets.dialects.hugegraph.definitions import NUMBERS
from graph_assets.dialects.hugegraph.struct import EdgeBlock, MappingBlock, VertexBlock
from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.plan.binding import Binding, Column, Endpoint, Field, Key, UnmappedColumn
from graph_assets.plan.mapping import Columns, Mapping
from graph_assets.plan.schema import Kind, Label, Scalar, Schema, Type

MAX_ID_BYTES = 128
_PREFIX_BYTES = len("1:")  # A primary-key id starts with the number of its label.


@dataclass(frozen=True)
class HugeGraphBinder:
    block: MappingBlock
    place: str
    header: tuple[str, ...] | None = None  # The input's columns, where the mapping file lists them.
    keys_vary: bool = False  # Each row has columns of its own, so a misfit rejects that row and not the input.

    def bind(self, mapping: Mapping, columns: Columns | None, schema: Schema) -> Binding:
        label = schema.label(mapping.kind, self.block.label)
        if label is None:
            known = [each.name for each in schema.of_kind(mapping.kind)]
            fix = did_you_mean(self.block.label, known) or "Give the schema script with -s."
            raise ConfigError(Problem(self.place, f"the graph has no {mapping.kind} label {self.block.label!r}", fix))
        return _Draft(self, label, schema, self.header if columns is None else columns).binding()


class _Draft:
    """Builds one Binding. Columns go by their names in the mapping; `_column` finds the input's, in any letter case."""

    def __init__(self, binder: HugeGraphBinder, label: Label, schema: Schema, columns: Iterable[str] | None) -> None:
        self.binder, self.block, self.label, self.schema = binder, binder.block, label, schema
        self.problems: list[Problem] = []
        self.complete = columns is not None and not binder.keys_vary  # A column that is not here does not exist.
        self.opened = columns is not None
        named = [name for names in self.block.named_columns.values() for name in names]
        if columns is None:
            self.spellings = {name: name for name in named}
        else:
            self.spellings = _matched(list(columns), [*named, *label.types] if self.complete else [])

    def binding(self) -> Binding:
        key, source, target = None, None, None
        if isinstance(self.block, EdgeBlock):
            source = self._endpoint("source", self.label.source, self.block.source, self.block.unfold_source)
            target = self._endpoint("target", self.label.target, self.block.target, self.block.unfold_target)
            key = Key(tuple(map(self._key_part, self.label.key))) if self.label.key else None
        elif isinstance(self.block, VertexBlock):
            key = self._vertex_key(self.block)
        properties, unmapped, warnings = self._properties(), self._unmapped(), self._check_strategies()
        if self.problems:
            raise ConfigError(*self.problems)
        return Binding(
            self.label,
            key=key,
            source=source,
            target=target,
            properties=properties,
            unmapped=unmapped,
            warnings=warnings,
        )

    def _vertex_key(self, block: VertexBlock) -> Key | None:
        if self.label.id_type is None and self.label.key and block.id:
            self._complain(f"{self.label} has primary keys, so it takes no id", "Remove id.")
        elif self.label.id_type and not block.id:
            self._complain(f"{self.label} has custom ids", 'Name their column with "id".')
        elif self._has_keys(self.label, "unfold" if block.unfold else ""):
            if block.id and not self._kept(block.id):
                self._complain(f"the id column {block.id!r} must be selected, and not ignored")
            parts = [self._id_part("id", block.id, self.label)] if block.id else map(self._key_part, self.label.key)
            return _key(self.label, tuple(parts), block.unfold)
        return None

    def _endpoint(self, side: str, name: str | None, columns: list[str], unfold: bool) -> Endpoint | None:
        linked = [name] if name else [pair[side == "target"] for pair in self.label.options.get("links", ())]
        labels = [each for each in self.schema.of_kind(Kind.VERTEX) if each.name in linked]
        if len({(each.key, each.id_type, each.key_types) for each in labels}) != 1:
            self._complain(f"{self.label} must link vertex labels, and those of its {side} must have keys alike")
            return None
        label = labels[0]
        if not self._has_keys(label, f"unfold_{side}" if unfold else ""):
            return None
        names = [self._renamed(each) for each in columns]
        if len(columns) == len(label.key_types) == 1:
            names = list(label.key or [side])
        elif sorted(names) != sorted(label.key):
            wanted = f"the primary keys {list(label.key)}" if label.key else "the one id"
            fix = "List one column for each, and rename them with field_mapping." if label.key else ""
            self._complain(f"the {side} columns {columns} do not match {wanted} of {label}", fix)
            return None
        by_name = dict(zip(names, columns, strict=True))
        parts = tuple(self._id_part(each, by_name[each], label) for each in label.key or [side])
        among = tuple(each.name for each in labels) if len(labels) > 1 else ()  # The key tells which one is meant.
        return Endpoint(None if among else label.name, _key(label, parts, unfold), among=among)

    def _has_keys(self, label: Label, unfolding: str) -> bool:
        if not label.key_types:
            self._complain(f"{label} has automatic ids, which a row cannot name", "Give it primary keys or custom ids.")
        elif unfolding and len(label.key_types) > 1:
            self._complain(f"{unfolding} needs a key of one column, but {label} has {list(label.key)}")
        return bool(label.key_types)

    def _id_part(self, name: str, column: str, of: Label) -> Field:
        """A key part from a column that the mapping names."""
        if self.complete and column not in self.spellings:
            self._lacks(column, f"the {name} of {of}" if of.id_type else f"the key of {of}")
        trim = False if of.id_type and of.id_type.scalar is Scalar.TEXT else None
        replacements = self.block.value_mapping.get(column, {})
        return Field(name, self._column(column), of.id_type or of.types[name], replacements=replacements, trim=trim)

    def _key_part(self, name: str) -> Field:
        return self._field(self._required(name, "a key")[-1], name)

    def _properties(self) -> tuple[Field, ...]:
        fields = []
        for each in (each for each in self.label.properties if each.name not in self.label.key):
            columns = (
                self._required(each.name, "a non-nullable property") if each.required else self._feeding(each.name)
            )
            nulls = (
                () if each.required else tuple(x for x in self.block.null_values if isinstance(x, str | int | float))
            )
            fields += [self._field(column, each.name, nulls) for column in columns]
        for key in self.schema.property_keys:
            if "aggregate_type" in key.options and any(each.name == key.name for each in fields):
                fix = "Declare it without calc...(), and use update_strategies."
                self._complain(f"the property key {key.name!r} aggregates by itself, which is not supported", fix)
        return tuple(fields)

    def _required(self, name: str, role: str) -> list[str]:
        """The columns of a property that no element can do without. Never empty."""
        if columns := self._feeding(name):
            return columns
        candidates = [each for each in (*self.block.field_mapping, name) if self._renamed(each) == name]
        kept = [each for each in candidates if self._kept(each)]
        if not kept:
            fix = "Check selected, ignored and field_mapping."
            self._complain(f"the mapping keeps no column for {name!r}, {role} of {self.label}", fix)
        elif self.complete:
            self._lacks(kept[0], f"{role} of {self.label}")
        return kept[:1] or [name]

    def _feeding(self, name: str) -> list[str]:
        """The columns that are mapped to this property."""
        return [each for each in self.spellings if self._kept(each) and self._renamed(each) == name]

    def _unmapped(self) -> tuple[UnmappedColumn, ...]:
        """A column that is no property is a mistake in the mapping, or where keys vary, in the rows that fill it."""
        ids = {name for names in self.block.key_columns.values() for name in names}
        unmapped = []
        for column in self.spellings if self.opened else ():
            name = self._renamed(column)
            if column in ids or name in self.label.types or not self._kept(column):
                continue
            renamed = f", renamed to {name!r}," if name != column else ""
            message = f"the column {column!r}{renamed} is no property of {self.label}"
            if self.complete and column:
                fix = f'Rename it in field_mapping or list it in "ignored". {did_you_mean(name, self.label.types)}'
                self._complain(message, fix.strip())
            else:
                unmapped.append(UnmappedColumn(self._column(column), f'{message}; list it in "ignored" to drop it'))
        return tuple(unmapped)

    def _check_strategies(self) -> tuple[str, ...]:
        warnings = []
        for name, strategy in self.block.update_strategies.items():
            if name not in self.label.types:
                unused = f"{self.binder.place}: {strategy} has no effect, for {name!r} is no property of {self.label}."
                warnings.append(f"{unused} {did_you_mean(self._renamed(name), self.label.types)}".strip())
            elif strategy == "SUM" and name in self.label.key:
                self._complain(f"SUM cannot change {name!r}, a key of {self.label}")
            elif needs := _operands_needed(strategy, self.label.types[name]):
                self._complain(f"{strategy} needs {needs}, but {name!r} is {self.label.types[name]}")
        return tuple(warnings)

    def _field(self, column: str, name: str, nulls: tuple = ()) -> Field:
        return Field(
            name, self._column(column), self.label.types[name], nulls, self.block.value_mapping.get(column, {})
        )

    def _column(self, name: str) -> Column:
        return Column(self.spellings.get(name, name))

    def _kept(self, column: str) -> bool:
        return column in self.block.selected if self.block.selected else column not in self.block.ignored

    def _renamed(self, column: str) -> str:
        return self.block.field_mapping.get(column, column)

    def _lacks(self, column: str, role: str) -> None:
        fix = did_you_mean(column, self.spellings.values())
        self._complain(f"the input has no column {column!r} for {role}", fix)

    def _complain(self, message: str, fix: str = "") -> None:
        self.problems.append(Problem(self.binder.place, message, fix))


def _matched(columns: list[str], names: list[str]) -> dict[str, str]:
    """Each column by the name that it stands for: its own, or the one of `names` that differs only in letter case."""
    spellings: dict[str, str] = {}
    for column in columns:
        alike = {name for name in names if name.casefold() == column.strip().casefold()} - {*columns, *spellings}
        spellings[alike.pop() if len(alike) == 1 and column not in names else column] = column
    return spellings


def _key(label: Label, parts: tuple[Field, ...], unfold: bool) -> Key:
    has_text = any(each.scalar is Scalar.TEXT for each in label.key_types)
    limit = MAX_ID_BYTES - (0 if label.id_type else _PREFIX_BYTES)
    return Key(parts, unfold, skip_empty=has_text or not label.id_type, max_bytes=limit if has_text else None)


def _operands_needed(strategy: str, of: Type) -> str:
    """Empty if `strategy` can work on this type."""
    number = not of.many and of.scalar in NUMBERS
    if strategy == "SUM":
        return "" if number else "a number"
    if strategy in ("BIGGER", "SMALLER"):
        return "" if number or of in (Type(Scalar.INSTANT), Type(Scalar.DATETIME)) else "a number or a date"
    return "" if strategy == "OVERRIDE" or of.many else "a list or a set"
