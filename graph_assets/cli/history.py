"""Makes a command-line load a run in Dagster's history.

Importing Dagster and starting a run take two seconds of one core. So they happen on a thread of their own, while the
main thread is already loading, and each Dagster step only reports what the load did.
"""

import os
import sys
import threading
from concurrent.futures import Future
from dataclasses import replace
from typing import Self

from graph_assets.environment import own_instance
from graph_assets.errors import GraphAssetsError, LoadError
from graph_assets.loading.report import StepResult
from graph_assets.loading.run import Run
from graph_assets.pipeline import Pipeline
from graph_assets.plan.plan import Step
from graph_assets.startup import importing

# How long a thread may keep the GIL from another. The load gives it up at each call into Arrow or DuckDB, and with
# Python's 5 ms it would spend most of its time waiting to get it back.
_SWITCH_SECONDS = 0.001


class History:
    """A context manager around a load. `add` each step's result in order; an exception fails the current step."""

    def __init__(self, pipeline: Pipeline, run: Run) -> None:
        self._pipeline, self._run = pipeline, run
        self._coming = {step.name: Future[StepResult]() for step in run.plan.steps}
        self._opened, self._fault = threading.Event(), list[BaseException]()
        self._thread = threading.Thread(target=self._record, name="dagster", daemon=True)
        self._switch_seconds = sys.getswitchinterval()

    def __enter__(self) -> Self:
        self._thread.start()
        if os.environ.get("DAGSTER_HOME") or not (own_instance() / "history").exists():
            try:
                self._opened.wait()  # It may well be unusable, which is better told before anything is written.
                self._raise_fault()
            except BaseException as error:
                self.__exit__(None, error, None)
                raise
        sys.setswitchinterval(_SWITCH_SECONDS)
        return self

    def add(self, step: Step, result: StepResult) -> None:
        self._coming[step.name].set_result(result)
        self._raise_fault()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if left := [step for step in self._run.plan.steps if not self._coming[step.name].done()]:
            failed = self._run.failure_of(left[0], _explained(error))
            skipped = LoadError(f"Not loaded, because the step {left[0].name} failed.")
            for step in left:
                result = failed if step is left[0] else replace(failed, warnings=(), error=skipped)
                self._coming[step.name].set_result(result)
        try:
            self._thread.join()
        finally:
            sys.setswitchinterval(self._switch_seconds)
        if error is None:
            self._raise_fault()

    def _record(self) -> None:
        try:
            with importing():
                from graph_assets.orchestration.command import prepare_run

                execute = prepare_run(self._pipeline, self._run, self._coming)
            self._opened.set()
            execute()
        except BaseException as error:
            self._fault.append(error)
            self._opened.set()

    def _raise_fault(self) -> None:
        for error in self._fault:
            if isinstance(error, GraphAssetsError) and self._run.writing:  # Too late for a ConfigError's exit code.
                raise LoadError(str(error)) from error
            raise error


def _explained(error: BaseException | None) -> GraphAssetsError:
    """The error for Dagster's log. Of an unexpected one only the type is given, as its message may hold a secret."""
    if isinstance(error, GraphAssetsError):
        return error
    return LoadError("interrupted" if isinstance(error, KeyboardInterrupt) else type(error).__name__)
