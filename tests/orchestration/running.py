"""Building and running a pipeline's Dagster definitions, and reading the results."""

import dagster as dg
from dagster.components.testing import create_defs_folder_sandbox

from graph_assets import GraphPipelineComponent
from graph_assets.cli.running import materialize
from graph_assets.loading.run import Run
from graph_assets.targets import target_at

PORT_KEY, CARGO_KEY = dg.AssetKey(["sea", "vertex", "port", "ports"]), dg.AssetKey(["sea", "edge", "cargo", "cargo"])


def definitions_of(write_files, **attributes):
    contents = {"type": "graph_assets.GraphPipelineComponent", "attributes": attributes}
    with create_defs_folder_sandbox() as sandbox:
        folder = sandbox.scaffold_component(GraphPipelineComponent, defs_path="sea", defs_yaml_contents=contents)
        write_files(folder)
        with sandbox.load_component_and_build_defs(folder) as (_, definitions):
            return definitions


def load(pipeline, **options):
    with Run(pipeline.plan, target_at(pipeline.address()), **options) as run:
        materialize(pipeline, run)
    return run


def metadata(result):
    made = (event.materialization for event in result.get_asset_materialization_events())
    return {each.asset_key: {name: value.value for name, value in each.metadata.items()} for each in made}


def failed_checks(result):
    evaluations = result.get_asset_check_evaluations()
    return {(each.asset_key.path[-1], each.check_name, each.severity.value) for each in evaluations if not each.passed}


def failures(result):
    return {event.step_key: event.step_failure_data.error.message for event in result.get_step_failure_events()}
