"""HugeGraph-Loader's struct.json and schema.groovy."""

import collections.abc as abc
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from graph_assets.dialects import pipeline_name, read_text
from graph_assets.dialects.hugegraph.binder import HugeGraphBinder
from graph_assets.dialects.hugegraph.copies import Scripts, copy_structs
from graph_assets.dialects.hugegraph.document import Document, StructBlock
from graph_assets.dialects.hugegraph.inputs import input_of, value_format_of
from graph_assets.dialects.hugegraph.script import GroovyScript, SpareScript, read_script
from graph_assets.dialects.hugegraph.struct import EdgeBlock, GraphBlock
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.inputs import Input
from graph_assets.plan.inputs.text import Format
from graph_assets.plan.mapping import Mapping, Strategy, WriteRule
from graph_assets.plan.plan import Limits, Plan, SchemaScript, Struct
from graph_assets.plan.schema import Kind

_LIMITS = Limits(read_errors=1, parse_errors=1, insert_errors=500, batch_size=500)


def read_plan(path: Path, text: str, schema: Path | None, parameters: abc.Mapping[str, str]) -> Plan:
    document, script = _read_both(path, text, schema)
    warnings = [*document.warnings, *(script.warnings if script else ())]
    structs: list[Struct] = []
    copied: list[SchemaScript] = []
    for block in (each for each in document.structs if not each.skip):
        if isinstance(block.input, GraphBlock):
            copies, copied_schema = copy_structs(block.id, block.input)
            structs += copies
            copied.append(copied_schema)
            if not block.input.url and (block.input.pd_peers or block.input.meta_endpoints):
                warnings.append(
                    f'{path}: PD is not asked. Without "url", {block.input.graph!r} is read from -h and -p.'
                )
            continue
        source = input_of(block.input, path)
        if mappings := tuple(_mappings(block, source, script)):
            structs.append(Struct(block.id, source, mappings, value_format_of(block.input)))
    return Plan(
        name=pipeline_name(path),
        structs=tuple(structs),
        state_folder=path.absolute().with_suffix("" if path.suffix else ".state"),
        schema=Scripts((*([script] if script else []), *copied)) if copied else script or _spare_script(path, structs),
        limits=_LIMITS,
        warnings=tuple(warnings),
        skipped=tuple(each.id for each in document.structs if each.skip),
    )


def _spare_script(path: Path, structs: list[Struct]) -> SpareScript | None:
    """The folder's only .groovy file."""
    scripts = list(path.absolute().parent.glob("*.groovy"))
    labels = tuple((each.kind, each.label) for struct in structs for each in struct.mappings if each.label)
    return SpareScript(scripts[0], labels) if len(scripts) == 1 else None


def _read_both(path: Path, text: str, schema: Path | None) -> tuple[Document, GroovyScript | None]:
    """Raises ConfigError with the mistakes of both files."""
    script, problems = None, tuple[Problem, ...]()
    try:
        script = read_script(read_text(schema), str(schema)) if schema else None
    except ConfigError as error:
        problems = error.problems
    try:
        document = Document(text, str(path))
    except ConfigError as error:
        raise ConfigError(*error.problems, *problems) from None
    if problems:
        raise ConfigError(*problems)
    return document, script


def _mappings(struct: StructBlock, source: Input, script: GroovyScript | None) -> Iterator[Mapping]:
    keys_vary = getattr(getattr(source, "layout", None), "format", None) is Format.JSON
    taken = set()
    for place, block in struct.mappings:
        kind = Kind.EDGE if isinstance(block, EdgeBlock) else Kind.VERTEX
        # A skipped mapping takes a name too, so that skipping it does not hand its progress to another.
        names = (block.label if number == 1 else f"{block.label}_{number}" for number in count(1))
        name = next(each for each in names if (kind, each) not in taken)
        taken.add((kind, name))
        if not block.skip:
            yield Mapping(
                name,
                kind,
                block.label,
                binder=HugeGraphBinder(block, place, source.declared_columns, keys_vary),
                endpoint_labels=script.endpoint_labels(block.label) if script and kind is Kind.EDGE else None,
                write=WriteRule(strategies={key: Strategy(each) for key, each in block.update_strategies.items()}),
            )
