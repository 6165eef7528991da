"""The sensor for new Kafka messages.

It keeps no cursor. The offsets in the graph say what is loaded, and Dagster's list of runs says what has failed.
"""

import time
import uuid
from itertools import takewhile

import dagster as dg

from graph_assets.errors import GraphAssetsError
from graph_assets.loading.changes.replicator import replica_of
from graph_assets.loading.ledger.ledger import read_manifest
from graph_assets.loading.ledger.totals import positions
from graph_assets.loading.workspace import ledger_of
from graph_assets.orchestration.instance import SENSOR_TAG
from graph_assets.orchestration.results import LIMIT_TAG
from graph_assets.orchestration.watch import Watch
from graph_assets.sources import source_for
from graph_assets.targets.base import Target

_LONGEST_PAUSE = 900  # Seconds between attempts at a range whose runs keep failing.
_RUNS_CONSIDERED = 12


def kafka_sensor(watch: Watch) -> dg.SensorDefinition:
    @dg.sensor(
        name=watch.name,
        job=watch.job,
        minimum_interval_seconds=watch.settings.interval_seconds,
        default_status=watch.default_status,
        required_resource_keys=watch.resource_keys,
        description=f"Loads new messages of the topic {watch.struct.input.name}.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if reason := _why_wait(context.instance, watch):
            return dg.SkipReason(reason)
        try:
            ends = _ends(watch, watch.target(context))
        except GraphAssetsError as error:
            raise dg.Failure(str(error)) from None
        # Dagster never launches a key twice, not even after a failure.
        return watch.request(uuid.uuid4().hex, ends=ends) if ends else dg.SkipReason("No message is new.")

    return sensor


def _why_wait(instance: dg.DagsterInstance, watch: Watch) -> str | None:
    records = instance.get_run_records(dg.RunsFilter(tags={SENSOR_TAG: watch.name}), limit=_RUNS_CONSIDERED)
    if unfinished := [each.dagster_run.run_id for each in records if not each.dagster_run.is_finished]:
        return f"The run {unfinished[0]} is not finished."
    failed = list(takewhile(lambda each: not each.dagster_run.is_success, records))
    if not failed:
        return None
    if LIMIT_TAG in (last := failed[0].dagster_run).tags:
        return f"An error limit stopped the run {last.run_id}. Look at its rejects, then re-execute it to go on."
    pause = min(watch.settings.interval_seconds * 2 ** (len(failed) - 1), _LONGEST_PAUSE)
    left = (failed[0].end_time or failed[0].update_timestamp.timestamp()) + pause - time.time()
    return f"The last {len(failed)} run(s) failed. The next attempt is in {left:.0f} s." if left > 0 else None


def _ends(watch: Watch, target: Target) -> dict[str, int]:
    """Where the next run stops in each partition. Empty if no run is needed."""
    with ledger_of(watch.plan, watch.struct, target).open(create=False) as graph:
        manifest = read_manifest(graph)
    names = [step.name_of(each) for step in watch.steps for each in step.mappings]
    stored, is_behind = [positions(manifest, watch.plan.name, name) for name in names], False
    if replica := replica_of(manifest, watch.plan.name, watch.struct.id):
        stored, is_behind = [replica.positions], not set(names) <= set(replica.applied)
    with source_for(watch.struct.input) as source:
        splits = source.splits()
        backlogs = {
            split.name: due
            for split in splits
            if (due := [found for each in stored if (found := source.backlog(split, each.get(split.name))) is not None])
        }
    if not backlogs and not is_behind:
        return {}
    ends = {split.name: int(split.version) for split in splits}
    # Measured after the edges' ends and not capped, so every vertex that was produced before an edge is included.
    upstream: dict[str, int] = {}
    for step in watch.upstream:
        with source_for(step.struct.input) as other:
            upstream |= other.ends()
    for name, due in backlogs.items():
        if name not in upstream:  # A topic that holds the vertices too is read to its end.
            ends[name] = min(ends[name], min(each.start for each in due) + watch.settings.max_messages)
    return upstream | ends
