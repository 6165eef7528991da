"""The Plan of a pipeline whose structs carry their own `vertices` and `edges`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from graph_assets.dialects import native, pipeline_name
from graph_assets.dialects.native.binder import InputColumns, NativeBinder, Rows
from graph_assets.dialects.native.blocks import parse_type
from graph_assets.dialects.validation import Steps
from graph_assets.errors import ConfigError, Problem
from graph_assets.pipeline.inputs import native_input
from graph_assets.pipeline.lines import LineNumbers
from graph_assets.pipeline.settings import PipelineSettings, StructSettings
from graph_assets.plan.changes import Changes
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.text import Format, words
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import InputKind, Limits, Plan, Struct

_ROWS = {Format.DELIMITED: Rows.NAMED, Format.XLSX: Rows.NAMED, Format.JSON: Rows.FREE}


@dataclass(frozen=True)
class _Places:
    """Where the keys of one struct stand: under it, or else under `defaults`."""

    lines: LineNumbers
    id: str
    inherited: frozenset[str]

    def __call__(self, steps: Steps) -> str:
        return self.lines.place(("defaults", *steps) if steps[0] in self.inherited else ("structs", self.id, *steps))


def native_plan(settings: PipelineSettings, file: Path, lines: LineNumbers) -> Plan:
    """`file` need not exist: it gives the folder and the default name. Raises ConfigError."""
    blocks = [block for own in settings.structs.values() for block in (*own.vertices, *own.edges)]
    labels = [block.fixed_label for own in settings.structs.values() for block in own.vertices]
    fixed = None if None in labels else tuple(filter(None, labels))
    structs, problems = [], [*_stray_keys(settings, lines), *_rival_keys(settings, lines)]
    for id, own in settings.structs.items():
        try:
            structs.append(_struct(id, own, settings.defaults, file.parent, fixed, lines))
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(*problems)
    name = settings.name or pipeline_name(file)
    indexes = native.Indexes.of(name, blocks)
    return Plan(
        name, tuple(structs), file.parent, indexes, Limits(whole_split=True), incremental=True, defines_labels=True
    )


def _stray_keys(settings: PipelineSettings, lines: LineNumbers) -> Iterator[Problem]:
    """Top-level keys that make no sense in a native pipeline."""
    for key, given in (("mapping", settings.mapping), ("schema", settings.schema_file)):
        if given:
            message = "a pipeline with its own `vertices` and `edges` reads no other mapping or schema"
            yield Problem(lines.place((key,)), message, "Give each of the two a folder of its own.")
    for key in sorted({"vertices", "edges"} & (settings.defaults.model_fields_set if settings.defaults else set())):
        yield Problem(lines.place(("defaults", key)), "belongs to one struct", "Move it under `structs`.")


def _rival_keys(settings: PipelineSettings, lines: LineNumbers) -> Iterator[Problem]:
    """Mappings of one label must have the same primary key."""
    known: dict[tuple[str, str], str] = {}
    for id, own in settings.structs.items():
        for section in ("vertices", "edges"):
            for number, block in enumerate(getattr(own, section)):
                label = block.fixed_label
                if label and known.setdefault((section, label), block.identity) != block.identity:
                    message = f"an earlier mapping of {label} has {known[section, label]}"
                    fix = "Give them the same `key`. `properties` can fill it from a column of another name."
                    yield Problem(lines.place(("structs", id, section, number, "key")), message, fix)


def _struct(
    id: str,
    own: StructSettings,
    defaults: StructSettings | None,
    folder: Path,
    labels: tuple[str, ...] | None,
    lines: LineNumbers,
) -> Struct:
    given: dict[str, Any] = (defaults.given if defaults else {}) | own.given
    given["columns"] = (defaults.columns if defaults else {}) | own.columns
    settings = StructSettings.model_construct(**given)
    place = _Places(lines, id, frozenset(given) - own.model_fields_set)
    problems = []
    if not own.vertices and not own.edges:
        problems.append(Problem(lines.place(("structs", id)), "has neither `vertices` nor `edges`", "Add one of them."))
    for key in ("vertices", "edges"):
        twice = [name for name, count in Counter(each.name for each in getattr(own, key)).items() if name and count > 1]
        problems += [Problem(place((key,)), f"two mappings have the name {name!r}") for name in twice]
    try:
        input = native_input(own, settings, folder)
    except ValueError as error:
        raise ConfigError(*problems, Problem(lines.place(("structs", id)), *error.args)) from None
    if problems:
        raise ConfigError(*problems)
    rows = _ROWS.get(input.text_layout.format, Rows.TYPED) if input.text_layout else Rows.TYPED
    blocks = (*own.vertices, *own.edges)
    said = words(" ".join(_texts([settings.where, given.get("rows"), *blocks])))
    input = input.narrowed_to(said, all_columns=any(each.takes_all for each in blocks))
    columns, changes = {**input.added_columns, **settings.columns}, None
    if settings.changes and rows is Rows.FREE:
        types = {name: parse_type(each) for name, each in settings.columns.items()}
        changes = Changes(
            settings.changes, settings.row_key, settings.table, types, settings.time_unit, settings.decimals
        )
        rows = Rows.GROWING
    table = InputColumns(
        rows, columns, settings.nulls, settings.list_separator, settings.where, tuple(own.columns), place
    )
    mappings = tuple(
        Mapping(
            name,
            native.kind_of(block),
            block.fixed_label,
            NativeBinder(block, table, (key, number), labels),
            endpoint_labels=native.endpoint_labels(block),
            write=native.write_rule(block),
            place=place((key, number)),
            properties=None if block.takes_all else tuple(block.named),
        )
        for key, blocks in (("vertices", own.vertices), ("edges", own.edges))
        for number, (name, block) in enumerate(zip(native.mapping_names(blocks), blocks, strict=True))
    )
    return Struct(
        id,
        input,
        mappings,
        native.VALUE_FORMAT,
        bind_ahead=True,
        kinds=(InputKind.SNAPSHOT,) if changes else _kinds(input),
        changes=changes,
    )


def _texts(value: Any) -> Iterator[str]:
    """Every text in a setting, however deep."""
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).items())
    if isinstance(value, list | tuple):
        yield from (text for each in value for text in _texts(each))
    else:
        yield str(value)


def _kinds(input: Input) -> tuple[InputKind, ...]:
    if input.is_stream:
        return (InputKind.LOG,)
    return (InputKind.SNAPSHOT, InputKind.INBOX) if input.is_folder else (InputKind.SNAPSHOT,)
