"""Pipelines as Dagster Definitions. Building them opens no connection."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from graph_assets.errors import ConfigError, GraphAssetsError, Problem
from graph_assets.orchestration.assets import build_assets
from graph_assets.orchestration.automation import Automation
from graph_assets.orchestration.loader import Loader
from graph_assets.orchestration.naming import code, digest, identifier
from graph_assets.orchestration.resources import BaseGraphResource, GraphResource
from graph_assets.orchestration.session import SESSION_KEY, session_resource
from graph_assets.orchestration.specs import build_specs
from graph_assets.orchestration.translator import GraphTranslator
from graph_assets.pipeline import Pipeline, read_pipeline
from graph_assets.pipeline.reading import pipeline_folders

_log = logging.getLogger(__name__)
# One object, because Definitions can be merged only if they mean the very same resource by a key.
_PIPELINES_OWN = GraphResource()


def build_definitions(
    pipeline: Pipeline | str | Path,
    *,
    graph: BaseGraphResource | str | None = None,
    translator: GraphTranslator | None = None,
) -> dg.Definitions:
    """The assets, checks, jobs, schedules and sensors of one pipeline, to merge with your own.

    Args:
        pipeline: What `read_pipeline` returns, or the path to give it.
        graph: A resource, which is bound to the key "graph", or the key of one that you bind yourself. By default
            the pipeline loads where the command line would.
        translator: Changes keys, groups and upstream assets.

    Example:
        neo4j = Neo4jResource(host="localhost", username="neo4j", password=dg.EnvVar("NEO4J_PASSWORD"))
        defs = dg.Definitions.merge(my_defs, build_definitions("mappings/harbours", graph=neo4j))
    """
    pipeline = pipeline if isinstance(pipeline, Pipeline) else read_pipeline(pipeline)
    key = graph if isinstance(graph, str) else "graph" if graph else "default_graph"
    resources: dict[str, Any] = {} if isinstance(graph, str) else {key: graph or _PIPELINES_OWN}
    if isinstance(graph, BaseGraphResource):
        graph.get_resource_definition()  # Refuses a literal secret now, rather than deep inside Dagster.
    inputs, steps = build_specs(pipeline, translator or GraphTranslator())
    return definitions_of(Loader(pipeline, steps, key), inputs, resources)


def definitions_of(loader: Loader, inputs: list[dg.AssetSpec], resources: dict[str, Any]) -> dg.Definitions:
    # A process for each step costs seconds and gains nothing, unless there are shards to run side by side.
    sharded = any(settings.shards for settings in loader.pipeline.structs.values())
    automation = Automation(loader, None if sharded else dg.in_process_executor)
    return dg.Definitions(
        assets=[*inputs, *build_assets(loader)],
        jobs=automation.jobs(),
        schedules=list(automation.schedules()),
        sensors=list(automation.sensors()),
        resources={SESSION_KEY: session_resource, **resources},
    )


def build_asset_specs(
    pipeline: Pipeline | str | Path, *, translator: GraphTranslator | None = None
) -> list[dg.AssetSpec]:
    """The specs of a pipeline's inputs and mappings, without anything that loads them.

    Use them to depend on the graph from another code location, or in a `multi_asset` of your own.

    Args:
        pipeline: What `read_pipeline` returns, or the path to give it.
        translator: Changes keys, groups and upstream assets.

    Example:
        @dg.asset(deps=[spec for spec in build_asset_specs("mappings/harbours") if "edge" in spec.kinds])
        def busiest_routes(): ...
    """
    pipeline = pipeline if isinstance(pipeline, Pipeline) else read_pipeline(pipeline)
    inputs, steps = build_specs(pipeline, translator or GraphTranslator())
    return [*inputs, *(spec for step in steps for spec in step.specs)]


def load_definitions(
    folder: str | Path,
    *,
    graph: BaseGraphResource | None = None,
    translator: GraphTranslator | None = None,
    executor: dg.ExecutorDefinition | None = None,
    resources: dict[str, Any] | None = None,
) -> dg.Definitions:
    """A whole code location: each folder under `folder` is a pipeline.

    One that cannot be read becomes a single asset that shows why, and leaves the others alone. One that lacks a
    variable of its `needs` is shown, but cannot be materialized.

    Args:
        folder: Usually mappings/.
        graph: For all the pipelines. By default each loads where the command line would.
        translator: Changes keys, groups and upstream assets.
        executor: By default, steps run in one process, unless a pipeline has shards.
        resources: Any others, such as an `io_manager` that all pods share.
    """
    parts, sharded = [], False
    taken: dict[str, str] = {}
    for each in pipeline_folders(Path(folder).absolute()):
        try:
            pipeline = read_pipeline(each)
            part = build_definitions(pipeline, graph=graph, translator=translator)
            if unset := [name for name in pipeline.needs if not os.environ.get(name)]:
                part = _as_external_assets(part, unset)
            _reserve_names(part, pipeline, each, taken)
            sharded = sharded or any(settings.shards for settings in pipeline.structs.values())
        except (GraphAssetsError, dg.DagsterError, OSError) as error:
            _log.warning("%s is left out: %s", each, error)
            part = dg.Definitions(assets=[_broken(each, str(error))])
        parts.append(part)
    executor = executor or (None if sharded else dg.in_process_executor)
    return dg.Definitions.merge(dg.Definitions(resources=resources, executor=executor), *parts)


def _reserve_names(part: dg.Definitions, pipeline: Pipeline, folder: Path, taken: dict[str, str]) -> None:
    """Raise now what would otherwise stop the whole code location from loading."""
    dg.Definitions.validate_loadable(part)
    automation = (*(part.jobs or ()), *(part.schedules or ()), *(part.sensors or ()))
    names = [identifier(pipeline.title), *(each.name for each in automation)]
    if clash := next((name for name in names if name in taken), None):
        problem = f"the name {clash!r} is taken by the folder {taken[clash]!r}"
        raise ConfigError(Problem(str(folder), problem, "Set another `name` in pipeline.yaml."))
    taken.update(dict.fromkeys(names, folder.name))


def _as_external_assets(part: dg.Definitions, unset: list[str]) -> dg.Definitions:
    """Its lineage as external assets, which "Materialize all" leaves out."""
    note = f"To load it, set {', '.join(map(code, unset))} and start the UI again."
    specs = part.resolve_all_asset_specs()
    return dg.Definitions([each.replace_attributes(description=f"{each.description} {note}") for each in specs])


def _broken(folder: Path, why: str) -> dg.AssetsDefinition:
    name = identifier(folder.name)

    @dg.multi_asset(
        name=f"broken_{digest(folder.name)}",
        specs=[
            dg.AssetSpec(
                ["broken", name if name == folder.name else f"{name}_{digest(folder.name)}"],
                group_name="broken",
                description="\n\n".join(["This pipeline cannot be read.", *map(code, why.splitlines())]),
            )
        ],
    )
    def broken() -> Iterator[dg.MaterializeResult]:
        raise dg.Failure(why, allow_retries=False)

    return broken
