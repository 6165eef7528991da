"""A pipeline's assets as specs. This is a pure function of the Plan, and opens nothing."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import dagster as dg

from graph_assets.errors import ConfigError
from graph_assets.orchestration.naming import code, digest, identifier, identifiers
from graph_assets.orchestration.partitions import partition_mapping, partitions_of
from graph_assets.orchestration.translator import GraphTranslator, MappingData
from graph_assets.pipeline import Pipeline
from graph_assets.pipeline.applying import declared_schema
from graph_assets.plan.binding import Binding
from graph_assets.plan.inputs import Input
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Plan, Step, Struct, Unit
from graph_assets.plan.schema import Kind, Schema
from graph_assets.tables.elements import SOURCE, TARGET

_KIND_LENGTH = 40
_ELEMENTS = {Kind.VERTEX: "Vertices", Kind.EDGE: "Edges", Kind.RECORD: "Records"}


@dataclass(frozen=True)
class StepSpecs:
    """The assets that one step materializes: one for each of its mappings."""

    name: str
    step: Step
    specs: tuple[dg.AssetSpec, ...]
    origin: dg.AssetKey | None  # The asset that the input's columns belong to.

    @property
    def partitions(self) -> dg.PartitionsDefinition | None:
        return self.specs[0].partitions_def

    @property
    def keys(self) -> list[dg.AssetKey]:
        return [spec.key for spec in self.specs]

    @property
    def pairs(self) -> list[tuple[Mapping, dg.AssetSpec]]:
        return list(zip(self.step.mappings, self.specs, strict=True))


def build_specs(pipeline: Pipeline, translator: GraphTranslator) -> tuple[list[dg.AssetSpec], list[StepSpecs]]:
    """The specs of the inputs, and those of each step in the order of loading."""
    plan, prefix = pipeline.plan, identifier(pipeline.title)
    inputs = _input_specs(plan, prefix)
    structs = identifiers(struct.id for struct in plan.structs)
    labels = identifiers(mapping.name for struct in plan.structs for mapping in struct.mappings)
    schema = declared_schema(plan)
    steps: list[StepSpecs] = []
    for step in plan.steps:
        struct, specs = step.struct, []
        for mapping in step.mappings:
            key = dg.AssetKey([prefix, step.kind.value, labels[mapping.name], structs[struct.id]])
            spec = _default_spec(key, struct, mapping, inputs[struct.id], schema)
            spec = spec.replace_attributes(partitions_def=partitions_of(pipeline, struct))
            spec = translator.get_asset_spec(MappingData(pipeline.title, struct, mapping, spec))
            if struct.input.upstream_asset and _origin(inputs[struct.id].key, spec) != inputs[struct.id].key:
                spec = spec.merge_attributes(deps=[inputs[struct.id].key])  # The step cannot run without it.
            specs.append(spec)
        origin = _origin(inputs[struct.id].key, specs[0])
        ordered = (
            _with_upstream_steps(steps, plan, each, spec) for each, spec in zip(step.mappings, specs, strict=True)
        )
        steps.append(StepSpecs(f"{prefix}_{step.kind}_{structs[struct.id]}", step, tuple(ordered), origin))
    used = {dep.asset_key for step in steps for spec in step.specs for dep in spec.deps}
    external = (inputs[struct.id] for struct in plan.structs if not struct.input.upstream_asset)
    return list({spec.key: spec for spec in external if spec.key in used}.values()), steps


def table_metadata(
    types: dict[str, str], lineage: dict[str, list[str]], origin: dg.AssetKey | None
) -> dict[str, dg.TableSchema | dg.TableColumnLineage]:
    """Only Dagster+ draws column lineage, so each column's description says it too."""
    metadata: dict[str, dg.TableSchema | dg.TableColumnLineage] = {}
    # A dialect's column name may be a StrEnum, which Dagster cannot store.
    lineage = {str(name): list(map(str, columns)) for name, columns in lineage.items()}
    sources = {name: f"From {', '.join(map(code, columns))}" for name, columns in lineage.items() if columns}
    if types := {**{name: "endpoint" for name in (SOURCE, TARGET) if name in lineage}, **types}:
        columns = [dg.TableColumn(str(name), of, sources.get(name)) for name, of in types.items()]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    if lineage and origin:
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(
            {name: [dg.TableColumnDep(origin, each) for each in columns] for name, columns in lineage.items()}
        )
    return metadata


def _input_specs(plan: Plan, prefix: str) -> dict[str, dg.AssetSpec]:
    """By struct. Structs that read the same input share a spec."""
    names: dict[tuple[str, str], str] = {}
    for struct in plan.structs:
        short = struct.input.short_name or struct.id
        names.setdefault(
            (struct.input.kind, struct.input.name), f"{short} {struct.id}" if short in names.values() else short
        )
    keys = identifiers(names.values())
    return {
        struct.id: _input_spec(struct.input, [prefix, "input", keys[names[struct.input.kind, struct.input.name]]])
        for struct in plan.structs
    }


def _input_spec(input: Input, key: list[str]) -> dg.AssetSpec:
    if input.upstream_asset:
        return dg.AssetSpec(list(input.upstream_asset))
    columns = table_metadata(dict.fromkeys(input.declared_columns or (), "text"), {}, None)
    description = f"The {input.kind} input {code(input.name)}."
    return dg.AssetSpec(key, description=description, group_name=key[0], kinds={input.kind}, metadata=columns)


def _default_spec(
    key: dg.AssetKey, struct: Struct, mapping: Mapping, input: dg.AssetSpec, schema: Schema
) -> dg.AssetSpec:
    label = schema.label(mapping.kind, mapping.label or "")
    binding = _offline_binding(struct, mapping, schema)
    known = label or (binding.label if binding and not binding.label_from else None)
    types = {each.name: str(each.type) for each in known.properties} if known else {}
    named = f" of the label {code(mapping.label)}" if mapping.label else ""
    return dg.AssetSpec(
        key,
        deps=[input.key],
        description=f"{_ELEMENTS[mapping.kind]}{named}, loaded by the struct {code(struct.id)}.",
        group_name=key.path[0],
        kinds={mapping.kind.value, key.path[2][:_KIND_LENGTH]},  # The lineage graph shows a key's last part only.
        code_version=digest(repr((replace(struct, mappings=(mapping,)), label)), 12),
        metadata=table_metadata(types, binding.lineage if binding else {}, input.key),
        skippable=True,
    )


def _offline_binding(struct: Struct, mapping: Mapping, schema: Schema) -> Binding | None:
    """What can be told before the input is opened. Each materialization records the rest."""
    declared = struct.input.declared_columns
    if mapping.binder and not struct.record:
        with suppress(ConfigError):  # The load itself reports it, if the graph's own schema does not settle it.
            return mapping.binder.bind(mapping, dict.fromkeys(declared) if declared else None, schema)
    return None


def _origin(input: dg.AssetKey, spec: dg.AssetSpec) -> dg.AssetKey | None:
    """The input, or the one asset that a translator put in its place."""
    keys = [dep.asset_key for dep in spec.deps]
    return input if input in keys else keys[0] if len(keys) == 1 else None


def _with_upstream_steps(earlier: list[StepSpecs], plan: Plan, mapping: Mapping, spec: dg.AssetSpec) -> dg.AssetSpec:
    """`spec`, downstream of all that must be loaded first under any executor."""
    pairs = [pair for step in earlier for pair in step.pairs]
    if plan.transaction.unit is Unit.CHUNK:
        same_label = [pair for pair in pairs if pair[0].kind is mapping.kind and _may_be(pair[0], [mapping.label])]
        endpoints = [
            pair for pair in pairs if pair[0].kind is Kind.VERTEX and _may_be(pair[0], mapping.endpoint_labels)
        ]
        if mapping.label:  # The last writer of this label is itself after the others.
            same_label = same_label[-1:]
        pairs = same_label + (endpoints if mapping.kind is Kind.EDGE else [])
    known = {dep.asset_key for dep in spec.deps}
    deps = [
        dg.AssetDep(other.key, partition_mapping=partition_mapping(other.partitions_def, spec.partitions_def))
        for _, other in pairs
        if other.key not in known
    ]
    return spec.merge_attributes(deps=deps)


def _may_be(mapping: Mapping, labels: Iterable[str | None] | None) -> bool:
    return labels is None or mapping.label is None or any(label in (None, mapping.label) for label in labels)
