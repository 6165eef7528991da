"""What a Dagster step does: it asks a Run to load, and tells Dagster what happened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

import dagster as dg

from graph_assets.errors import ConfigError, GraphAssetsError, LimitReached, LoadError, Problem, Undecided
from graph_assets.loading.report import MappingReport
from graph_assets.loading.run import Run
from graph_assets.loading.survey.stance import Stance
from graph_assets.orchestration import results
from graph_assets.orchestration.partitions import Context, narrowed
from graph_assets.orchestration.session import SESSION_KEY, Session
from graph_assets.orchestration.specs import StepSpecs
from graph_assets.orchestration.watch import LIMIT_TAG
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
        if _session(context).options.dry_run:
            yield from self.rehearse(context, step, frame)
            return

        def load() -> None:
            run = self.run(context)
            refuse_second_sum(context, run, step)
            if mappings := self.selected(context, step):  # None are when only checks were asked for.
                run.load(step.step, mappings, self.scope(context, step, frame))

        yield from self.conclude(context, step, load)

    def conclude(self, context: Context, step: StepSpecs, load: Callable[[], None]) -> Events:
        """Call `load`, finish the run if this is its last step, and give the step's results."""
        session, name = _session(context), self.pipeline.plan.name
        together = session.one_load or self.pipeline.plan.transaction.unit is not Unit.CHUNK
        failed, _ = session.failures.get(name, (step.name, None))
        if together and failed != step.name:  # Otherwise Dagster holds back just what depends on it.
            raise dg.Failure(f"Not loaded, because the step {failed} failed.", allow_retries=False)
        session.failures.pop(name, None)

        def work() -> list[Any]:
            run, is_last = self.run(context), [step] == self.steps_in_run(context)[-1:]
            run.hold()
            try:
                load()
                if not together:
                    run.end_step(step.step)
                if is_last:
                    run.finish()
                events = list(self._results(context, step, run))
            except BaseException as error:
                run.release(error)
                raise
            if is_last or not session.one_load:  # Other assets may come between the steps, and write.
                run.release()
            return events

        outcome = attempt(work)
        self._log_warnings(context)
        if not isinstance(outcome, GraphAssetsError):
            yield from outcome
            return
        session.failures[name] = step.name, outcome
        run = session.runs.pop(name, None)  # A retry starts from what the graph holds.
        if isinstance(outcome, LimitReached) and run:
            # The failed check goes alone: inside a MaterializeResult it would still record a materialization.
            if not isinstance(outcome, Undecided):  # That stops again until it is settled, so a sensor may retry.
                context.instance.add_run_tags(context.run.run_id, {LIMIT_TAG: "true"})
            for mapping, spec in step.pairs:
                if dg.AssetCheckKey(spec.key, results.LIMIT) in context.selected_asset_check_keys:
                    report = run.report.mappings.get(step.step.name_of(mapping))
                    yield results.limit_reached(spec.key, report, str(outcome))
        raise failure(outcome)

    def rehearse(self, context: Context, step: StepSpecs, frame: Any = None) -> Events:
        """A dry run materializes nothing, so Dagster skips what comes after: the first step does the work of all."""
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

        outcome = attempt(load)
        self._log_warnings(context)
        if isinstance(outcome, GraphAssetsError):
            _session(context).failures[self.pipeline.plan.name] = step.name, outcome
            raise failure(outcome)
        for each in steps:
            for mapping, spec in each.pairs:
                if report := outcome.report.mappings.get(each.step.name_of(mapping)):
                    yield dg.AssetObservation(spec.key, "A dry run", metadata=results.counts(report))

    def run(self, context: Context) -> Run:
        """The Run that this process's steps share."""
        session, name = _session(context), self.pipeline.plan.name
        if name not in session.runs:
            run = session.stack.enter_context(self.new_run(context))
            run.check([each.step for each in self.steps_in_run(context)])
            session.runs[name] = run
        return session.runs[name]

    def new_run(self, context: Context) -> Run:
        address = self.pipeline.address(getattr(context.resources, self.graph_key).address())
        return Run(self.pipeline.plan, target_at(address), _session(context).options, run_id=context.run.run_id)

    def selected(self, context: Context, step: StepSpecs) -> list[Mapping]:
        keys = context.job_def.asset_layer.selected_asset_keys
        return [mapping for mapping, spec in step.pairs if spec.key in keys]

    def steps_in_run(self, context: Context) -> list[StepSpecs]:
        executed = {key.partition(".")[0] for key in context.run.step_keys_to_execute or ()}
        keys = context.job_def.asset_layer.selected_asset_keys
        return [
            each for each in self.steps if not keys.isdisjoint(each.keys) and (not executed or each.name in executed)
        ]

    def scope(self, context: Context, step: StepSpecs, frame: Any = None) -> Scope:
        scope = narrowed(replace(_session(context).scope, frame=frame), context, step.partitions)
        input, settings = step.step.struct.input, self.pipeline.settings(step.step.struct).partitions
        needed = scope.windows if input.splits_by_window and settings and not settings.allow_missing else ()
        if empty := [f"{window[0]:%Y-%m-%d %H:%M}" for window in needed if not _has_files(input, window)]:
            raise LoadError(f"{input.name} has no file for the partition of {', '.join(empty)}")
        return scope

    def _results(self, context: Context, step: StepSpecs, run: Run) -> Events:
        names = {step.step.name_of(mapping): mapping for mapping in step.step.mappings}
        reports = [run.report.mappings.get(name) or MappingReport(name, m.kind, m.label) for name, m in names.items()]
        scope = narrowed(Scope(), context, step.partitions)
        standings = run.standings(step.step, scope)
        for key, report, standing in zip(step.keys, reports, standings, strict=True):
            loaded = key in context.selected_asset_keys
            checks = list(results.warning_checks(key, report, standing))
            if loaded:  # Only a load can tell whether it stays within the limits.
                checks.append(results.within_limits(key, report))
            checks = [
                c for c in checks if dg.AssetCheckKey(key, c.check_name or "") in context.selected_asset_check_keys
            ]
            if loaded:
                metadata = results.materialized(
                    report, standing, step.origin, run.target.name, partition=scope != Scope()
                )
                version = dg.DataVersion(str(standing.changed))
                yield dg.MaterializeResult(asset_key=key, metadata=metadata, check_results=checks, data_version=version)
            else:
                yield from checks

    def _log_warnings(self, context: Context) -> None:
        session = _session(context)
        if run := session.runs.get(self.pipeline.plan.name):
            for warning in [each for each in run.report.warnings if each not in session.logged]:
                session.logged.add(warning)
                context.log.warning("%s", warning)


def attempt(work: Callable[[], _Result]) -> _Result | GraphAssetsError:
    """An error is returned, not chained: Dagster would store its cause, and a driver's words may hold a secret."""
    try:
        return work()
    except GraphAssetsError as error:
        return error


def failure(error: GraphAssetsError) -> dg.Failure:
    return dg.Failure(str(error), allow_retries=isinstance(error, LoadError) and not isinstance(error, LimitReached))


def refuse_second_sum(context: Context, run: Run, step: StepSpecs) -> None:
    """A retry of a log in full mode would start over, and add once more what the first attempt had added."""
    on_top = Stance.of(step.step.struct, run.mode).on_top
    if context.retry_number and on_top and any(each.write.accumulates for each in step.step.mappings):
        why = "a full reload under SUM or APPEND cannot be retried"
        raise ConfigError(Problem(step.name, why, "Finish it with an incremental run."))


def _session(context: Context) -> Session:
    return getattr(context.resources, SESSION_KEY)


def _has_files(input: Input, window: tuple[datetime, datetime]) -> bool:
    with source_for(input, Scope(windows=(window,))) as source:
        return bool(source.splits())
