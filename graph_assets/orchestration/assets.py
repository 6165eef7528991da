"""A pipeline's steps as Dagster assets."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from graph_assets.orchestration.loader import Loader
from graph_assets.orchestration.partitions import backfill_policy
from graph_assets.orchestration.results import check_specs
from graph_assets.orchestration.shards import sharded_assets
from graph_assets.orchestration.specs import StepSpecs


def build_assets(loader: Loader) -> list[dg.AssetsDefinition]:
    assets = []
    for number, step in enumerate(loader.steps):
        # Without a priority, steps that are free to go run in alphabetical order.
        tags = {"dagster/priority": str(-number)}
        shards = loader.pipeline.settings(step.step.struct).shards
        assets.append(sharded_assets(loader, step, shards, tags) if shards else _step_assets(loader, step, tags))
    return assets


def _step_assets(loader: Loader, step: StepSpecs, tags: dict[str, str]) -> dg.AssetsDefinition:
    upstream = step.step.struct.input.upstream_asset

    @dg.multi_asset(
        name=step.name,
        specs=step.specs,
        check_specs=check_specs(step),
        ins={"frame": dg.AssetIn(list(upstream))} if upstream else None,
        can_subset=True,
        backfill_policy=backfill_policy(loader.pipeline, step.step.struct),
        required_resource_keys=loader.resource_keys,
        op_tags=tags,
    )
    def load(context: dg.AssetExecutionContext, **inputs: Any) -> Iterator[Any]:
        yield from loader.materialize(context, step, inputs.get("frame"))

    return load
