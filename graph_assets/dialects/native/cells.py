"""The cells behind a column's name or a path into nested data, a column at a time."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.plan.value_format import ValueFormat
from graph_assets.sources.text.json_nested import Members, as_json, items_of
from graph_assets.tables.chunk import MIXED, Json
from graph_assets.tables.elements import mask
from graph_assets.transform.values import as_text, split_list
from graph_assets.transform.values.cells import are_strings, of_kind, only, plain, text_of
from graph_assets.transform.values.faults import quoted


@dataclass
class Cells:
    """One value for each row. Nested JSON is cut up once, however many paths lead into it."""

    values: pa.Array
    faults: dict[int, str] = field(default_factory=dict)  # Rows whose value cannot be reached. It is null.
    siblings: tuple[str, ...] = ()  # If no row has the path: the keys that the rows have instead, for a "did you mean".
    _children: dict[str, "Cells"] = field(default_factory=dict)

    @classmethod
    def of_table(cls, table: pa.Table) -> "Cells":
        names = table.column_names
        columns = [plain(each) for each in table.columns]
        # A table with the columns "text" and "json" must not be taken for MIXED cells, so it gets one more.
        return cls(pa.StructArray.from_arrays([*columns, pa.nulls(len(table))], [*names, ""]))

    def find(self, path: str) -> "Cells":
        """A name may itself hold dots, so the longest one that exists is taken at each level."""
        if not path:
            return self
        parts = path.split(".")
        for length in range(len(parts), 0, -1):
            if (name := ".".join(parts[:length])) in self._names:
                if name not in self._children:
                    self._children[name] = Cells(self._member(name), self._strays)
                return self._children[name].find(".".join(parts[length:]))
        return Cells(pa.nulls(len(self.values), pa.string()), self._strays, tuple(filter(None, self._names)))

    def without(self, nulls: tuple[str, ...]) -> "Cells":
        """With null for these texts."""
        values = self.values
        is_text = values.type in (pa.string(), MIXED)
        if not nulls or not (is_text or (any(nulls) and pa.types.is_integer(values.type))):
            return self
        texts = text_of(values) if values.type == MIXED else as_text(values, ValueFormat())
        marked = pc.equal(pc.binary_length(texts), 0) if nulls == ("",) else pc.is_in(texts, pa.array(nulls))
        return Cells(only(values, ~mask(marked)), self.faults) if marked.true_count else self

    def as_lists(self, separator: str | None) -> "Cells":
        """Text is a JSON array, unless there is a separator. Any other single value is a list of one."""
        if separator or self.values.type not in (pa.string(), MIXED):
            value_format = ValueFormat()
            split = split_list(
                self.values, replace(value_format, lists=replace(value_format.lists, delimiter=separator or "|"))
            )
            return Cells(split.values, split.faults | self.faults)
        cells = as_json(self.values)
        strings = are_strings(cells)
        why = "is no JSON array; if its elements are separated by a mark, set list_separator"
        return Cells(items_of(only(cells, ~strings)), self._faults(strings, why) | self.faults)

    @cached_property
    def _json(self) -> pa.Array:
        return as_json(self.values)

    @cached_property
    def _members(self) -> Members:
        return Members(self._json)

    @cached_property
    def _names(self) -> dict[str, None]:
        of = self.values.type
        if of in (pa.string(), MIXED):
            return dict.fromkeys(self._members.names)
        if pa.types.is_map(of) and of.key_type == pa.string():
            return dict.fromkeys(self.values.keys.unique().to_pylist())
        return dict.fromkeys(each.name for each in of) if pa.types.is_struct(of) else {}

    def _member(self, name: str) -> pa.Array:
        if self.values.type in (pa.string(), MIXED):
            return self._members.column(name)
        if pa.types.is_map(self.values.type):
            return plain(pc.map_lookup(self.values, name, "last"))
        return plain(pc.struct_field(self.values, [self.values.type.get_field_index(name)]))

    @cached_property
    def _strays(self) -> dict[int, str]:
        """The faults of the rows whose value is no object, so that a path cannot go on into it."""
        of, strays = self.values.type, mask(self.values.is_valid())
        if of in (pa.string(), MIXED):
            strays = strays & ~of_kind(self._json, Json.OBJECT) & mask(pc.not_equal(text_of(self._json), ""))
        elif pa.types.is_struct(of) or pa.types.is_map(of):
            return self.faults
        return self._faults(strays, "is no object, so a path cannot lead into it; a list needs `each`") | self.faults

    def _faults(self, where: np.ndarray, why: str) -> dict[int, str]:
        rows = np.flatnonzero(where)
        texts = as_text(self.values.take(rows), ValueFormat()).to_pylist()
        return {row: f"{quoted(text)} {why}" for row, text in zip(rows.tolist(), texts, strict=True)}
