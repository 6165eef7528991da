"""Lets the stored schema follow mappings that define their own labels, as native ones do.

A retyped property is emptied, and filled again from the ledger and the input. A label with another key is taken back,
and loaded again. Both are refused up front where that would lose a value. Extra labels and sets that no mapping asks
for any more go, unless someone else may need them.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import pyarrow as pa

from graph_assets.errors import LoadError, Problem
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role, Segment, State, Status
from graph_assets.loading.ledger.segments import identity_hashes, key_columns
from graph_assets.loading.revise.commit import revise
from graph_assets.loading.revise.draft import Draft
from graph_assets.plan.changes import ReplicaInput
from graph_assets.plan.mapping import Strategy
from graph_assets.plan.plan import InputKind
from graph_assets.plan.schema import Cardinality, Kind, Label, Property, Scalar, Schema, Type
from graph_assets.sources import source_for
from graph_assets.tables.elements import arrow_schema, arrow_type, conform, with_columns
from graph_assets.tables.hashing import HashSet, joined
from graph_assets.targets.base import Change
from graph_assets.transform.labels import has_other_key, retyped_properties

PropertyName = tuple[Kind, str, str | None]  # With its label. None stands for all of them.

_INTEGERS = {Scalar.INT8, Scalar.INT32, Scalar.INT64, Scalar.UINT32, Scalar.UINT64}
_NUMBERS = {*_INTEGERS, Scalar.FLOAT, Scalar.DOUBLE}
# What a stored value can become without its input row, if it fits.
_CASTS = {(old, new) for old in (*_INTEGERS, Scalar.TEXT) for new in (*_INTEGERS, Scalar.DOUBLE, Scalar.TEXT)}
_CASTS |= {(Scalar.FLOAT, Scalar.DOUBLE), (Scalar.DATE, Scalar.DATETIME), (Scalar.UUID, Scalar.TEXT)}
_CASTS |= {(Scalar.DECIMAL, Scalar.TEXT)}


def changed_labels(stored: Schema, wanted: Schema) -> list[tuple[Label, Label]]:
    """The old and the new definition of each label that `Graph.define` alone cannot change."""
    pairs = ((old, new) for old in stored.labels if not old.inferred and (new := wanted.label(old.kind, old.name)))
    return [(old, new) for old, new in pairs if has_other_key(old, new) or _retyped(old, new)]


def has_leftovers(wanted: Schema, own: Schema) -> bool:
    """Whether the schema keeps an extra label or a set that the pipeline's `own` labels do not ask for."""
    pairs = ((label, each) for each in own.labels if (label := wanted.label(each.kind, each.name)))
    return any({*label.extra_labels} - {*each.extra_labels} or _needless_sets(label, each) for label, each in pairs)


def _needless_sets(label: Label, own: Label) -> list[str]:
    return [
        name
        for name, of in own.types.items()
        if not of.many and label.types.get(name) == replace(of, cardinality=Cardinality.SET)
    ]


def _retyped(old: Label, new: Label) -> list[str]:
    return retyped_properties(old, new) + _needless_sets(old, new)


def _is_wider_decimal(old: Type, new: Type) -> bool:
    """With the same scale, so that each value is spelled as before."""
    is_alike = old.scalar is Scalar.DECIMAL and replace(old, precision=new.precision) == new
    return is_alike and (old.precision or 0) <= (new.precision or 0)


class Migration:
    """Checks and carries out the schema changes that need stored rows to be rebuilt."""

    def __init__(self, context: Context, ledger: Ledger, stored: Schema, wanted: Schema) -> None:
        self._context, self._ledger, self._plan = context, ledger, context.plan
        self._stored, self._wanted = stored, wanted
        self._changed = changed_labels(stored, wanted)
        self._present = cache(self._splits)

    def problems(self) -> Iterator[Problem]:
        for old, new in self._changed:
            if has_other_key(old, new):
                if why := self._obstacle(old, None, None):
                    yield Problem(str(old), f"cannot get another key, for {why[0]}", f"Use another label{why[1]}.")
                continue
            for name in _retyped(old, new):
                if why := self._obstacle(old, name, new.types[name]):
                    message = f"{name!r} cannot change from {old.types[name]} to {new.types[name]}, for {why[0]}"
                    yield Problem(str(old), message, f"Give the property another name{why[1]}.")

    def without_leftovers(self, own: Schema, mappings: Collection[str]) -> Schema:
        """The wanted schema, less what `own` does not ask for in the labels that only these mappings have written."""
        schema, contributions = self._wanted, self._ledger.manifest.contributions
        for needed in own.labels:
            old, label = self._stored.label(needed.kind, needed.name), schema.label(needed.kind, needed.name)
            if not old or not label:
                continue
            segments = self._segments(old, None)
            sources = (contributions.get(each.contribution) for each in segments)
            if not all(each and each.pipeline == self._plan.name and each.mapping in mappings for each in sources):
                continue
            if {*label.extra_labels} - {*needed.extra_labels} and not self._others_wrote(old, None, segments):
                label = replace(label, extra_labels=needed.extra_labels)
            single = [name for name in _needless_sets(label, needed) if not self._obstacle(old, name, None)]
            properties = (replace(e, type=needed.types[e.name]) if e.name in single else e for e in label.properties)
            schema = schema.with_label(replace(label, properties=tuple(properties)))
        return schema

    def prepare(self) -> None:
        """Do what must precede `define`. `recover` does the rest after it."""
        for old, new in self._changed:
            if has_other_key(old, new):
                self._take_back(old)
            else:
                self._clear_retyped(old, new)

    def _obstacle(self, label: Label, name: str | None, to: Type | None) -> tuple[str, str] | None:
        """Why a property, or without `name` the whole label, cannot be rebuilt, and any other way out."""
        graph, segments = self._ledger.graph, self._segments(label, name)
        draft = Draft(self._ledger)
        if not graph.capabilities.retypes:
            return "this kind of graph keeps the type and the key that it was first given", ""
        for segment in segments if name else (*segments, *self._edges_touching(label)):
            source = self._ledger.manifest.contributions.get(segment.contribution)
            if source is None:
                return "other programs wrote some of it", ""
            if source.pipeline != self._plan.name:
                return (
                    f"the pipeline {source.pipeline} {'writes' if name else 'writes or links'} it too",
                    ", or take that pipeline back with `drop -f`",
                )
            if not self._can_read(source) and not (name and to and self._can_cast(segment, label, name, to)):
                other_way = f", or take those rows back with `drop -f ... --struct {source.struct}`"
                return f"the rows of {source.split} cannot be read again", other_way
            if not name and draft.repairs(source):
                other_way = f", or give those up with `drop -f ... --struct {source.struct}`"
                return f"the repairs of rows of {source.split} would be lost", other_way
        return ("other programs wrote some of it", "") if self._others_wrote(label, name, segments) else None

    def _others_wrote(self, label: Label, name: str | None, segments: list[Segment]) -> bool:
        """Whether the graph has elements, or values of the property `name`, that these segments did not give."""
        if self._ledger.has_foreign_elements:
            ours = HashSet(joined([identity_hashes(label, each) for each in self._read(segments, label)]))
            for table in self._ledger.graph.scan(label):
                table = table.filter(table[name].is_valid()) if name else table
                if not ours.has(identity_hashes(label, table)).all():
                    return True
        return False

    def _segments(self, label: Label, name: str | None) -> list[Segment]:
        """Those of the label, or only those that hold values of one of its properties."""
        every = self._ledger.manifest.segments.values()
        own = [
            each
            for each in every
            if each.role is not Role.INDEX and (each.kind, each.label) == (label.kind, label.name)
        ]
        if name is None:
            return own
        return [
            each for each in own if any(rows[name].null_count < len(rows) for rows in self._read([each], label, name))
        ]

    def _edges_touching(self, label: Label) -> list[Segment]:
        """The segments of edges that may end at this label. They hold its keys, so a new key affects them too."""
        every = self._ledger.manifest.segments.values() if label.kind is Kind.VERTEX else ()
        return [each for each in every if each.role is Role.ROWS and {label.name, None} & {*each.end_labels}]

    def _read(self, segments: list[Segment], label: Label, *columns: str) -> Iterator[pa.Table]:
        return self._ledger.read(segments, label, [*key_columns(label), *columns])

    def _can_read(self, source: Contribution) -> bool:
        is_current = source.status is Status.CURRENT and not source.untracked and not source.stream
        return is_current and (source.parent or source.split) in self._present(source.struct)

    def _splits(self, id: str) -> set[str]:
        """The struct's splits that can be read again. A log has none: its edits may apply only to new rows."""
        struct = next((each for each in self._plan.structs if each.id == id), None)
        if struct is None or InputKind.LOG in struct.kinds:
            return set()
        if struct.changes:
            return {ReplicaInput(changes=struct.changes).name}
        with source_for(struct.input) as source:
            return {name for each in source.splits() for name in (each.name, each.parent)}

    def _can_cast(self, segment: Segment, label: Label, name: str, to: Type) -> bool:
        """Whether the segment's values of a property convert to the new type without their input rows."""
        old = label.types[name]
        strategy = segment.policy.strategies(label)[name] if segment.policy else Strategy.OVERRIDE
        combines = strategy in (Strategy.SUM, Strategy.BIGGER, Strategy.SMALLER)
        if _is_wider_decimal(old, to):
            return True
        if (old.scalar, to.scalar) not in _CASTS or old.cardinality is not to.cardinality or to.dimensions:
            return False
        try:
            for rows in self._read([segment], label, name):
                rows[name].cast(arrow_type(to))
        except pa.ArrowInvalid:
            return False
        return not combines or to.scalar in _NUMBERS

    def _clear_retyped(self, old: Label, new: Label) -> None:
        """Null the retyped properties in the graph, and mark their segments to be folded or read again."""
        ledger, names = self._ledger, _retyped(old, new)
        lost: dict[str, list[str]] = {}  # For each segment that has values: the columns that it cannot keep.
        for name in names:
            self._context.warn(f"{name!r} of {old} is now {new.types[name]}, and is built again from its rows")
            for segment in self._segments(old, name):
                carries = self._can_cast(segment, old, name, new.types[name])
                lost.setdefault(segment.id, []).extend([] if carries else [name])
        # Values that cannot stay are set aside until their rows are read again, in case the edit is undone before that.
        asides = [Property(_aside(name, new.types[name]), new.types[name]) for name in names]
        both = replace(old, properties=(*old.properties, *asides))
        for segment in (each for aside in asides for each in self._segments(both, aside.name)):
            lost.setdefault(segment.id, [])
        # The ledger comes first: after a crash it then tells what to fold and to read again.
        for id, columns in lost.items():
            self._read_again(segment := ledger.manifest.segments[id])
            # Values that stay are stored in the old type, from which `_can_cast` has tried the cast.
            rows = pa.concat_tables(ledger.read([segment], both))
            rows = with_columns(
                rows.drop_columns(columns), {_aside(name, old.types[name]): rows[name] for name in columns}
            )
            for name, aside in zip(names, asides, strict=True):
                rows, values = rows.drop_columns(aside.name), rows[aside.name]
                rows = with_columns(rows, {name: values}) if values.null_count < len(values) else rows
            ledger.remove(segment)
            ledger.store(replace(segment, state=State.PENDING), rows)
            if ledger.is_full:
                ledger.commit()
        ledger.commit()
        for span in [ledger.spool.add_table(conform(each, arrow_schema(old))) for each in ledger.graph.scan(old)]:
            table = ledger.spool.table(span)
            nulls = {name: pa.nulls(len(table), table[name].type) for name in names}
            ledger.add(Change(old, with_columns(table, nulls)))
            ledger.commit()

    def _read_again(self, segment: Segment) -> None:
        source = self._ledger.manifest.contributions.get(segment.contribution)
        if source and source.pipeline == self._plan.name:
            self._ledger.put(replace(source, fingerprint=""))

    def _take_back(self, label: Label) -> None:
        ledger = self._ledger
        self._context.warn(f"{label} has another key now, and is built again from its rows")
        draft = Draft(ledger)
        for id in {each.contribution for each in (*self._segments(label, None), *self._edges_touching(label))}:
            source = ledger.manifest.contributions[id]
            draft.remove(source)
        revise(self._context, draft)
        if not ledger.graph.is_empty(label):
            raise LoadError(
                f"{label} cannot get another key, for other programs' edges or properties hang on its elements."
                " Use another label, or the old key: the next run then loads its rows again."
            )
        schema = ledger.graph.schema()
        indexes = tuple(each for each in schema.indexes if (each.kind, each.label) != (label.kind, label.name))
        ledger.graph.define(
            replace(schema, labels=tuple(each for each in schema.labels if each != label), indexes=indexes)
        )


def _aside(name: str, of: Type) -> str:
    """The column of a segment that holds a property's values of a former type."""
    return f"~former {of} {name}"


def written_properties(ledger: Ledger, pipeline: str | None = None) -> set[PropertyName]:
    """Those that the rows of one pipeline, or of any, write."""
    found: set[PropertyName] = set()
    for segment in ledger.manifest.segments.values():
        source = ledger.manifest.contributions.get(segment.contribution)
        if segment.role is not Role.INDEX and pipeline in (None, source and source.pipeline):
            names = segment.policy.writes if segment.policy else None
            found |= {(segment.kind, segment.label, name) for name in ([None] if names is None else names)}
    return found


def drop_unused(ledger: Ledger, candidates: set[PropertyName]) -> None:
    """Remove those of these properties from the schema that no row writes any more, and that nobody else can have."""
    if not candidates or ledger.has_foreign_elements:
        return
    written, schema = written_properties(ledger), ledger.graph.schema()
    indexed = {(each.kind, each.label, name) for each in schema.indexes for name in each.fields}
    unused = {each for each in candidates - written - indexed if (*each[:2], None) not in written}
    labels = tuple(
        replace(
            label,
            properties=tuple(
                each for each in label.properties if each.required or (label.kind, label.name, each.name) not in unused
            ),
        )
        for label in schema.labels
    )
    if labels != schema.labels:
        ledger.graph.define(replace(schema, labels=labels))
