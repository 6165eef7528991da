"""The Dagster run of a command-line load. It has the same assets as the UI's, and its steps wait for the load's."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import dagster as dg

from graph_assets.loading.report import StepResult
from graph_assets.loading.run import Run
from graph_assets.orchestration import results
from graph_assets.orchestration.definitions import definitions_of
from graph_assets.orchestration.instance import LOCATION, open_instance, storage_errors
from graph_assets.orchestration.internals import location_tags, pooled_connections
from graph_assets.orchestration.loader import Events, Loader
from graph_assets.orchestration.naming import job_name
from graph_assets.orchestration.partitions import Context
from graph_assets.orchestration.session import SESSION_KEY, Session
from graph_assets.orchestration.specs import StepSpecs, build_specs
from graph_assets.orchestration.translator import GraphTranslator
from graph_assets.pipeline import Pipeline

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class _Reporter(Loader):
    """A Loader whose steps only wait for the main thread's results, and report them."""

    coming: Mapping[str, Future[StepResult]]  # By step.
    dry_run: bool

    @property
    def resource_keys(self) -> set[str]:
        return {SESSION_KEY}

    def materialize(self, context: Context, step: StepSpecs, frame: Any = None) -> Events:
        if not self.dry_run:
            yield from results.events(context, step, self.coming[step.step.name].result())
        elif step is self.steps[0]:
            for each in self.steps:
                yield from results.observations(context, each, self.coming[each.step.name].result())


def prepare_run(pipeline: Pipeline, run: Run, coming: Mapping[str, Future[StepResult]]) -> Callable[[], None]:
    """Open Dagster's instance. Returns a function that executes the run, waiting for each step's result."""
    pipeline = replace(pipeline, plan=run.plan, structs={})  # One pass: no partitions, shards or automation.
    inputs, steps = build_specs(pipeline, GraphTranslator())
    reporter = _Reporter(pipeline, steps, "", coming, run.options.dry_run)
    job, instance = definitions_of(reporter, inputs, {}).resolve_job_def(job_name(pipeline.title)), open_instance()

    def execute() -> None:
        session, tags = {SESSION_KEY: Session(run.options)}, location_tags(LOCATION)
        with storage_errors(), instance, pooled_connections(instance):
            try:
                job.execute_in_process(_QUIET, instance, run_id=run.run_id, tags=tags, resources=session)
            except dg.Failure:
                if not any(each.done() and each.result().error for each in coming.values()):
                    raise

    return execute
