"""A Plan as the settings of a native pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from graph_assets.convert.inputs import NativeInput, NoNativeForm, native_input
from graph_assets.convert.mappings import caveats, fields_of, native_mapping, obstacles
from graph_assets.convert.values import TIMES, Values
from graph_assets.dialects.native import ISO_PATTERN
from graph_assets.errors import ConfigError, Problem
from graph_assets.pipeline import Pipeline
from graph_assets.pipeline.settings import SECONDS, TIMESTAMP, LimitSettings
from graph_assets.pipeline.writing import literal, one_or_all, relative, type_name
from graph_assets.plan.binding import Binding, Endpoint
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import InputKind, Struct, Unit
from graph_assets.plan.schema import TEXT, Kind, Scalar, Schema
from graph_assets.plan.value_format import EpochUnit
from graph_assets.transform.elements import fit_endpoint
from graph_assets.transform.labels import Misfit, adopt_types, merge
from graph_assets.transform.record import record_columns

# The keys of the old pipeline.yaml that say how a struct is run. Those that say how it is read are in its Input.
_CARRIED = {"max_removed", "partitions", "schedule", "sensor", "shards", "rules", "endpoints", "rows", "settings"}
_CARRIED |= {"row_key", "cursor_column", "time_column", "split_column", "split_width", "decimal_mark"}


@dataclass
class Draft:
    settings: dict[str, Any] = field(default_factory=dict)
    ways: dict[str, list[str]] = field(default_factory=dict)  # Each caveat, with the labels that it is about.
    advice: list[str] = field(default_factory=list)

    @property
    def caveats(self) -> list[str]:
        return [f"{', '.join(dict.fromkeys(labels))}: {way}" for way, labels in self.ways.items()]

    @property
    def notes(self) -> list[str]:
        return [*self.caveats, *self.advice]


def draft_of(pipeline: Pipeline, folder: Path, *, exact: bool) -> Draft:
    """Raises ConfigError with all that has no native form. See `Values` for `exact`."""
    return _Drafter(pipeline, folder, exact).draft()


class _Drafter:
    def __init__(self, pipeline: Pipeline, folder: Path, exact: bool) -> None:
        self._pipeline, self._plan, self._folder, self._exact = pipeline, pipeline.plan, folder, exact
        self._schema = self._plan.schema.apply(Schema()) if self._plan.schema else Schema()
        self._inputs: dict[str, NativeInput] = {}
        self._bindings: dict[str, list[tuple[Mapping, Binding]]] = {}
        self._problems: list[Problem] = []
        self._draft = Draft()

    def draft(self) -> Draft:
        plan, structs = self._plan, {}
        if plan.transaction.unit is not Unit.CHUNK:
            self._refuse("", "one transaction over a whole file or job")
        for struct in plan.structs:
            with self._refusing(f"struct {struct.id}"):
                self._inputs[struct.id] = native_input(struct.input, self._folder)
        for step in (each for each in plan.steps if each.struct.id in self._inputs):
            for mapping in step.mappings:
                with self._refusing(step.name_of(mapping)):
                    self._bind(step.struct, mapping, step.name_of(mapping))
        for struct in (each for each in plan.structs if each.id in self._bindings):
            with self._refusing(f"struct {struct.id}"):
                structs[struct.id] = self._struct(struct)
        if self._problems or not structs:
            raise ConfigError(*self._problems or [Problem("", "the mapping loads nothing")])
        limits = {key: value for key in LimitSettings.model_fields if (value := getattr(plan.limits, key)) is not None}
        settings = {"target": self._target(), "limits": limits, "structs": structs}
        self._draft.settings = {key: value for key, value in settings.items() if value}
        return self._draft

    def _refuse(self, place: str, what: str) -> None:
        self._problems.append(Problem(place, f"{what} has no native form"))

    @contextmanager
    def _refusing(self, place: str) -> Iterator[None]:
        try:
            yield
        except NoNativeForm as error:
            self._refuse(place, str(error))
        except Misfit as error:
            self._problems.append(Problem(place, str(error)))
        except ConfigError as error:
            self._problems += error.problems

    def _target(self) -> Any:
        if not (address := self._pipeline.target or self._plan.address):
            return None
        url = address.url if "://" in address.url or "${" in address.url else relative(address.url, self._folder)
        return {"url": url, "options": dict(address.options)} if address.options else url

    def _bind(self, struct: Struct, mapping: Mapping, place: str) -> None:
        if mapping.binder is None:
            raise NoNativeForm("writing records to a file or through statements of your own")
        input, stored = self._inputs[struct.id], self._schema.label(mapping.kind, mapping.label or "")
        columns = record_columns(struct) if struct.record else input.columns
        binding = mapping.binder.bind(mapping, columns, self._schema)
        if input.is_json and stored and not stored.graph_wide:  # Later rows may have any of the label's properties.
            lineage = binding.lineage
            names = [*(columns or ()), *(name for each in lineage.values() for name in each)]
            names += [name for name in stored.types if name not in lineage]
            binding = mapping.binder.bind(mapping, dict.fromkeys(names), self._schema)
        binding, rule = adopt_types(binding, stored), mapping.endpoints
        if not binding.label_from:
            self._schema = self._schema.with_label(merge(stored, binding.label))
        if found := list(obstacles(mapping, binding, self._schema)):
            for what in found:
                self._refuse(place, what)
            return
        source, target = self._fitted(binding.source, rule.source_by), self._fitted(binding.target, rule.target_by)
        self._bindings.setdefault(struct.id, []).append((mapping, replace(binding, source=source, target=target)))
        for way in caveats(mapping, binding):
            self._draft.ways.setdefault(way, []).append(mapping.name)

    def _fitted(self, end: Endpoint | None, by: str | None) -> Endpoint | None:
        if end is None or not isinstance(end.label, str):
            return end
        return replace(end, key=fit_endpoint(end, self._schema.label(Kind.VERTEX, end.label), by))

    def _struct(self, struct: Struct) -> dict[str, Any]:
        input, bindings = self._inputs[struct.id], self._bindings[struct.id]
        values = Values(
            struct, input, [each for _, binding in bindings for each in fields_of(binding)], exact=self._exact
        )
        blocks: dict[str, list[dict[str, Any]]] = {}
        for mapping, binding in bindings:
            block = native_mapping(mapping, binding, self._schema, values, exact=self._exact)
            blocks.setdefault("vertices" if mapping.kind is Kind.VERTEX else "edges", []).append(block)
        own = {input.names.get(name, name): input.own_type(name) for name in input.columns or ()}
        columns = {name: type_name(of) for name, of in values.declared.items() if of != (own.get(name) or TEXT)}
        settings = {"kind": self._kind(struct).value, **self._value_format(struct, input, values)}
        settings |= {"columns": columns} if columns else {}
        given = self._pipeline.settings(struct).model_dump(
            mode="json", by_alias=True, include=_CARRIED, exclude_unset=True
        )
        carried = {key: value if key == "settings" else literal(value) for key, value in given.items() if value != []}
        return input.settings | literal(settings | blocks) | carried

    def _kind(self, struct: Struct) -> InputKind:
        if len(struct.kinds) == 1:
            return struct.kinds[0]
        is_inbox = struct.input.is_folder or InputKind.SNAPSHOT not in struct.kinds
        advice = "check each `kind`: it says what happens to the graph when loaded rows change or go"
        self._draft.advice += [advice] * (advice not in self._draft.advice)
        return InputKind.LOG if struct.input.is_stream else InputKind.INBOX if is_inbox else InputKind.SNAPSHOT

    def _value_format(self, struct: Struct, input: NativeInput, values: Values) -> dict[str, Any]:
        settings: dict[str, Any] = {"nulls": values.nulls} if values.nulls != [""] else {}
        types, lists = values.declared.values(), struct.value_format.lists
        if any(each.many for each in types):
            if (lists.start, lists.end) not in (("", ""), ("[", "]")):
                raise NoNativeForm(f"a list between {lists.start!r} and {lists.end!r}")
            settings["list_separator"] = lists.delimiter
        scalars = {each.scalar for each in types}
        return settings | (self._times(struct, input, Scalar.INSTANT in scalars) if scalars & {*TIMES} else {})

    def _times(self, struct: Struct, input: NativeInput, has_instants: bool) -> dict[str, Any]:
        own = [each.spelling or struct.value_format for each in struct.record if each.type.scalar in TIMES]
        first, *others = (each.times for each in own or [struct.value_format])
        formats = list(dict.fromkeys(pattern for each in (first, *others) for pattern in each.patterns))
        if first.century_start:
            formats = [each for each in formats if not each.startswith("yyM")]
            self._draft.ways.setdefault("a year must have four digits", []).append(struct.id)
        has_numbers = input.is_json or any((input.columns or {}).values())
        if has_instants and (first.epoch_text or (self._exact and has_numbers)):
            by_size = first.epoch_unit is EpochUnit.BY_SIZE
            formats.append(
                SECONDS if first.epoch_unit is EpochUnit.SECONDS or (by_size and not self._exact) else TIMESTAMP
            )
            if by_size:
                unit = "seconds" if SECONDS in formats else "milliseconds"
                self._draft.ways.setdefault(f"a number as a time counts {unit}, whatever its size", []).append(
                    struct.id
                )
        settings = {} if all(map(ISO_PATTERN.fullmatch, formats)) else {"date_format": one_or_all(formats)}
        return settings | ({"time_zone": first.zone} if has_instants else {})
