"""The schema. Ours is stored whole in one node, and that of other programs' labels is inferred from their data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from graph_assets import formats
from graph_assets.errors import Problem
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.tables import groups
from graph_assets.tables.elements import ENDS, SOURCE_LABEL, TARGET_LABEL
from graph_assets.targets.cypher.dialect import Dialect
from graph_assets.targets.cypher.storage import ID, LEDGER, LabelStorage

SCHEMA_NODE = f"(n:`{LEDGER}` {{{ID}: 'schema'}})"
EMPTY_LIST = Type(Scalar.TEXT, Cardinality.SET)  # Stands for a list whose items' type cannot be told.

Ends = Sequence[LabelStorage | None]  # Of the source and the target. None is a label that the graph lacks.


@dataclass
class Catalog:
    """This is part of the stored format."""

    dialect: ClassVar[Dialect]

    schema: Schema = field(default_factory=Schema)
    foreign: dict[str, list[str]] = field(default_factory=dict)  # By str(label); see LabelStorage.
    unkeyed: list[str] = field(default_factory=list)
    version: int = 1

    def __post_init__(self) -> None:
        for label in (each for each in self.schema.labels if str(each) in self.foreign and not each.inferred):
            self.schema = self.schema.with_label(replace(label, inferred=True))

    def storage(self, label: Label) -> LabelStorage:
        return LabelStorage(self.dialect, label, self.foreign.get(str(label), ()), str(label) in self.unkeyed)

    def unknown(self, labels: Sequence[str], types: Sequence[str]) -> list[Label]:
        """Those of the server's labels and relationship types that the schema lacks."""
        extra = {name for label in self.schema.labels for name in label.extra_labels}
        present = [Label(Kind.VERTEX, name) for name in labels if name not in extra]
        present += [Label(Kind.EDGE, name) for name in types]
        return [each for each in present if not each.internal and self.schema.label(each.kind, each.name) is None]

    def adopt(
        self,
        label: Label,
        seen: Mapping[str, set[Type | None]],
        unique: Sequence[Sequence[str]],
        ends: Sequence[Sequence[Sequence[str]]],
    ) -> None:
        """Add a label that somebody else wrote.

        Args:
            label: Its kind and name.
            seen: The types of each property's values. None is a type that we lack.
            unique: The properties of each uniqueness constraint.
            ends: Each distinct pair of a source's and a target's labels.
        """
        names = sorted(name for name in seen if not name.startswith("~"))
        label = replace(label, properties=tuple(Property(name, _common(seen[name])) for name in names), inferred=True)
        self.unkeyed = [name for name in self.unkeyed if name != str(label)]
        usable = [each for each in unique if all(_can_be_key(seen.get(name, set())) for name in each)]
        if label.kind is Kind.EDGE:
            shared = (set.intersection(*(set(each[side]) for each in ends)) if ends else set() for side in (0, 1))
            source, target = (min(each, default=None) for each in shared)
            label = replace(label, by_endpoints=True, source=source, target=target)
        elif usable:
            label = replace(label, key=tuple(usable[0]))
        else:
            label = replace(label, id_type=TEXT)
            self.unkeyed.append(str(label))
        self.foreign[str(label)] = list(label.types)
        self.schema = self.schema.with_label(label)

    def with_schema(self, schema: Schema) -> Self:
        kept = set(map(str, schema.labels))
        foreign = {name: names for name, names in self.foreign.items() if name in kept}
        unkeyed = [str(each) for each in schema.labels if str(each) in self.unkeyed and not each.key]
        return replace(self, schema=schema, foreign=foreign, unkeyed=unkeyed, version=formats.VERSION)

    def repeated_keys(self, schema: Schema, ask: Callable[[str], list[list[Any]]]) -> list[Problem]:
        """Where `schema` gives others' nodes a key that does not tell them apart. `ask` runs a query."""
        problems = []
        for label in (each for each in schema.labels if each.key and str(each) in self.unkeyed):
            parts = [f"n.{self.dialect.quoted(name)}" for name in label.key]
            for key, count in ask(
                f"MATCH {self.storage(label).every()} WHERE {' AND '.join(f'{each} IS NOT NULL' for each in parts)}"
                f" WITH [{', '.join(parts)}] AS key, count(*) AS nodes WHERE nodes > 1 RETURN key, nodes LIMIT 1"
            ):
                message = f"{', '.join(label.key)} cannot be its key: {count} nodes have {', '.join(map(repr, key))}"
                problems.append(Problem(str(label), message, "Choose another key, or merge those nodes."))
        return problems

    def by_endpoint_labels(self, table: pa.Table) -> Iterator[tuple[np.ndarray, Ends]]:
        """The rows of each pair of endpoint labels, for a label cannot be a parameter. Without endpoints, all rows."""
        if SOURCE_LABEL not in table.column_names:
            yield np.arange(len(table)), ()
            return
        numbers, count = groups.number([table[SOURCE_LABEL], table[TARGET_LABEL]])
        for rows in (np.flatnonzero(numbers == number) for number in range(count)):
            labels = (self.schema.label(Kind.VERTEX, table[name][rows[0]].as_py()) for name, _ in ENDS)
            yield rows, [self.storage(label) if label else None for label in labels]


def clashing_labels(schema: Schema) -> list[Problem]:
    return [
        Problem(str(label), f"its extra label {name!r} also has vertices of its own", "Choose another name.")
        for label in schema.labels
        for name in label.extra_labels
        if (other := schema.label(Kind.VERTEX, name)) and not other.inferred
    ]


def _can_be_key(types: set[Type | None]) -> bool:
    return len(types) == 1 and all(of and not of.many and of.scalar is not Scalar.POINT for of in types)


def _common(types: set[Type | None]) -> Type:
    """Whatever we have no type for is read as text."""
    if len(types) == 1 and (only := next(iter(types))) and only.dimensions:
        return only
    scalars = {of.scalar if of else Scalar.TEXT for of in types if of != EMPTY_LIST}
    if scalars == {Scalar.INT64, Scalar.DOUBLE}:
        scalars = {Scalar.DOUBLE}
    many = any(of and of.many for of in types)
    return Type(scalars.pop() if len(scalars) == 1 else Scalar.TEXT, Cardinality.LIST if many else Cardinality.SINGLE)
