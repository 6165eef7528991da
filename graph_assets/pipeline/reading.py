"""Finds a pipeline's files, and reads them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graph_assets.dialects import read_plan, read_text
from graph_assets.dialects.documents import load_yaml
from graph_assets.dialects.validation import validate
from graph_assets.environment import expand
from graph_assets.errors import ConfigError, Problem
from graph_assets.pipeline.applying import apply_settings, located
from graph_assets.pipeline.fit import INPUT_KEYS
from graph_assets.pipeline.lines import LineNumbers
from graph_assets.pipeline.pipeline import Pipeline
from graph_assets.pipeline.settings import PipelineSettings, registered_inputs
from graph_assets.plan.plan import Address, Plan

SETTINGS_FILES = ("pipeline.yaml", "pipeline.yml")

# What tells a mapping file from data of the same suffix. Its first lines are enough, and data files may be huge.
_MAPPING_SIGN = re.compile(
    rb'"(structs|vertices|edges)"\s*:\s*\[|"job"\s*:\s*\{|^(nodeConfig|edgeConfig|nodes|edges)\s*:', re.MULTILINE
)
_SETTINGS_SIGN = re.compile(r"^structs\s*:", re.MULTILINE)  # In YAML, only pipeline.yaml has this key.
_SIGN_BYTES = 1 << 16
# These may hold secrets, so their variables are read when connecting.
_CONNECTION_KEYS = (
    "target",
    "url",
    "connection",
    "settings",
    "brokers",
    "graph",
    "catalog",
    "username",
    "password",
    "registry",
    *registered_inputs(),
)


def read_pipeline(
    path: str | Path,
    schema: str | Path | None = None,
    parameters: Mapping[str, str] | None = None,
    **settings: Any,
) -> Pipeline:
    """Read a pipeline, without connecting to anything. Raises ConfigError with all the problems found.

    Args:
        path: A mapping file, a pipeline.yaml, or the folder of either. A mapping file takes the pipeline.yaml beside
            it, unless that names another mapping.
        schema: A schema.groovy, in place of the one that pipeline.yaml names.
        parameters: Values for a DataX job's placeholders, over those of pipeline.yaml.
        settings: Any other keys of pipeline.yaml. They are merged over the file's.

    Example:
        read_pipeline("mappings/harbours", structs={"routes": {"endpoints": "wait"}})
    """
    path = _normal(Path(path))
    folder = path if path.is_dir() else path.parent
    file = path if _holds_settings(path) else _settings_file(folder)
    mapping = None if path in (folder, file) else path
    text = read_text(file) if file else ""
    written = load_yaml(text, str(file), typed=False) or {}
    if mapping and file and not _is_about(mapping, written):
        file, written = None, {}
    data = _merged(_without_replaced_inputs(written, settings), settings) if isinstance(written, dict) else written
    lines = LineNumbers(str(file), text) if file else LineNumbers("settings")
    return _pipeline(data, folder, file, mapping, lines, schema, parameters)


def _pipeline(
    data: Any,
    folder: Path,
    file: Path | None,
    mapping: Path | None,
    lines: LineNumbers,
    schema: str | Path | None,
    parameters: Mapping[str, str] | None,
) -> Pipeline:
    with lines.numbering():
        checked = (
            validate(PipelineSettings, _expanded(data), lines.file) if data else PipelineSettings.model_construct()
        )
        if mapping:
            checked = checked.model_copy(update={"mapping": mapping.name})
        if checked.native:
            from graph_assets.pipeline.native import native_plan

            checked = checked.model_copy(update={"schema_file": schema or checked.schema_file})
            plan = native_plan(checked, file or folder / SETTINGS_FILES[0], lines)
        else:
            if not (schema or checked.schema_file) and (file or not mapping):
                schema = default_schema(folder)
            folder_of_mapping, plan = _plan_in_file(checked, folder, Path(schema) if schema else None, parameters)
        plan = replace(plan, name=checked.name or plan.name, named=bool(checked.name), place=plan.place or file)
        plan, structs = apply_settings(plan, checked, folder, lines.file)
    target = Address(located(checked.target.url, folder), checked.target.options) if checked.target else None
    title = checked.name or (folder if checked.native else folder_of_mapping).name
    return Pipeline(plan, target, structs, short_name=title, needs=checked.needs)


def pipeline_of(settings: dict[str, Any], folder: Path) -> Pipeline:
    """The native pipeline that these settings would be in `folder`, whatever files are there."""
    return _pipeline(settings, folder, None, None, LineNumbers("settings"), None, None)


def _plan_in_file(
    settings: PipelineSettings, folder: Path, schema: Path | None, parameters: Mapping[str, str] | None
) -> tuple[Path, Plan]:
    """The folder and the Plan of the mapping file that `settings` are about. Their paths are relative to `folder`."""
    mapping = _normal(folder / settings.mapping) if settings.mapping else _only_mapping(folder)
    schema = schema or (folder / settings.schema_file if settings.schema_file else None)
    plan = read_plan(mapping, schema, {**settings.parameters, **(parameters or {})})
    structs = tuple(replace(each, input=each.input.based_in(mapping.parent)) for each in plan.structs)
    return mapping.parent, replace(plan, place=mapping, structs=structs)


def mappings_folder(project: Path) -> Path:
    return project / "mappings" if (project / "mappings").is_dir() else project


def pipeline_folders(parent: Path) -> list[Path]:
    """The pipeline folders directly under `parent`, valid or not, or `parent` itself if it is one."""
    if not parent.is_dir():
        raise ConfigError(Problem(str(parent), "is no folder", "`graph-assets init` makes a project to start from."))
    if _settings_file(parent) or any(map(_looks_like_mapping, configuration_files(parent))):
        return [parent]
    folders = (each for each in sorted(parent.iterdir()) if each.is_dir() and not each.name.startswith((".", "_")))
    return [each for each in folders if any(configuration_files(each))]


def default_schema(folder: Path) -> Path | None:
    scripts = sorted(folder.glob("*.groovy"))
    if len(scripts) > 1:
        names = ", ".join(each.name for each in scripts)
        raise ConfigError(Problem(str(folder), f"has several schema files: {names}", "Set `schema` in pipeline.yaml."))
    return next(iter(scripts), None)


def _normal(path: Path) -> Path:
    """The canonical path, since its folder names the pipeline. A symlink to a file keeps its own name."""
    path = path.expanduser()
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _settings_file(folder: Path) -> Path | None:
    return next((folder / name for name in SETTINGS_FILES if (folder / name).is_file()), None)


def _holds_settings(path: Path) -> bool:
    if path.name in SETTINGS_FILES:
        return True
    return path.suffix.lower() in (".yaml", ".yml") and path.is_file() and bool(_SETTINGS_SIGN.search(read_text(path)))


def _is_about(mapping: Path, written: Any) -> bool:
    """Whether the contents of a pipeline.yaml are the settings of this mapping file."""
    structs = written.get("structs") if isinstance(written, dict) else None
    blocks = structs.values() if isinstance(structs, dict) and "mapping" not in written else ()
    if any(isinstance(each, dict) and each.keys() & {"vertices", "edges"} for each in blocks):
        return False  # It is a native pipeline.
    named = written.get("mapping") if isinstance(written, dict) else None
    return not isinstance(named, str) or _normal(mapping.parent / expand(named)) == mapping


def configuration_files(folder: Path) -> list[Path]:
    files = (each for each in sorted(folder.iterdir()) if each.suffix.lower() in (".json", ".yaml", ".yml"))
    return [each for each in files if each.is_file() and not each.name.startswith(".")]


def _only_mapping(folder: Path) -> Path:
    files = [each for each in configuration_files(folder) if each.name not in (*SETTINGS_FILES, "defs.yaml")]
    mappings = [each for each in files if _looks_like_mapping(each)] if len(files) > 1 else files
    if len(mappings) != 1:
        found = f"several mapping files: {', '.join(each.name for each in mappings)}" if mappings else "no mapping file"
        fix = "Set `mapping` in pipeline.yaml" + ("." if mappings else ", or give its structs `vertices` or `edges`.")
        raise ConfigError(Problem(str(folder), f"has {found}", fix))
    return mappings[0]


def _looks_like_mapping(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_MAPPING_SIGN.search(file.read(_SIGN_BYTES)))


def _without_replaced_inputs(written: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A `frame` that is given in Python takes the place of the input that the file describes."""
    structs, given = written.get("structs"), settings.get("structs")
    if not isinstance(structs, dict) or not isinstance(given, Mapping):
        return written
    replaced = {
        id: {key: value for key, value in own.items() if key not in (*INPUT_KEYS, *registered_inputs())}
        for id, own in structs.items()
        if isinstance(own, dict) and isinstance(given.get(id), Mapping) and given[id].get("frame")
    }
    return written | {"structs": structs | replaced}


def _merged(under: dict[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(under.get(key), dict)
        merged[key] = _merged(under[key], value) if both else str(value) if isinstance(value, Path) else value
    return merged


def _expanded(data: Any, *, keys_are_names: bool = False) -> Any:
    """`data` with its variables read, except in connection settings. `$${` stands for `${`."""
    if isinstance(data, dict):
        kept = () if keys_are_names else _CONNECTION_KEYS
        return {
            key: value
            if key in kept or (key == "path" and "://" in str(value))
            else _expanded(value, keys_are_names=key in ("structs", "parameters", "properties"))
            for key, value in ((str(key), value) for key, value in data.items())
        }
    if isinstance(data, list):
        return [_expanded(each) for each in data]
    return "${".join(map(expand, data.split("$${"))) if isinstance(data, str) else data
