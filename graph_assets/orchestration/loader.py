"""What a Dagster step does: it asks a Run to load, and tells Dagster what happened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

import dagster as dg

from graph_assets.errors import ConfigError, GraphAssetsError, LoadError, Problem
from graph_assets.loading.report import StepResult
from graph_assets.loading.run import Run
from graph_assets.loading.survey.handling import InputHandling
from graph_assets.orchestration import results
from graph_assets.orchestration.internals import selected_in_run
from graph_assets.orchestration.partitions import Context, narrowed
from graph_assets.orchestration.session import SESSION_KEY, session_of
from graph_assets.orchestration.specs import StepSpecs
from graph_assets.pipeline import Pipeline
from graph_assets.plan.inputs import Input
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Unit
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope
from graph_assets.targets import target_at

_Result = TypeVar("_Result")
Events = Iterator[Any]


@dataclass(frozen=True)
class Loader:
    """The steps of one pipeline, and the key of the resource that says where they write."""

    pipeline: Pipeline
    steps: list[StepSpecs]
    graph_key: str

    @property
    def resource_keys(self) -> set[str]:
        return {self.graph_key, SESSION_KEY}

    def materialize(self, context: Context, step: StepSpecs, frame: Any = None) -> Events:
        """The body of a step's op."""
        if session_of(context).options.dry_run:
            yield from self.run_dry(context, step, frame)
            return

        def load() -> None:
            run = self.run(context)
            refuse_second_sum(context, run, step)
            if mappings := self.selected(context, step):  # None are when only checks were asked for.
                run.load(step.step, mappings, self.scope(context, step, frame))

        yield from self.run_step(context, step, load)

    def run_step(self, context: Context, step: StepSpecs, load: Callable[[], None]) -> Events:
        """Call `load`, finish the run if this is its last step, and give the step's results."""
        session, name = session_of(context), self.pipeline.plan.name
        together = self.pipeline.plan.transaction.unit is not Unit.CHUNK
        failed = session.failures.get(name, step.name)
        if together and failed != step.name:  # Otherwise Dagster holds back just what depends on it.
            raise dg.Failure(f"Not loaded, because the step {failed} failed.", allow_retries=False)
        session.failures.pop(name, None)

        def work() -> StepResult:
            run = self.run(context)
            with run.target.kept_open():  # Only for the step: other assets may come before the next one, and write.
                load()
                if not together:
                    run.end_step(step.step)
                if [step] == self.steps_in_run(context)[-1:]:
                    run.finish()
                return run.result_of(step.step, narrowed(Scope(), context, step.partitions))

        result = attempt(work)
        if isinstance(result, GraphAssetsError):
            result = self._failed(context, step, result)
        yield from results.events(context, step, result)

    def run_dry(self, context: Context, step: StepSpecs, frame: Any = None) -> Events:
        """A dry run materializes nothing, so Dagster skips the later steps. The first one therefore runs them all."""
        steps = self.steps_in_run(context)
        if [step] != steps[:1]:
            return

        def load() -> Run:
            run = self.run(context)
            for each in steps:
                if each is not step and each.step.struct.input.upstream_asset:
                    context.log.warning("%s is left out: select it alone for a dry run of its DataFrame.", each.name)
                else:
                    run.load(each.step, self.selected(context, each), self.scope(context, each, frame))
            run.finish()
            return run

        run = attempt(load)
        for each in steps:
            result = self._failed(context, each, run) if isinstance(run, GraphAssetsError) else run.result_of(each.step)
            yield from results.observations(context, each, result)

    def run(self, context: Context) -> Run:
        """The Run that this process's steps share."""
        session, name = session_of(context), self.pipeline.plan.name
        if name not in session.runs:
            run = session.stack.enter_context(self.new_run(context))
            run.check([each.step for each in self.steps_in_run(context)])
            session.runs[name] = run
        return session.runs[name]

    def new_run(self, context: Context) -> Run:
        address = self.pipeline.address(getattr(context.resources, self.graph_key).address())
        return Run(self.pipeline.plan, target_at(address), session_of(context).options, run_id=context.run.run_id)

    def selected(self, context: Context, step: StepSpecs) -> list[Mapping]:
        keys = selected_in_run(context)
        return [mapping for mapping, spec in step.pairs if spec.key in keys]

    def steps_in_run(self, context: Context) -> list[StepSpecs]:
        executed = {key.partition(".")[0] for key in context.run.step_keys_to_execute or ()}
        keys = selected_in_run(context)
        return [
            each for each in self.steps if not keys.isdisjoint(each.keys) and (not executed or each.name in executed)
        ]

    def scope(self, context: Context, step: StepSpecs, frame: Any = None) -> Scope:
        scope = narrowed(replace(session_of(context).scope, frame=frame), context, step.partitions)
        input, settings = step.step.struct.input, self.pipeline.settings(step.step.struct).partitions
        needed = scope.windows if input.splits_by_window and settings and not settings.allow_missing else ()
        if empty := [f"{window[0]:%Y-%m-%d %H:%M}" for window in needed if not _has_files(input, window)]:
            raise LoadError(f"{input.name} has no file for the partition of {', '.join(empty)}")
        return scope

    def _failed(self, context: Context, step: StepSpecs, error: GraphAssetsError) -> StepResult:
        session, name = session_of(context), self.pipeline.plan.name
        session.failures[name] = step.name
        if (run := session.runs.pop(name, None)) is None:  # So a retry starts from what the graph holds.
            raise results.failure(error)
        return run.failure_of(step.step, error)


def attempt(work: Callable[[], _Result]) -> _Result | GraphAssetsError:
    """Call `work`, and return its error in place of raising it.

    Raising from it would chain its cause, which Dagster stores, and a driver's message may hold a secret.
    """
    try:
        return work()
    except GraphAssetsError as error:
        return error


def refuse_second_sum(context: Context, run: Run, step: StepSpecs) -> None:
    """A retry of a log in full mode would start over, and add once more what the first attempt had added."""
    on_top = InputHandling.of(step.step.struct, run.mode).on_top
    if context.retry_number and on_top and any(each.write.accumulates for each in step.step.mappings):
        why = "a full reload under SUM or APPEND cannot be retried"
        raise ConfigError(Problem(step.name, why, "Finish it with an incremental run."))


def _has_files(input: Input, window: tuple[datetime, datetime]) -> bool:
    with source_for(input, Scope(windows=(window,))) as source:
        return bool(source.splits())
