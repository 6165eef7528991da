"""EZooDBwriter: elements with typed keys that are unique within a label."""

from typing import Self

import pydantic

from graph_assets.dialects.datax.blocks import Choice, Name, Setting, Some, address
from graph_assets.dialects.datax.graph_writer import GraphWriter, WriterColumn, properties_of
from graph_assets.dialects.datax.plugins import Context
from graph_assets.dialects.datax.templates import field, name_or_template, template
from graph_assets.plan.binding import Binding, Endpoint, Field, Key, Operation, OperationColumn
from graph_assets.plan.mapping import Mapping, Strategy, WriteRule
from graph_assets.plan.plan import Address, InputKind, Transaction, Unit
from graph_assets.plan.schema import Kind, Label


class _Role(Choice):
    KEY = "uniqueKey"
    MARKER = "CUDModeProperty"
    NODE_PROPERTY = "nodeProperty"
    SOURCE = "srcUniqueKey"
    TARGET = "dstUniqueKey"
    EDGE_PROPERTY = "edgeProperty"


class _Mode(Choice):
    INSERT = "INSERT"
    IMPORT_DATA = "IMPORT_DATA"
    SKIP = "SKIP"
    MERGE = "MERGE"
    INCR = "INCR"


class _Unit(Choice):
    NONE = "none"
    BATCH = "BATCH"
    TASK = "TASK"
    JOB = "JOB"
    JOB_GROUP = "JOB_GROUP"


class _Order(Choice):
    FIRST = "FIRST"
    MID = "MID"
    LAST = "LAST"


_ROLES = {
    Kind.VERTEX: (_Role.KEY, _Role.NODE_PROPERTY, _Role.MARKER),
    Kind.EDGE: (_Role.KEY, _Role.SOURCE, _Role.TARGET, _Role.EDGE_PROPERTY, _Role.MARKER),
}
_MARKED = (Operation.CREATE, Operation.UPDATE, Operation.DELETE)


class _Column(WriterColumn):
    column_type: _Role
    column_enum: str | None = None
    cud_mode_property: str | None = pydantic.Field(None, alias="CUDModeProperty")  # The manual's example's spelling.

    @property
    def markers(self) -> list[str]:
        return [each.strip() for each in (self.column_enum or self.cud_mode_property or "0,1,-1").split(",")]

    @pydantic.model_validator(mode="after")
    def _three_markers(self) -> Self:
        if len(self.markers) != len(_MARKED) or len(set(self.markers) - {""}) != len(_MARKED):
            raise ValueError("needs three different markers", 'List them for create, update and delete: "0,1,-1".')
        return self


class EzooWriter(GraphWriter):
    uris: Setting = pydantic.Field(repr=False)
    username: Setting | None = None
    password: Setting | None = pydantic.Field(None, repr=False)
    column: Some[_Column]
    write_mode: _Mode = _Mode.INSERT
    transaction: _Unit = _Unit.BATCH
    job_group: Name | None = None
    job_order: _Order | None = None

    @property
    def address(self) -> Address:
        url = self.uris if "://" in self.uris or self.uris.startswith("${") else f"ezoodb://{self.uris}"
        return address(url, username=self.username, password=self.password)

    @property
    def unit(self) -> Transaction:
        if self.transaction is _Unit.JOB_GROUP:
            return Transaction(Unit.RUN, self.job_group, self.job_order is _Order.FIRST, self.job_order is _Order.LAST)
        return Transaction({_Unit.TASK: Unit.SPLIT, _Unit.JOB: Unit.RUN}.get(self.transaction, Unit.CHUNK))

    @property
    def kinds(self) -> tuple[InputKind, ...]:
        return (InputKind.LOG,) if self.write_mode is _Mode.INCR else super().kinds

    def mapping(self, context: Context, width: int | None) -> Mapping:
        self._check(context)
        key, properties = self._fields(_Role.KEY), self._fields(_Role.NODE_PROPERTY, _Role.EDGE_PROPERTY)
        label = Label(
            self.kind,
            self.label,
            properties_of(context, (*key, *properties)),
            key=tuple(part.name for part in key),
            by_endpoints=not key,
        )
        binding = Binding(
            label,
            self.label_from,
            key=Key(key) if key else None,
            source=self._endpoint(self.src_label, _Role.SOURCE),
            target=self._endpoint(self.dst_label, _Role.TARGET),
            properties=properties,
            marker=self._marker(),
            adopts_types=True,
        )
        operations = {_Mode.SKIP: Operation.CREATE_OR_SKIP, _Mode.MERGE: Operation.UPSERT, _Mode.INCR: Operation.UPSERT}
        operation = operations.get(self.write_mode, Operation.CREATE if key else Operation.ADD)
        return self.as_mapping(context, width, binding, WriteRule(operation, Strategy.OVERRIDE))

    def _check(self, context: Context) -> None:
        self.check_roles(context, _ROLES[self.kind])
        needs: list[tuple[str, object, str]] = []
        if "@" not in self.uris:
            needs += [("username", self.username, ""), ("password", self.password, "")]
        if self.transaction is _Unit.JOB_GROUP:
            needs += [("jobGroup", self.job_group, " for JOB_GROUP"), ("jobOrder", self.job_order, " for JOB_GROUP")]
        if self.kind is Kind.EDGE:
            needs += [("srcLabel", self.src_label, " for edges"), ("dstLabel", self.dst_label, " for edges")]
        for key, value, reason in needs:
            if value is None:
                context.refuse((key,), f"this key is required{reason}")
        for role in (_Role.SOURCE, _Role.TARGET) if self.kind is Kind.EDGE else (_Role.KEY,):
            self.require(context, role, "an edge" if self.kind is Kind.EDGE else "a node")
        if self.write_mode is _Mode.INCR:
            self.require(context, _Role.MARKER, "the writeMode INCR")
            self.at_most_one(context, _Role.MARKER)

    def _fields(self, *roles: _Role) -> tuple[Field, ...]:
        return tuple(field(each.name, each.value, each.type.type) for each in self.columns(*roles))

    def _endpoint(self, label: str | None, role: _Role) -> Endpoint | None:
        return Endpoint(name_or_template(label or ""), Key(self._fields(role))) if self.kind is Kind.EDGE else None

    def _marker(self) -> OperationColumn | None:
        columns = self.columns(_Role.MARKER)
        if self.write_mode is not _Mode.INCR or not columns:
            return None
        return OperationColumn(template(columns[0].value), dict(zip(columns[0].markers, _MARKED, strict=True)))
