"""How one label's elements are stored as nodes or relationships. This is part of the stored format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.schema import Cardinality, Kind, Label, Scalar, Type
from graph_assets.tables import keys
from graph_assets.tables.elements import ALIAS, as_array
from graph_assets.targets.cypher.dialect import Dialect, Parameters, mapped
from graph_assets.targets.remote import plain

ID = "_id"  # Holds the KEY of an element that its properties and endpoints do not identify.
LEDGER = "~ledger"  # The only label of our own nodes, so that users can leave them all out.
_INTEGERS = (Scalar.INT8, Scalar.INT32, Scalar.INT64, Scalar.UINT32)


@dataclass(frozen=True)
class LabelStorage:
    dialect: Dialect
    label: Label
    foreign: Collection[str] = ()  # Properties whose types were inferred from other programs' data.
    unkeyed: bool = False  # Others' nodes with no key: the server's own id stands in.

    @property
    def has_id(self) -> bool:
        label = self.label
        if self.unkeyed or label.id_type:
            return not self.unkeyed
        return not label.key if label.kind is Kind.VERTEX else not label.by_endpoints

    @property
    def key_names(self) -> tuple[str, ...]:
        """The stored properties that identify an element, together with its endpoints if those count."""
        return (ID,) if self.has_id else self.label.key

    @property
    def indexed_label(self) -> str:
        return self.dialect.quoted(LEDGER if self.label.internal else self.label.name)

    def every(self, source: str = "", target: str = "") -> str:
        """A pattern for each element `n` of the label."""
        if self.label.internal:
            return f"(n:{self.indexed_label} WHERE n.{ID} STARTS WITH '{self.label.name}:')"
        element = f"n:{self.dialect.quoted(self.label.name)}"
        return f"({element})" if self.label.kind is Kind.VERTEX else f"({source})-[{element}]->({target})"

    def element_id(self, variable: str) -> str:
        return self.dialect.element_id.replace("@", variable)

    def type_of(self, name: str) -> Type:
        return Type(Scalar.UINT64) if name == ALIAS else self.label.types[name]

    def field(self, name: str) -> str:
        """Where a property, or ALIAS, is stored. No user's name starts with "~", so that steps aside from ours."""
        return self.dialect.quoted(f"~{name}" if name == ID and self.has_id else name)

    def gaps(self, name: str) -> str | None:
        """Where a list's nulls are noted, for a stored list holds none. None for any other property."""
        return self.dialect.quoted(f"~gaps:{name}") if self.type_of(name).cardinality is Cardinality.LIST else None

    def read(self, variable: str, name: str) -> str:
        return self.dialect.read(f"{variable}.{self.field(name)}", self.type_of(name), foreign=name in self.foreign)

    def pattern(self, variable: str, texts: pa.Array | pa.ChunkedArray, parameters: Parameters) -> str:
        """What goes between the brackets of a pattern to match the element whose KEY is row i of `texts`."""
        head = f"{variable}:{self.indexed_label}"
        if self.unkeyed:
            return f"{head} WHERE {self.element_id(variable)} = {parameters.cell(texts.to_pylist())}"
        return f"{head} {mapped(self.key_fields(texts, parameters))}"

    def key_fields(self, texts: pa.Array | pa.ChunkedArray, parameters: Parameters) -> dict[str, str]:
        """The fields that hold the KEY in row i of `texts`, each with its value."""
        texts = as_array(texts)
        if self.has_id:
            return {ID: parameters.cell(self._ids(texts))}
        if not self.label.key:
            return {}
        types = self.label.key_types
        parts = [texts] if types == (Type(Scalar.TEXT),) else keys.decode(texts, types)
        cells = [parameters.cell(self.dialect.to_values(part, of)) for part, of in zip(parts, types, strict=True)]
        pairs = zip(self.label.key, cells, types, strict=True)
        return {self.dialect.quoted(name): self.dialect.written(cell, of) for name, cell, of in pairs}

    def other_fields(self, elements: pa.Table, parameters: Parameters, *, new: bool) -> dict[str, str]:
        """The fields of row i's element that are not its key's, each with its value. Unless it is `new`, it is `n`."""
        label = self.label
        names = [name for name in label.types if self.has_id or name not in label.key]
        if ALIAS in elements.column_names and (label.graph_wide or elements[ALIAS].null_count < len(elements)):
            names.append(ALIAS)
        fields = {}
        for name in names:
            of, field = self.type_of(name), self.field(name)
            values = self.dialect.to_values(elements[name], of)
            if noted := self.gaps(name):
                values, gaps = plain.without_gaps(values)
                fields[noted] = parameters.cell(gaps)
            cell = parameters.cell(values)
            value = self.dialect.written(cell, of)
            if name in self.foreign and not new:  # What we read as text may be a date, and must stay one.
                value = f"CASE WHEN {self.read('n', name)} = {cell} THEN n.{field} ELSE {value} END"
            fields[field] = value
        return fields

    def relabelling(self, new: Label) -> str:
        """Clauses that give a stored node `n` the extra labels that its label now has. Empty if it has them."""
        if self.label.inferred:  # Most of its nodes are not ours. Those that are get the labels when they are put.
            return ""
        old, quoted = self.label.extra_labels, self.dialect.quoted
        clauses = [f"SET n:{quoted(name)}" for name in new.extra_labels if name not in old]
        return " ".join(clauses + [f"REMOVE n:{quoted(name)}" for name in old if name not in new.extra_labels])

    def key_expression(self, variable: str) -> str:
        """What `key_column` needs: a list of the key's parts, or the element id where a part is missing."""
        if self.unkeyed:
            return f"[{self.element_id(variable)}]"
        parts = [f"toString({variable}.{ID})"] if self.has_id else [self.read(variable, n) for n in self.label.key]
        present = (
            " AND ".join(f"{variable}.{self.dialect.quoted(name)} IS NOT NULL" for name in self.key_names) or "true"
        )
        return f"CASE WHEN {present} THEN [{', '.join(parts)}] ELSE {self.element_id(variable)} END"

    def key_column(self, values: Sequence[list | str]) -> pa.Array:
        if not (self.key_names or self.unkeyed):
            return pa.repeat("", len(values))
        types = (Type(Scalar.TEXT),) if self.has_id or self.unkeyed else self.label.key_types
        parts = [[None if isinstance(each, str) else each[index] for each in values] for index in range(len(types))]
        names = self.key_names or (ID,)
        texts = keys.encode([self.column(name, part, of) for name, part, of in zip(names, parts, types, strict=True)])
        if self.label.internal:
            return pc.utf8_slice_codeunits(texts, len(self.label.name) + 1)
        stand_ins = [keys.GENERATED + each if isinstance(each, str) else None for each in values]
        return pc.coalesce(texts, pa.array(stand_ins, pa.string()))

    def column(self, name: str, values: plain.Values, of: Type) -> pa.Array:
        try:
            return self.dialect.to_column(values, of)
        except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
            raise plain.misfit(self.label, name, of, error) from None

    def _ids(self, texts: pa.Array) -> plain.Values:
        if self.label.internal:
            return [f"{self.label.name}:{each}" for each in texts.to_pylist()]
        if self.label.id_type and self.label.id_type.scalar in _INTEGERS:
            return [int(each) if each.removeprefix("-").isdecimal() else each for each in texts.to_pylist()]
        return texts.to_pylist()
