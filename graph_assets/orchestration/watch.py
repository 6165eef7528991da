"""What a sensor needs to know of the struct that it watches."""

from dataclasses import dataclass
from typing import Any

import dagster as dg

from graph_assets.orchestration.instance import SENSOR_TAG
from graph_assets.orchestration.session import run_config
from graph_assets.pipeline import Pipeline
from graph_assets.pipeline.settings import SensorSettings
from graph_assets.plan.plan import Plan, Step, Struct
from graph_assets.targets import target_at
from graph_assets.targets.base import Target


@dataclass(frozen=True)
class Watch:
    """One struct that a sensor watches, and the job that loads it."""

    name: str
    job: Any  # Selects `steps` and `upstream`.
    pipeline: Pipeline
    struct: Struct
    graph_key: str
    upstream: tuple[Step, ...] = ()  # The vertex steps of other Kafka inputs, which a Kafka input's edges may name.

    @property
    def plan(self) -> Plan:
        return self.pipeline.plan

    @property
    def steps(self) -> list[Step]:
        return [step for step in self.plan.steps if step.struct.id == self.struct.id]

    @property
    def settings(self) -> SensorSettings:
        return self.pipeline.settings(self.struct).sensor or SensorSettings.model_construct()

    @property
    def default_status(self) -> dg.DefaultSensorStatus:
        return dg.DefaultSensorStatus.RUNNING if self.settings.running else dg.DefaultSensorStatus.STOPPED

    @property
    def resource_keys(self) -> set[str]:
        return {self.graph_key}

    def target(self, context: dg.SensorEvaluationContext) -> Target:
        return target_at(self.pipeline.address(getattr(context.resources, self.graph_key).address()))

    def request(self, run_key: str, partition_key: str | None = None, **scope: object) -> dg.RunRequest:
        """A run of this struct. `scope` is `splits` or `ends`, as in the run config."""
        return dg.RunRequest(
            run_key,
            run_config=run_config(**scope),
            tags={SENSOR_TAG: self.name},
            job_name=self.job.name,
            partition_key=partition_key,
        )
