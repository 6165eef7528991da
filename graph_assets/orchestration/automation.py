"""A pipeline's jobs, schedules and sensors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg

from graph_assets.errors import ConfigError, Problem
from graph_assets.orchestration.file_sensor import file_sensor
from graph_assets.orchestration.loader import Loader
from graph_assets.orchestration.naming import identifier, identifiers, job_name
from graph_assets.orchestration.specs import StepSpecs
from graph_assets.orchestration.watch import Watch
from graph_assets.pipeline.settings import ScheduleSettings, StructSettings
from graph_assets.plan.schema import Kind


@dataclass(frozen=True)
class Automation:
    """Builds the jobs, schedules and sensors that a pipeline's settings ask for."""

    loader: Loader
    executor: dg.ExecutorDefinition | None  # Of the jobs. None: the code location's.

    @property
    def prefix(self) -> str:
        return identifier(self.loader.pipeline.title)

    def jobs(self) -> list[Any]:
        """One for each way of partitioning, since a job cannot mix two."""
        groups = _by_partitions(self.loader.steps)
        return [
            self._job(self.prefix if partitions is None or len(groups) == 1 else self._name(steps[0]), steps)
            for partitions, steps in groups.items()
        ]

    def schedules(self) -> Iterator[dg.ScheduleDefinition]:
        """Structs with the same schedule share its runs, so that their vertices go before their edges."""
        scheduled: dict[ScheduleSettings, list[StepSpecs]] = {}
        for step in self.loader.steps:
            if settings := self._settings(step).schedule:
                scheduled.setdefault(settings, []).append(step)
        for settings, steps in scheduled.items():
            groups = _by_partitions(steps)
            whole = groups.pop(None, []) if len(groups) > 1 else []
            for partitions, own in groups.items():
                name = self._name(own[0])
                yield _schedule(f"{name}_schedule", self._job(f"{name}_scheduled", whole + own), settings, partitions)

    def sensors(self) -> Iterator[dg.SensorDefinition]:
        pipeline, files = self.loader.pipeline, []
        for struct in pipeline.plan.structs:
            settings = pipeline.settings(struct)
            if not (settings.sensor or (settings.partitions and not settings.partitions.timed)):
                continue
            own = [each for each in self.loader.steps if each.step.struct.id == struct.id]
            name, streams = self._name(own[0]), struct.input.is_stream
            upstream = self._streamed_vertices(own) if streams else []
            job = self._job(f"{name}_watched", upstream + own)
            sensor = f"{name}_messages" if streams else f"{self.prefix}_files"
            watch = Watch(sensor, job, pipeline, struct, self.loader.graph_key, tuple(each.step for each in upstream))
            if streams:
                from graph_assets.orchestration.kafka_sensor import kafka_sensor

                yield kafka_sensor(watch)
            else:
                files.append(watch)
        if files:
            yield file_sensor(files)

    def _streamed_vertices(self, own: list[StepSpecs]) -> list[StepSpecs]:
        needed = {
            dep.asset_key for each in own if each.step.kind is Kind.EDGE for spec in each.specs for dep in spec.deps
        }
        return [
            each
            for each in self.loader.steps
            if each.step.kind is Kind.VERTEX and each.step.struct.input.is_stream
            if each.step.struct.id != own[0].step.struct.id and needed.intersection(each.keys)
        ]

    def _settings(self, step: StepSpecs) -> StructSettings:
        return self.loader.pipeline.settings(step.step.struct)

    def _name(self, step: StepSpecs) -> str:
        structs = identifiers(struct.id for struct in self.loader.pipeline.plan.structs)
        return f"{self.prefix}_{structs[step.step.struct.id]}"

    def _job(self, name: str, steps: list[StepSpecs]) -> Any:
        selection = dg.AssetSelection.assets(*(key for step in steps for key in step.keys))
        return dg.define_asset_job(job_name(name), selection, executor_def=self.executor)


def _by_partitions(steps: Iterable[StepSpecs]) -> dict[dg.PartitionsDefinition | None, list[StepSpecs]]:
    groups: dict[dg.PartitionsDefinition | None, list[StepSpecs]] = {}
    for step in steps:
        groups.setdefault(step.partitions, []).append(step)
    return groups


def _schedule(
    name: str, job: Any, settings: ScheduleSettings, partitions: dg.PartitionsDefinition | None
) -> dg.ScheduleDefinition:
    timed = partitions if isinstance(partitions, dg.TimeWindowPartitionsDefinition) else None

    def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if timed is None:
            return dg.RunRequest()
        key = timed.get_partition_keys(current_time=context.scheduled_execution_time)[-1:]
        return dg.RunRequest(partition_key=key[0]) if key else dg.SkipReason("No partition is complete yet.")

    try:
        return dg.ScheduleDefinition(
            name,
            job=job,
            cron_schedule=settings.cron,
            execution_timezone=settings.timezone or (timed.timezone if timed else "UTC"),
            execution_fn=request,
            default_status=dg.DefaultScheduleStatus.RUNNING if settings.running else dg.DefaultScheduleStatus.STOPPED,
        )
    except dg.DagsterInvalidDefinitionError:
        fix = "Give five fields, such as '0 6 * * *' for six every morning."
        raise ConfigError(Problem("schedule", f"{settings.cron!r} is no cron expression", fix)) from None
