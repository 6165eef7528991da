"""A step that fans out into shards, which Dagster's executor runs and retries one by one. It stays one asset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg

from graph_assets.errors import GraphAssetsError, LimitReached
from graph_assets.loading.report import MappingReport
from graph_assets.orchestration.loader import Loader, attempt, refuse_second_sum
from graph_assets.orchestration.partitions import backfill_policy
from graph_assets.orchestration.results import check_specs, failure
from graph_assets.orchestration.session import session_of
from graph_assets.orchestration.specs import StepSpecs
from graph_assets.pipeline.settings import ShardSettings
from graph_assets.sources.base import Split

Shard = tuple[str, ...] | None  # The names of its splits. None: all that is in scope.


@dataclass(frozen=True)
class ShardResult:
    """What a shard hands to the collecting step: counts, never rows."""

    reports: list[MappingReport]
    warnings: list[str]
    limit: str | None  # Why an error limit stopped it.


def sharded_assets(loader: Loader, step: StepSpecs, shards: ShardSettings, tags: dict[str, str]) -> dg.AssetsDefinition:
    """A step as a graph of ops: one divides the input, one per shard loads, and one collects the counts."""
    deps = {dep.asset_key: dep for spec in step.specs for dep in spec.deps}
    inputs = {key.to_python_identifier(): key for key in deps}
    outputs = {key.to_python_identifier(): key for key in step.keys}
    checks = check_specs(step)
    names = [*outputs, *(check.get_python_identifier() for check in checks)]
    common: dict[str, Any] = {"required_resource_keys": loader.resource_keys}

    @dg.op(
        name=f"{step.name}_plan", ins=dict.fromkeys(inputs, dg.In(dg.Nothing)), out=dg.DynamicOut(), tags=tags, **common
    )
    def plan(context: dg.OpExecutionContext) -> Iterator[Any]:
        if session_of(context).options.dry_run:
            yield from loader.run_dry(context, step)
            return
        divided = attempt(lambda: _divide(loader, context, step, shards))
        if isinstance(divided, GraphAssetsError):
            raise failure(divided)
        yield from (dg.DynamicOutput(shard, mapping_key=str(number)) for number, shard in enumerate(divided))

    retries = dg.RetryPolicy(shards.retries, delay=1, backoff=dg.Backoff.EXPONENTIAL)

    @dg.op(name=f"{step.name}_shard", retry_policy=retries, tags={**tags, **_pod(shards)}, **common)
    def shard(context: dg.OpExecutionContext, splits: Any) -> ShardResult:
        outcome = attempt(lambda: _load(loader, context, step, splits))
        if isinstance(outcome, GraphAssetsError):
            raise failure(outcome)
        return outcome

    @dg.op(
        name=f"{step.name}_collect",
        out=dict.fromkeys(names, dg.Out(dg.Nothing, is_required=False)),
        tags=tags,
        **common,
    )
    def collect(context: dg.OpExecutionContext, outcomes: list[ShardResult]) -> Iterator[Any]:
        if not session_of(context).options.dry_run:
            yield from loader.run_step(context, step, lambda: _add_up(loader, context, step, outcomes))

    @dg.graph(name=step.name, ins=dict.fromkeys(inputs, dg.GraphIn()), out=dict.fromkeys(names, dg.GraphOut()))
    def fan_out(**upstream: Any) -> Any:
        results = collect.alias("collect")(plan.alias("plan")(**upstream).map(shard.alias("shard")).collect())
        return dict(zip(names, results, strict=True))

    specs = {spec.key: spec for spec in step.specs}
    return dg.AssetsDefinition.from_graph(
        fan_out,
        keys_by_input_name=inputs,
        keys_by_output_name=outputs,
        check_specs=checks,
        partitions_def=step.partitions,
        backfill_policy=backfill_policy(loader.pipeline, step.step.struct),
    ).map_asset_specs(lambda spec: specs[spec.key])


def pack(splits: list[Split], count: int) -> list[tuple[str, ...]]:
    """At most `count` groups of about equal size, each in the order of loading."""
    sizes, homes = [0] * count, {}
    for split in sorted(splits, key=lambda each: -(each.size or 0)):
        homes[split.name] = lightest = sizes.index(min(sizes))
        sizes[lightest] += max(split.size or 0, 1)
    groups = (tuple(each.name for each in splits if homes[each.name] == number) for number in range(count))
    return [group for group in groups if group]


def _divide(loader: Loader, context: dg.OpExecutionContext, step: StepSpecs, shards: ShardSettings) -> list[Shard]:
    splits = loader.run(context).divide(step.step, loader.scope(context, step), max(1, int(shards.megabytes * 2**20)))
    if splits is None:
        context.log.info(
            "There is one shard: the graph takes one writer at a time, or rows that are there have changed."
        )
        return [None]
    return list(pack(splits, shards.count))


def _load(loader: Loader, context: dg.OpExecutionContext, step: StepSpecs, splits: Shard) -> ShardResult:
    scope = loader.scope(context, step)
    limit = None
    with loader.new_run(context) as run:
        if splits is None:
            refuse_second_sum(context, run, step)
        try:
            run.load(step.step, step.step.mappings, replace(scope, splits=splits, shard=True) if splits else scope)
        except LimitReached as error:
            limit = str(error)
    return ShardResult(list(run.report.mappings.values()), run.report.warnings, limit)


def _add_up(loader: Loader, context: dg.OpExecutionContext, step: StepSpecs, outcomes: list[ShardResult]) -> None:
    reports = [report for outcome in outcomes for report in outcome.reports]
    loader.run(context).add_shards(step.step, reports, [each for outcome in outcomes for each in outcome.warnings])
    if limit := next((outcome.limit for outcome in outcomes if outcome.limit), None):
        raise LimitReached(limit)


def _pod(shards: ShardSettings) -> dict[str, Any]:
    requests = {name: value for name in ("cpu", "memory") if (value := getattr(shards, name))}
    return {"dagster-k8s/config": {"container_config": {"resources": {"requests": requests}}}} if requests else {}
