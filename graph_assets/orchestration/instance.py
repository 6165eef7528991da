"""The Dagster instance that the command line and the UI share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock
from sqlalchemy.exc import DBAPIError

from graph_assets.environment import own_instance
from graph_assets.errors import ConfigError, GraphAssetsError, LoadError, Problem
from graph_assets.orchestration.internals import NO_COMPUTE_LOGS

LOCATION = "graph-assets"  # The code location's name, as in workspace.yaml.
SENSOR_TAG = "graph-assets/sensor"

_SETTINGS = f"""\
telemetry:
  enabled: false
nux:
  enabled: false
run_coordinator:
  module: dagster
  class: QueuedRunCoordinator
  config: {{dequeue_interval_seconds: 1}}
concurrency:
  runs:
    # A sensor's runs go one at a time, so that files are applied in order.
    tag_concurrency_limits:
      - key: {SENSOR_TAG}
        value: {{applyLimitPerUniqueValue: true}}
        limit: 1
"""
_COMMAND_LINE = {"telemetry": {"enabled": False}, "compute_logs": NO_COMPUTE_LOGS}
_STORAGE_FIX = "Make room on its disk or mend it, or set DAGSTER_HOME to another folder."


def instance_folder() -> Path:
    theirs = os.environ.get("DAGSTER_HOME")
    return Path(theirs).expanduser().absolute() if theirs else own_instance()


def open_instance() -> dg.DagsterInstance:
    """Our own instance is created on first use. The settings of one in DAGSTER_HOME are left alone."""
    folder = instance_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "opening.lock"):  # Two processes must not create its tables at once.
            if folder == own_instance() and not (folder / "dagster.yaml").exists():
                (folder / "dagster.yaml").write_text(_SETTINGS)
            instance = dg.DagsterInstance.local_temp(str(folder), overrides=_COMMAND_LINE)
            instance.get_runs_count()
    except (OSError, DBAPIError, yaml.YAMLError, dg.DagsterInvalidConfigError) as error:
        why = f"Dagster's instance cannot be opened: {getattr(error, 'orig', error)}"
        raise ConfigError(Problem(str(folder), why, _STORAGE_FIX)) from error
    return instance


@contextmanager
def storage_errors() -> Iterator[None]:
    """Around a run. A SQL input's errors are LoadErrors already, so any other database's are those of Dagster's."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        seen = []  # Dagster raises a step's error again from within its own, which closes the chain to a ring.
        while cause and cause not in seen and not isinstance(cause, DBAPIError | GraphAssetsError):
            seen.append(cause)
            cause = cause.__cause__ or cause.__context__
        if not isinstance(cause, DBAPIError):
            raise
        why = f"Dagster's storage cannot be written: {cause.orig}. What was committed to the graph stays."
        raise LoadError(str(Problem(str(instance_folder()), why, _STORAGE_FIX))) from error
