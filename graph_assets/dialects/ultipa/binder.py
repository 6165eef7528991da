"""Ties an entry of `nodeConfig` or `edgeConfig` to its input's columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from graph_assets.dialects.ultipa.fields import Matching, Pick, Picker
from graph_assets.dialects.ultipa.types import KEY_ROLES, Role, ValueType
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.binding import Binding, Column, Endpoint, Field, Key
from graph_assets.plan.mapping import Columns, Mapping
from graph_assets.plan.schema import TEXT, Kind, Label, Property, Scalar, Schema, Type

_ID_BYTES = 128
_UUID = Type(Scalar.UINT64)
_ENDS = ((Role.FROM, Role.FROM_UUID), (Role.TO, Role.TO_UUID))
_UUID_ROLES = (Role.UUID, Role.FROM_UUID, Role.TO_UUID)
_ROLES = {Kind.VERTEX: (Role.ID, Role.UUID), Kind.EDGE: (Role.UUID, *_ENDS[0], *_ENDS[1])}


@dataclass(frozen=True)
class EntryBinder:
    place: str
    matching: Matching
    listed: tuple[Pick, ...] = ()

    def bind(self, mapping: Mapping, columns: Columns | None, schema: Schema) -> Binding:
        assert mapping.label is not None
        known = schema.label(mapping.kind, mapping.label)
        picker = Picker(self.place, self.matching, self.listed, known.types if known else {})
        picks = picker.picks(columns)
        roles = {pick.type: pick for pick in picks if isinstance(pick.type, Role)}
        values = [(pick, pick.type) for pick in picks if isinstance(pick.type, ValueType)]
        problems = [
            *picker.problems,
            *self._role_problems(mapping.kind, picks, complete=self._complete(columns)),
            *self._property_problems(values, picker.stored),
        ]
        if problems:
            raise ConfigError(*problems)
        binding = Binding(
            _label(mapping.kind, mapping.label, values),
            properties=tuple(self._property(pick, of) for pick, of in values),
            warnings=tuple(picker.warnings),
        )
        return self._vertex(binding, roles) if mapping.kind is Kind.VERTEX else self._edge(binding, roles)

    @property
    def _rows_decide(self) -> bool:
        """Whether each row has its own fields, so that a key may be there in some rows only."""
        return self.matching is Matching.KEYS and not self.listed

    def _complete(self, columns: Columns | None) -> bool:
        """Whether all the fields are known."""
        if self.matching in (Matching.POSITION, Matching.KEYS):
            return bool(self.listed)
        return columns is not None

    def _vertex(self, binding: Binding, roles: dict[Role, Pick]) -> Binding:
        key, alias = roles.get(Role.ID), roles.get(Role.UUID)
        second = _key(alias).parts[0] if alias else None
        return replace(binding, key=self._own_key(key), alias=second, alias_optional=self._rows_decide)

    def _edge(self, binding: Binding, roles: dict[Role, Pick]) -> Binding:
        picks = [roles.get(by_id) or roles.get(by_uuid) or Pick(by_id, by_id, by_id) for by_id, by_uuid in _ENDS]
        source, target = (Endpoint(None, _key(pick), by_alias=pick.type in _UUID_ROLES) for pick in picks)
        return replace(binding, key=self._own_key(roles.get(Role.UUID)), source=source, target=target)

    def _own_key(self, pick: Pick | None) -> Key | None:
        return replace(_key(pick), optional=self._rows_decide) if pick else None

    def _property(self, pick: Pick, of: ValueType) -> Field:
        # A database tells an empty string from a null. Files and messages do not.
        keeps_empty = self.matching in (Matching.RESULT, Matching.PROPERTIES) and of.type == TEXT
        return Field(pick.name, Column(pick.column), of.type, () if keeps_empty else ("",), max_bytes=of.max_bytes)

    def _role_problems(self, kind: Kind, picks: list[Pick], *, complete: bool) -> Iterator[Problem]:
        roles = Counter(pick.type for pick in picks if isinstance(pick.type, Role))
        for role, count in roles.items():
            names = " and ".join(repr(pick.column) for pick in picks if pick.type is role)
            if role not in _ROLES[kind]:
                fix = "Give it the type _ignore, or another type and a new_name."
                yield Problem(self.place, f"{names} has the type {role}, which no {_word(kind)} has", fix)
            elif count > 1:
                yield Problem(self.place, f"{names} share the type {role}", "Only one field can have it.")
        if kind is Kind.EDGE and complete:
            for by_id, by_uuid in _ENDS:
                if by_id not in roles and by_uuid not in roles:
                    yield Problem(self.place, f"no field has the type {by_id} or {by_uuid}", "An edge needs both ends.")

    def _property_problems(self, values: list[tuple[Pick, ValueType]], stored: dict[str, Type]) -> Iterator[Problem]:
        counts = Counter(pick.name for pick, _ in values)
        for pick, of in values:
            if pick.name in KEY_ROLES or pick.name.startswith("~") or not pick.name:
                fix = "Give the field a new_name, or a system type."
                yield Problem(self.place, f"{pick.column!r} cannot be a property named {pick.name!r}", fix)
            elif counts[pick.name] > 1:
                yield Problem(self.place, f"two fields are named {pick.name!r}", "Give one of them a new_name.")
            elif stored.get(pick.name, of.type) != of.type:
                message = f"{pick.name!r} is {of.type} here, but {stored[pick.name]} elsewhere in this schema"
                yield Problem(self.place, message, "Give it that type, or a new_name.")


def _word(kind: Kind) -> str:
    return "node" if kind is Kind.VERTEX else "edge"


def _label(kind: Kind, name: str, values: list[tuple[Pick, ValueType]]) -> Label:
    # Every entry gives its label the same kind of id, whether its own rows have `_id`, `_uuid` or neither.
    long_text = {pick.name: True for pick, of in values if of.long}
    return Label(
        kind,
        name,
        tuple(Property(pick.name, of.type) for pick, of in values),
        id_type=TEXT if kind is Kind.VERTEX else _UUID,
        graph_wide=True,
        options={"long_text": long_text} if long_text else {},
    )


def _key(pick: Pick) -> Key:
    name, column = str(pick.type), Column(pick.column)
    if pick.type in _UUID_ROLES:
        return Key((Field(name, column, _UUID, nulls=("",)),))
    return Key((Field(name, column, TEXT, nulls=("",), prefix=pick.prefix, max_bytes=_ID_BYTES),))
