"""Loading and asking from a script, a notebook or a test. Neither needs Dagster."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from graph_assets.errors import ConfigError, LoadError, Problem, did_you_mean
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.report import Report
from graph_assets.loading.run import Run
from graph_assets.pipeline import Pipeline, read_pipeline
from graph_assets.pipeline.pipeline import default_address
from graph_assets.pipeline.reading import pipeline_of
from graph_assets.plan.plan import Address, InputKind
from graph_assets.queries import ask_cypher, ask_sql
from graph_assets.sources.base import Scope
from graph_assets.targets import target_at
from graph_assets.targets.base import Target
from graph_assets.targets.remote import CypherTarget

Frames = Mapping[str, pd.DataFrame]

_MODES = (Mode.INCREMENTAL, Mode.FULL, Mode.FAILURES)
_CYPHER = re.compile(r"(\s|//.*\n)*(MATCH|OPTIONAL|UNWIND|RETURN)\b", re.IGNORECASE)


def load(
    source: str | Path | Pipeline | pd.DataFrame | Mapping[str, Any],
    target: str | Path | Target | None = None,
    *,
    frames: Frames | None = None,
    mode: Literal["incremental", "full", "failures"] | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Report:
    """Load into a graph, and return what was done.

    Args:
        source: The path of a mapping, a pipeline.yaml or their folder; a Pipeline; the contents of a pipeline.yaml
            as a dictionary, in which a struct's `frame` may be a DataFrame; or one DataFrame.
        target: A server's URL or an embedded graph's folder. By default, where the command line would load.
        frames: DataFrames that take the place of these structs' inputs.
        mode: By default, that of the command line.
        dry_run: Read and check everything, and write nothing.
        settings: As for `read_pipeline`. With one DataFrame, the keys of its struct, such as `vertices` and `edges`.

    Raises:
        ConfigError: The mapping or a setting is wrong.
        LoadError: A fault or a limit stopped the load. Its `report` has what was done until then.

    Example:
        >>> load(people, "demo.graph", vertices=[{"label": "Person", "key": "id", "properties": "*"}]).total("loaded")
        3
    """
    if mode is not None and mode not in _MODES:
        raise ConfigError(Problem("mode", f"{mode!r} is unknown", did_you_mean(mode, _MODES)))
    pipeline, frames = _pipeline(source, frames or {}, settings)
    _check_frames(pipeline, frames)
    structs = (
        replace(each, kinds=(InputKind.LOG,)) if each.id in frames and not pipeline.settings(each).kind else each
        for each in pipeline.plan.structs
    )
    plan = replace(pipeline.plan, structs=tuple(structs))
    scopes = {each.id: Scope(frame=frames.get(each.id)) for each in plan.structs}
    options = RunOptions(mode and Mode(mode), dry_run)
    with Run(plan, _target(target, pipeline.address()), options) as run:
        try:
            run.check(scope_of=lambda struct: scopes[struct.id])
            for step in plan.steps:
                run.load(step, scope=scopes[step.struct.id])
            run.finish()
        except LoadError as error:
            error.report = run.report
            raise
    return run.report


def query(
    text: str,
    target: str | Path | Target | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    cypher: bool | None = None,
) -> pd.DataFrame:
    """Ask a graph a question. It cannot change the graph.

    Args:
        text: Cypher, or on an embedded graph also DuckDB's SQL.
        target: A server's URL or an embedded graph's folder. By default, that of the command line.
        params: The value of each `$name`.
        cypher: By default, true on a server and for text that starts with MATCH, OPTIONAL, UNWIND or RETURN.

    Example:
        >>> query("MATCH (p:Person {id: $id})-[:KNOWS*1..2]-(f) RETURN DISTINCT f.name", params={"id": 1})
    """
    graph = _target(target, default_address())
    parameters = {name: _plain(value) for name, value in (params or {}).items()}
    if cypher is None:
        cypher = isinstance(graph, CypherTarget) or bool(_CYPHER.match(text))
    if not cypher:
        with ask_sql(graph, text, parameters) as relation:
            return (
                pd.DataFrame() if relation is None else relation.to_arrow_table().to_pandas(types_mapper=pd.ArrowDtype)
            )
    with ask_cypher(graph, text, parameters) as answer:
        columns = list(zip(*answer.rows, strict=True)) or [()] * len(answer.columns)
        return pd.DataFrame(dict(enumerate(map(_series, columns)))).set_axis(answer.columns, axis="columns")


def _target(given: str | Path | Target | None, default: Address) -> Target:
    return given if isinstance(given, Target) else target_at(str(given) if given else default)


def _pipeline(source: object, frames: Frames, settings: dict[str, Any]) -> tuple[Pipeline, Frames]:
    """With the DataFrames by struct."""
    if isinstance(source, pd.DataFrame):
        # Named after its labels, so that the next DataFrame of the same kind follows on from this one.
        blocks = [each for key in ("vertices", "edges") for each in _listed(settings.get(key))]
        id = "-".join(re.sub(r"\W+", "_", str(each.get("label"))) for each in blocks) or "frame"
        source, settings = {"structs": {id: {**settings, "frame": source}}}, {}
    if isinstance(source, Pipeline):
        if settings:
            raise ConfigError(Problem(", ".join(settings), "cannot change a Pipeline", "Give it to read_pipeline."))
        return source, frames
    if not isinstance(source, str | Path | Mapping):
        message = f"a {type(source).__name__} is no path, Pipeline, dictionary or pandas DataFrame"
        raise ConfigError(Problem("source", message))
    if isinstance(source, Mapping):
        if any(isinstance(each, pd.DataFrame) for each in source.values()):
            fix = 'Write {"structs": {"people": {"frame": people, "vertices": [...]}}}, or give a mapping and frames=.'
            raise ConfigError(Problem("source", "DataFrames need a mapping", fix))
        settings = {**source, **settings}
    structs = dict(settings.get("structs") or {})
    inline = {id: each.get("frame") for id, each in structs.items() if isinstance(each, Mapping)}
    frames = {id: each for id, each in inline.items() if isinstance(each, pd.DataFrame)} | dict(frames)
    structs |= {id: {**structs.get(id, {}), "frame": id, "partitions": None} for id in frames}
    settings |= {"structs": structs} if structs else {}
    if isinstance(source, Mapping):
        return pipeline_of({"name": "python", **settings}, Path.cwd()), frames
    return read_pipeline(source, **settings), frames


def _listed(blocks: object) -> list[Mapping[str, Any]]:
    return [each for each in blocks if isinstance(each, Mapping)] if isinstance(blocks, Sequence) else []


def _check_frames(pipeline: Pipeline, frames: Frames) -> None:
    expected = [each.id for each in pipeline.plan.structs if each.input.upstream_asset]
    problems = [
        Problem(id, "needs a DataFrame", f"Pass frames={{{id!r}: ...}}.") for id in expected if id not in frames
    ]
    for id, frame in frames.items():
        if id not in expected:
            problems.append(Problem("frames", f"no struct {id!r} reads a `frame`", did_you_mean(id, expected)))
        elif not isinstance(frame, pd.DataFrame):
            problems.append(Problem("frames", f"{id!r} is a {type(frame).__name__}, not a pandas DataFrame"))
    if problems:
        raise ConfigError(*problems)


def _plain(value: Any) -> Any:
    """A parameter often comes out of a DataFrame, as a numpy number or a column."""
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime()
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_plain(each) for each in value] if isinstance(value, list | tuple | set) else value


def _series(values: Sequence[Any]) -> pd.Series:
    """Backed by Arrow, so that integers stay exact beside nulls. Elements, lists and mixed values stay objects."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 and not kinds & {list, dict}:
        try:
            return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values)))
        except (pa.ArrowException, OverflowError):
            pass
    return pd.Series(values, dtype=object)
