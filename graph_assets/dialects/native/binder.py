"""Ties a native mapping to its input's columns, and finds all its mistakes in one go."""

from collections.abc import Callable
from collections.abc import Mapping as MappingOf
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from graph_assets.dialects.native.blocks import ALL, OR, Block, EdgeBlock, VertexBlock, parse_type
from graph_assets.dialects.native.reader import Reader
from graph_assets.dialects.native.sandbox import BadExpression
from graph_assets.dialects.native.terms import BOOLEAN, ITEM, Cell, Constant, Namespace, Term, as_in
from graph_assets.dialects.validation import Steps
from graph_assets.errors import ConfigError, Problem, did_you_mean
from graph_assets.plan.binding import Binding, Column, Endpoint, Field, Key
from graph_assets.plan.changes import MESSAGE_COLUMNS
from graph_assets.plan.mapping import Columns, Mapping, MissingEndpoint, NestedColumns
from graph_assets.plan.schema import TEXT, Cardinality, Kind, Label, Property, Scalar, Schema, Type

_NUMBERS = {Scalar.INT8, Scalar.INT32, Scalar.INT64, Scalar.UINT32, Scalar.UINT64}
_NUMBERS |= {Scalar.FLOAT, Scalar.DOUBLE, Scalar.DECIMAL}
_ORDERED = {*_NUMBERS, Scalar.INSTANT, Scalar.DATETIME, Scalar.DATE}
_COLLECTIONS = {"union": Cardinality.SET, "append": Cardinality.LIST}


class Rows(StrEnum):
    """How much an input knows of its columns before its rows are read."""

    NAMED = "named"  # Their names, as a CSV header does.
    TYPED = "typed"  # Their names and types.
    FREE = "free"  # Nothing: each JSON row has keys of its own.
    GROWING = "growing"  # The names so far, and any types, as change events give them.


@dataclass(frozen=True)
class InputColumns:
    """The settings of a struct that all its mappings share: column types, nulls and `where`."""

    rows: Rows
    columns: MappingOf[str, str]
    nulls: tuple[str, ...]
    list_separator: str | None
    where: Any
    own_columns: tuple[str, ...] = field(repr=False)  # Those that are not from `defaults`, and so must exist.
    # The file and line of one of the struct's keys, for messages.
    place: Callable[[Steps], str] = field(repr=False, compare=False)


@dataclass(frozen=True)
class NativeBinder:
    block: Block
    table: InputColumns
    at: Steps = field(repr=False, compare=False)  # Where the block stands in its struct.
    # The pipeline's vertex labels. None where rows name some, so that any may come to exist.
    labels: tuple[str, ...] | None = field(repr=False, compare=False)

    def bind(self, mapping: Mapping, columns: Columns | None, schema: Schema) -> Binding:
        return _Binding(self, mapping, columns, schema).binding()


class _Binding:
    def __init__(self, binder: NativeBinder, mapping: Mapping, columns: Columns | None, schema: Schema) -> None:
        self._binder, self._block, self._table = binder, binder.block, binder.table
        self._mapping, self._columns, self._schema = mapping, columns, schema
        rows = self._table.rows
        self._unopened = columns is None and rows is not Rows.FREE
        # JSON keys differ from chunk to chunk. They are ignored, so that a name means the same in every chunk.
        own = {} if rows is Rows.FREE else dict(columns or {})
        self._namespace = Namespace(
            {as_in(own, name): parse_type(written) for name, written in self._table.columns.items()},
            own | (columns.exact if isinstance(columns, NestedColumns) else {}),
            complete=rows in (Rows.NAMED, Rows.TYPED) and not self._unopened,
            typed=not (self._unopened and rows in (Rows.TYPED, Rows.GROWING)),
        )
        self._provisional = not self._namespace.typed
        self._ends: dict[str, Term] = {}
        self._values: dict[str, Term] = {}
        self._problems: list[Problem] = []
        self._warnings: list[str] = []

    def binding(self) -> Binding:
        block, at = self._block, self._binder.at
        self._check_declared()
        conditions = [self._condition(self._table.where, ("where",))]
        each = self._each()
        conditions.append(self._condition(block.where, (*at, "where")))
        fields, id = self._fields(), self._id()
        label_from = None if block.fixed_label else self._column(self._term(block.label["value"], (*at, "label")))
        source = target = None
        if isinstance(block, EdgeBlock):
            source = self._endpoint("from", block.source, self._mapping.endpoints.source_by)
            target = self._endpoint("to", block.target, self._mapping.endpoints.target_by)
        self._check_names(fields)
        if self._problems:
            raise ConfigError(*self._problems)
        table = self._table
        return Binding(
            self._label(fields, id),
            # A provisional binding pretends that rows name the label, so that its guessed types stay out of the schema.
            label_from=label_from or (Column("") if self._provisional else None),
            key=Key(tuple(fields[name] for name in block.key)) if block.key else Key((id,)) if id else None,
            source=source,
            target=target,
            properties=tuple(each for name, each in fields.items() if name not in block.key),
            derivation=Reader(
                tuple(filter(None, conditions)), each, self._ends, self._values, table.nulls, table.list_separator
            ),
            warnings=tuple(self._warnings),
        )

    def _label(self, fields: dict[str, Field], id: Field | None) -> Label:
        block = self._block
        properties = tuple(Property(name, each.type, required=name in block.key) for name, each in fields.items())
        label = Label(
            self._mapping.kind, block.fixed_label or self._mapping.name, properties, block.key, id.type if id else None
        )
        if isinstance(block, VertexBlock):
            return replace(label, extra_labels=block.extra_labels)
        assert isinstance(block, EdgeBlock)
        source, target = (self._one_label(next(iter(end))) for end in (block.source, block.target))
        return replace(label, source=source, target=target, by_endpoints=not id)

    def _one_label(self, written: str) -> str | None:
        """The endpoint's label. None if it may have several, as in "*" and "Port|Town"."""
        is_known = written in (self._binder.labels or ()) or self._schema.label(Kind.VERTEX, written)
        return None if written == ALL or (OR in written and not is_known) else written

    def _problem(self, steps: Steps, message: str, fix: str = "") -> None:
        self._problems.append(Problem(self._table.place(steps), message, fix))

    def _term(self, written: Any, steps: Steps, *, condition: bool = False) -> Term | None:
        """None where there is a mistake, which has been noted."""
        try:
            term = self._namespace.term(written, condition=condition)
        except BadExpression as refusal:
            # Before the input is opened, even a bad expression may turn out to be a column's name.
            self._provisional |= self._unopened
            for message, fix in [] if self._unopened else zip(refusal.args[::2], refusal.args[1::2], strict=True):
                self._problem(steps, message, fix)
            return None
        self._provisional |= self._unopened and isinstance(term, Constant) and isinstance(written, str)
        return term

    def _column(self, term: Term | None, into: dict[str, Term] | None = None) -> Column:
        """A column that the Reader will derive."""
        name = str(len(self._ends) + len(self._values))
        (self._values if into is None else into)[name] = term or Constant("", TEXT)
        return Column(name, term.origins if term else ())

    def _check_declared(self) -> None:
        for name in self._table.own_columns:
            if name.partition(".")[0] != ITEM and not self._namespace.has(self._namespace.spelled(name)):
                self._problem(
                    ("columns", name), f"there is no column {name!r}", did_you_mean(name, self._namespace.own)
                )

    def _condition(self, written: Any, steps: Steps) -> Term | None:
        term = None if written is None else self._term(written, steps, condition=True)
        if isinstance(term, Cell) and not term.declared:
            return replace(term, type=BOOLEAN)
        if term and term.type != BOOLEAN and self._namespace.typed:
            self._problem(steps, f"must be true or false, not {term.type}", "Compare it, as in status = 'paid'.")
        return term

    def _each(self) -> Term | None:
        if self._block.each is None:
            return None
        steps = (*self._binder.at, "each")
        each = self._term(self._block.each, steps)
        if each and not each.type.many and self._namespace.typed and (each.type != TEXT or isinstance(each, Constant)):
            self._problem(steps, f"must be a list, not {each.type}", "Name a column of lists, or of JSON arrays.")
        if isinstance(each, Cell):  # The items are converted later, where they are used.
            self._namespace = replace(self._namespace, each=each)
            return replace(each, type=replace(TEXT, cardinality=Cardinality.LIST))
        # After a mistake in `each`, accept any use of `item`, so that the one mistake gives one message.
        self._namespace = replace(self._namespace, each=each) if each else replace(self._namespace, complete=False)
        return each

    def _fields(self) -> dict[str, Field]:
        block, at = self._block, self._binder.at
        terms = {
            name: self._term(written, (*at, "properties", name) if name in block.properties else (*at, "key"))
            for name, written in block.named.items()
        }
        taken = {self._namespace.spelled(name) for name in (*terms, *block.without)}
        for name in self._all_columns() if block.takes_all else ():
            if name and name not in taken and not name.startswith("~") and not self._is_of_message(name):
                declared = self._namespace.declared.get(name)
                terms[name] = Cell(
                    name, declared or self._namespace.own.get(name) or TEXT, False, bool(declared), (name,)
                )
        return {name: self._field(name, term) for name, term in terms.items()}

    def _all_columns(self) -> list[str]:
        """The columns of `properties: "*"`.

        Before JSON rows are read, these are the declared ones that the stored label has, so that a changed type is
        noticed.
        """
        if self._columns is not None or self._table.rows is not Rows.FREE:
            return list(self._columns or ())
        stored = self._schema.label(self._mapping.kind, self._block.fixed_label or "")
        return [name for name in self._namespace.declared if stored and name in stored.types]

    def _is_of_message(self, name: str) -> bool:
        return name in MESSAGE_COLUMNS and name in self._table.columns and name not in self._table.own_columns

    def _id(self) -> Field | None:
        if self._block.id is None:
            return None
        term = self._term(self._block.id, steps := (*self._binder.at, "id"))
        if term and (term.type.many or term.type.scalar is Scalar.POINT):
            self._problem(steps, f"a {term.type} cannot be an id", "For a list, use `each`.")
        return Field("id", self._column(term), term.type if term else TEXT)

    def _field(self, name: str, term: Term | None) -> Field:
        of, merge = term.type if term else TEXT, self._block.merge.get(name)
        at = self._binder.at
        if term and self._namespace.typed:
            if name in self._block.key and (of.many or of.scalar is Scalar.POINT):
                self._problem((*at, "key"), f"{name!r} is a {of}, which cannot be a key", "For a list, use `each`.")
            suited = _NUMBERS if merge == "sum" else _ORDERED
            if merge in ("sum", "min", "max") and (of.many or of.scalar not in suited):
                fix = f"Give it a type, as in columns: {{{next(iter(term.origins), name)}: int}}." if of == TEXT else ""
                self._problem((*at, "merge", name), f"{merge} cannot combine values of the type {of}", fix)
            if merge in _COLLECTIONS and of.dimensions:
                self._problem((*at, "merge", name), f"{merge} would change the length of a vector")
        if merge not in _COLLECTIONS:
            return Field(name, self._column(term), of)
        cardinality = of.cardinality if merge == "append" and of.many else _COLLECTIONS[merge]
        return Field(name, self._column(term), replace(of, cardinality=cardinality), one_element=not of.many)

    def _endpoint(self, side: str, written: dict[str, tuple[Any, ...]], by: str | None) -> Endpoint:
        [(name, values)] = written.items()
        steps = (*self._binder.at, side)
        label = self._schema.label(Kind.VERTEX, name)
        types: tuple[Type, ...] = ()
        one = self._one_label(name)
        among = () if one or name == ALL else tuple(name.split(OR))
        if one is None:
            for each in among:
                if not self._schema.label(Kind.VERTEX, each):
                    self._check_label(steps, each)
            if by or self._mapping.endpoints.missing in (MissingEndpoint.CREATE, MissingEndpoint.KEEP):
                self._problem(steps, f"the struct's `endpoints` need one label here, not {name!r}", "Name the label.")
        elif label is None:
            self._check_label(steps, name)
        elif not by and len(values) != len(label.key_types):
            key = ", ".join(label.key) or "its id"
            self._problem(steps, f"{name} is known by {key}, which takes {len(label.key_types)} of the values here")
        else:
            types = (label.types.get(by, TEXT),) if by else label.key_types
        parts = []
        for number, value in enumerate(values):
            term = self._term(value, (*steps, name))
            if term and term.type.many:
                self._problem(steps, f"a {term.type} cannot be a key", "For an edge to every element, use `each`.")
            if isinstance(term, Cell) and number < len(types) and (not term.declared or term.type == types[number]):
                term = replace(term, type=types[number], declared=False)  # Converted once, to the key's type.
            # The parts are matched by position, so they must not be named like the key's.
            parts.append(Field(f"~{side}", self._column(term, self._ends), term.type if term else TEXT))
        return Endpoint(one, Key(tuple(parts)), among=among, any_label=one is None)

    def _check_label(self, steps: Steps, name: str) -> None:
        if (own := self._binder.labels) is None or name in own:
            return
        fix = did_you_mean(name, [*own, *(each.name for each in self._schema.of_kind(Kind.VERTEX))])
        message = f"neither this pipeline nor the graph has the vertex label {name!r}"
        if self._mapping.endpoints.missing is MissingEndpoint.WAIT:
            self._warnings.append(f"{self._table.place(steps)}: {message}, so its edges wait. {fix}".strip())
        elif not self._unopened:
            self._problem(steps, message, fix or "Add it under `vertices`, or load it first.")

    def _check_names(self, fields: dict[str, Field]) -> None:
        block, at = self._block, self._binder.at
        known = self._namespace.complete or not block.takes_all
        for key, names in (("merge", block.merge), ("indexes", block.indexes)):
            for name in (each for each in names if known and each not in fields):
                self._problem((*at, key), f"there is no property {name!r}", did_you_mean(name, fields))
        for name in set(block.merge) & set(block.key):
            self._problem((*at, "merge", name), f"{name!r} is part of the key, so it never changes", "Leave it out.")
        if len(set(block.key)) < len(block.key):
            self._problem((*at, "key"), "names a property twice")
        if block.indexes and not block.fixed_label:
            self._problem((*at, "indexes"), "an index needs a fixed label", "Write one mapping for each label.")
        if block.without and not block.takes_all:
            self._problem((*at, "except"), 'applies only to properties: "*"')
        without = map(self._namespace.spelled, block.without)
        for name in (each for each in without if self._namespace.complete and each not in self._namespace.own):
            self._problem((*at, "except"), f"there is no column {name!r}", did_you_mean(name, self._namespace.own))
