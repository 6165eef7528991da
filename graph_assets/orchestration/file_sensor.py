"""The sensor for new, changed and vanished files.

One sensor watches all of a pipeline's file inputs, so that it can hold edge files back until earlier vertex files are
in. Its cursor only saves work: a file counts as loaded once its run has succeeded, and the runs are incremental.
"""

import time
import uuid
from collections.abc import Sequence

import dagster as dg

from graph_assets.errors import GraphAssetsError
from graph_assets.orchestration.file_cursor import GONE, File, FileCursor, Files, State
from graph_assets.orchestration.partitions import partitions_of
from graph_assets.orchestration.results import LIMIT_TAG
from graph_assets.orchestration.watch import Watch
from graph_assets.plan.plan import InputKind
from graph_assets.plan.schema import Kind
from graph_assets.sources import source_for

_LONGEST_PAUSE = 3600  # Seconds between attempts at a file whose runs keep failing.
_UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "._COPYING_")
# So that a tick stays far within Dagster's 60 seconds. The other files follow in later ticks.
_MOST_RUNS, _MOST_PARTITIONS = 25, 1000


def file_sensor(watches: Sequence[Watch]) -> dg.SensorDefinition:
    watches = sorted(watches, key=lambda watch: watch.steps[0].kind is not Kind.VERTEX)
    running = any(watch.settings.running for watch in watches)

    @dg.sensor(
        name=watches[0].name,
        jobs=[watch.job for watch in watches],
        minimum_interval_seconds=min(watch.settings.interval_seconds for watch in watches),
        default_status=dg.DefaultSensorStatus.RUNNING if running else dg.DefaultSensorStatus.STOPPED,
        description="Follows new, changed and vanished files, once they have stopped changing.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        cursor = FileCursor(context)
        state = {watch.struct.id: cursor.files(watch.struct.id) for watch in watches}
        now = time.time()
        if not all(_record_finished_runs(context, watch, state[watch.struct.id], now) for watch in watches):
            return dg.SkipReason("The last runs are not finished.")
        state = {watch.struct.id: _list_files(context, watch, state[watch.struct.id], now) for watch in watches}
        requests: list[dg.RunRequest] = []
        held_since = now
        for watch in watches:
            files = state[watch.struct.id]
            if watch.pipeline.settings(watch.struct).sensor:
                has_edges = any(step.kind is Kind.EDGE for step in watch.steps)
                requests = requests or _request(watch, files, now, before=held_since if has_edges else None)
                if watch.steps[0].kind is Kind.VERTEX:
                    coming = (each for each in files.values() if not each.loaded and each.version != GONE)
                    held_since = min([held_since, *(each.since - 1e-3 for each in coming)])
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else _why_idle(state),
            dynamic_partitions_requests=[each for w in watches for each in _register(context, w, state[w.struct.id])],
            cursor=cursor.save(state),
        )

    return sensor


def _record_finished_runs(context: dg.SensorEvaluationContext, watch: Watch, files: Files, now: float) -> bool:
    """Note how the requested runs ended. False while one has not."""
    runs = {}
    for key in {file.run_key for file in files.values() if file.run_key}:
        runs[key] = next(iter(context.instance.get_runs(dg.RunsFilter(tags={"dagster/run_key": key}), limit=1)), None)
        if (run := runs[key]) and not run.is_finished:
            return False
    for file in (each for each in files.values() if each.run_key):
        run, file.run_key = runs[file.run_key or ""], None
        if run and run.is_success:
            file.loaded = True
        else:
            pause = min(watch.settings.interval_seconds * 2 ** min(file.failures, 12), _LONGEST_PAUSE)
            file.due = None if run and LIMIT_TAG in run.tags else now + pause
            file.failures += 1
    return True


def _list_files(context: dg.SensorEvaluationContext, watch: Watch, known: Files, now: float) -> Files:
    try:
        with source_for(watch.struct.input.allowing_empty()) as source:
            splits = [each for each in source.splits() if not each.name.endswith(_UNFINISHED_SUFFIXES)]
    except GraphAssetsError as error:
        context.log.warning("%s", error)
        return known
    versions = {each.name: each.version for each in splits}
    if watch.pipeline.settings(watch.struct).sensor and watch.struct.kinds != (InputKind.LOG,):
        # They come last, so that a file which was renamed is known by its new name first.
        vanished = (name for name, file in known.items() if name not in versions and file.requested)
        versions |= {name: GONE for name in vanished if not (known[name].version == GONE and known[name].loaded)}
    files = {}
    for name, version in versions.items():
        old = known.get(name)
        files[name] = (
            old if old and old.version == version else File(version, now, requested=bool(old and old.requested))
        )
    return files


def _request(watch: Watch, files: Files, now: float, before: float | None) -> list[dg.RunRequest]:
    """Runs for the complete files that are due. Those that appeared after the time `before` must wait."""
    names = [
        name
        for name, file in files.items()
        if not file.loaded and file.due is not None and file.due <= now
        if now - file.since >= watch.settings.settle_seconds and (before is None or file.since <= before)
    ]
    per_file = watch.pipeline.settings(watch.struct).partitions is not None
    requests = []
    for batch in [[name] for name in names[:_MOST_RUNS]] if per_file else filter(None, [names]):
        key = uuid.uuid4().hex  # Dagster never launches a key twice, not even after a failure.
        for name in batch:
            files[name].run_key, files[name].requested = key, True
        requests.append(watch.request(key, batch[0]) if per_file else watch.request(key, splits=batch))
    return requests


def _register(context: dg.SensorEvaluationContext, watch: Watch, files: Files) -> list[dg.AddDynamicPartitionsRequest]:
    partitions = partitions_of(watch.pipeline, watch.struct)
    if not isinstance(partitions, dg.DynamicPartitionsDefinition) or not partitions.name:
        return []
    known = set(context.instance.get_dynamic_partitions(partitions.name))
    new = sorted((name for name in files if name not in known), key=lambda name: files[name].run_key is None)
    return [partitions.build_add_request(new[:_MOST_PARTITIONS])] if new else []


def _why_idle(state: State) -> str:
    pending = {name: file for files in state.values() for name, file in files.items() if not file.loaded}
    if stopped := [name for name, file in pending.items() if file.due is None]:
        return f"An error limit stopped {', '.join(stopped[:5])}. It is loaded again when it changes."
    return f"Not loaded yet: {', '.join(list(pending)[:5])}." if pending else "No file is new or changed."
