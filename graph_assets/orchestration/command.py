"""The command line's load: the same assets as the UI's, materialized in this process."""

from dataclasses import replace

import dagster as dg

from graph_assets.errors import ConfigError, Problem
from graph_assets.loading.run import Run
from graph_assets.orchestration.definitions import build_definitions
from graph_assets.orchestration.instance import LOCATION, open_instance, storage_errors
from graph_assets.orchestration.naming import job_name
from graph_assets.orchestration.session import SESSION_KEY, Session
from graph_assets.pipeline import Pipeline
from graph_assets.startup import importing

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
# Dagster's own tag, without which a run is missing from its job's page.
_TAGS = {".dagster/repository": f"__repository__@{LOCATION}"}


def materialize(pipeline: Pipeline, run: Run) -> None:
    """Load all of `run`'s Plan, and record it in Dagster's history. Raises what stopped the run."""
    if frames := [each for each in run.plan.structs if each.input.upstream_asset]:
        fix = "Materialize this pipeline in the Dagster project that defines that asset."
        raise ConfigError(*(Problem(each.id, f"its input is the asset {each.input.name}", fix) for each in frames))
    if not run.plan.steps:
        run.finish()
        return
    with importing():
        # One pass over everything: no partitions, shards or automation.
        definitions = build_definitions(replace(pipeline, plan=run.plan, structs={}))
        job, instance = definitions.resolve_job_def(job_name(pipeline.title)), open_instance()
    session = Session(run.options, one_load=True, runs={run.plan.name: run})
    with storage_errors(), instance:
        try:
            job.execute_in_process(_QUIET, instance, run_id=run.run_id, tags=_TAGS, resources={SESSION_KEY: session})
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
        except dg.Failure:
            if not session.failures:
                raise
    for _, error in session.failures.values():
        raise error
