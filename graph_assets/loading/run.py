"""One run of a Plan against a target. Dagster's steps, and so the command line, call this and nothing else."""

import logging
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Self

from graph_assets.errors import ConfigError, GraphAssetsError, LimitReached, LoadError, Problem, Undecided
from graph_assets.loading import pipelines
from graph_assets.loading.append.records import load_records, sink_problems
from graph_assets.loading.context import Context, Observer
from graph_assets.loading.failures.files import FailureFile
from graph_assets.loading.failures.repairs import apply_repairs
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger, read_manifest
from graph_assets.loading.ledger.standing import Standing, count_waiting, standing_of
from graph_assets.loading.migration import Migration, PropertyName, changed_labels, drop_unused, written_properties
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.preflight import Preflight, preflight
from graph_assets.loading.read.limits import Tally
from graph_assets.loading.read.reader import Reader
from graph_assets.loading.report import MappingReport, Report
from graph_assets.loading.revise.commit import recover
from graph_assets.loading.revise.compaction import compact
from graph_assets.loading.revise.links import reconnect
from graph_assets.loading.step import StepLoader
from graph_assets.loading.survey.listing import Listing, opened
from graph_assets.loading.survey.stance import Stance
from graph_assets.loading.survey.survey import Survey
from graph_assets.loading.upgrade import adopt, upgrade
from graph_assets.loading.workspace import Workspace, ledger_of
from graph_assets.plan.inputs import window_name
from graph_assets.plan.mapping import Columns, Mapping, MissingEndpoint
from graph_assets.plan.plan import InputKind, Limits, Plan, Step, Struct, Unit
from graph_assets.plan.schema import Kind, Schema
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope, Split
from graph_assets.tables.ledger import REJECTS, Cause
from graph_assets.targets.base import Graph, Target
from graph_assets.targets.overlay import Overlay

_log = logging.getLogger(__name__)
_ALL = Scope()


class Run:
    def __init__(
        self,
        plan: Plan,
        target: Target,
        options: RunOptions | None = None,
        run_id: str | None = None,
        observer: Observer | None = None,
    ) -> None:
        options = options or RunOptions()
        self.mode = options.mode or (Mode.INCREMENTAL if plan.incremental else Mode.ON_TOP)
        self.plan, self.target, self.options = plan, target, replace(options, mode=self.mode)
        self.run_id = run_id or str(uuid.uuid4())
        self.report = Report(plan.name, target.name, self.run_id, options.dry_run)
        self.workspace = Workspace(plan, target, self.run_id, options.dry_run)
        self.writing = False  # The first write has begun.
        tally = Tally(Limits() if self.mode is Mode.FAILURES else plan.limits)
        self._context = Context(plan, self.options, self.run_id, self.report, tally, observer or Observer())
        self._columns: dict[str, Columns | None] = {}
        self._ends: dict[str, dict[str, int]] | None = None
        self._versions: dict[str, int | None] = {}  # Of lake tables, by struct.
        self._prepared = False
        self._dropped: set[PropertyName] = set()  # Properties that the mappings may no longer write.
        self._relinked = False  # Since other programs last had a chance to change vertices.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None and self._prepared:
            self.workspace.discard()

    @property
    def writes_through(self) -> bool:
        return self._context.writes_through

    @property
    def has_read_enough(self) -> bool:
        return self._context.tally.rows.total() >= (self.plan.limits.rows or float("inf"))

    def check(self, steps: Sequence[Step] | None = None, scope_of: Callable[[Struct], Scope] = lambda _: _ALL) -> None:
        """Raise ConfigError with every problem that shows before the first write. `steps` narrows the inputs."""
        steps = self.plan.steps if steps is None else steps
        problems = self.workspace.problems()
        if self.mode is not Mode.FAILURES:
            for struct in {step.struct.id: step.struct for step in steps}.values():
                problems += self._check_input(struct, scope=scope_of(struct))
        for step in steps:
            for sink in filter(None, (mapping.sink for mapping in step.mappings)):
                problems += sink_problems(sink, self.target, self.run_id, self._columns.get(step.struct.id))
        if self._has_graph:
            try:
                with self.workspace.peek() as graph:
                    problems += self._preflight(graph, Schema() if self.options.clear else graph.schema()).problems
            except LoadError:
                if not problems:  # Otherwise those come first: they can be mended without the graph.
                    raise
        if problems:
            raise ConfigError(*problems)

    def load(self, step: Step, mappings: Sequence[Mapping] | None = None, scope: Scope = _ALL) -> list[MappingReport]:
        """Raises LimitReached or LoadError, having discarded any stage."""
        mappings = step.mappings if mappings is None else mappings
        names = [step.name_of(each) for each in mappings]
        for name, mapping in zip(names, mappings, strict=True):
            self.report.mappings.setdefault(name, MappingReport(name, step.kind, mapping.label))
        reports = [self.report.mappings[name] for name in names]
        began = time.perf_counter()
        try:
            with self._failing(reports):
                step, scope = self._at_one_version(step, scope)
            with (
                self._failing(reports),
                opened(self._context, step.struct, self._bounded(step, scope)) as (source, listing),
            ):
                if step.kind is Kind.RECORD:
                    self.writing = True
                    load_records(self._context, self.target, step, mappings, source, listing)
                else:
                    with self._ledger(shard=scope.shard) as ledger:
                        self._load(
                            ledger,
                            Reader(self._context, step, source, ledger.graph.capabilities.chunk_rows),
                            mappings,
                            listing,
                            scope,
                        )
        finally:
            for report in reports:
                report.seconds += time.perf_counter() - began
                counts = (report.read, report.loaded, report.skipped, report.rejected, report.written, report.removed)
                _log.info(
                    "%s: %d read, %d loaded, %d skipped, %d rejected; %d written, %d removed", report.name, *counts
                )
        return reports

    def divide(self, step: Step, scope: Scope, size: int) -> list[Split] | None:
        """The splits, cut into ranges of about `size`, for shards to load. None if the step must be done in one."""
        with self._failing([]):
            step, scope = self._at_one_version(step, scope)
        stance = Stance.of(step.struct, self.mode)
        with (
            self._failing([]),
            opened(self._context, step.struct, scope) as (source, listing),
            self._ledger() as ledger,
        ):
            if not ledger.graph.capabilities.shared or self.mode is Mode.FAILURES:
                return None
            reader = Reader(self._context, step, source, ledger.graph.capabilities.chunk_rows)
            self._catch_up(ledger, reader, step.mappings)
            survey = Survey(self._context, ledger, step, source, stance)
            whole = listing()
            parts = survey.parts(whole.splits, size)
            findings = survey.findings(step.mappings, replace(whole, splits=parts))
            return StepLoader(self._context, ledger, reader, stance, step.mappings, findings).prepare_shards()

    def add_shards(self, step: Step, reports: Sequence[MappingReport], warnings: Sequence[str]) -> None:
        """Take in what the shards of a step did, as if this run had."""
        for mapping in step.mappings:
            name = step.name_of(mapping)
            self.report.mappings.setdefault(name, MappingReport(name, step.kind, mapping.label))
        self.report.warnings += [each for each in dict.fromkeys(warnings) if each not in self.report.warnings]
        for each in reports:
            self.report.mappings.setdefault(each.name, MappingReport(each.name, each.kind, each.label)).add(each)
        with self._failing([]), self._ledger() as ledger, self._publishing(step.struct, ledger.graph):
            self._count_waiting(ledger, step, step.mappings)

    def end_step(self, step: Step) -> None:
        """Judge the share of errors for this step alone, and let the next one start with none."""
        reports = [report for each in step.mappings if (report := self.report.mappings.get(step.name_of(each)))]
        with self._failing(reports):
            self._context.tally.check_fraction(max((each.read for each in reports), default=0))
        self._context.tally.errors.clear()

    def finish(self) -> None:
        """After the last step: bring the edges up to date with the vertices, judge the share of errors, and commit."""
        with self._failing(list(self.report.mappings.values())):
            if self._has_graph:
                with self._ledger() as ledger:
                    if reconnect(self._context, ledger):
                        for struct in self.plan.structs:
                            with self._publishing(struct, ledger.graph):
                                pass
                    drop_unused(ledger, self._dropped)
            self._context.tally.check_fraction()
            self.workspace.commit()

    def load_all(self) -> Report:
        """The whole run, without Dagster."""
        self.check()
        for step in self.plan.steps:
            self.load(step)
        self.finish()
        return self.report

    def take_back(self, struct: str | None) -> bool:
        """Remove the pipeline's part of the graph, or one struct's. Returns whether it had any."""
        with self.target.open(create=False) as graph, graph.turn(), Ledger(graph, self.run_id) as ledger:
            graph.claim(mark=False)
            upgrade(ledger)
            recover(self._context, ledger)
            former = None if self.plan.name in ledger.manifest.pipelines else pipelines.former_self(self.plan, ledger)
            adopt(self._context, ledger)
            found = pipelines.take_back(self._context, ledger, former.id if former else self.plan.name, struct)
            reconnect(self._context, ledger)
            for each in (each for each in self.plan.structs if struct in (None, each.id)):
                FailureFile(self.plan, each, self.target.name).publish(graph)
        return found

    def standings(self, step: Step, scope: Scope = _ALL) -> list[Standing]:
        """Of each of the step's mappings, within the partitions of `scope`."""
        windows = [window_name(start) for start, _ in scope.windows]
        staged = step.kind is not Kind.RECORD and self.workspace.is_open
        opening = self.workspace.open() if staged else ledger_of(self.plan, step.struct, self.target).open(create=False)
        with opening as graph, Ledger(graph) as ledger:
            return [
                standing_of(ledger, self.plan.name, step.name_of(each), windows, scope.splits) for each in step.mappings
            ]

    def sequel(self, structs: tuple[Struct, ...]) -> "Run":
        """The next run of a continuous load, for its streams. Counts and limits carry on."""
        sequel = Run(replace(self.plan, structs=structs), self.target, replace(self.options, mode=Mode.INCREMENTAL, clear=False))
        self._context.tally.carry_on()
        sequel.report = self.report
        sequel._context = replace(self._context, plan=sequel.plan, options=sequel.options, run_id=sequel.run_id)
        return sequel

    @property
    def _has_graph(self) -> bool:
        return bool(self.plan.schema) or any(step.kind is not Kind.RECORD for step in self.plan.steps)

    def _load(
        self, ledger: Ledger, reader: Reader, mappings: Sequence[Mapping], listing: Callable[[], Listing], scope: Scope
    ) -> None:
        context, step = self._context, reader.step
        stance = Stance.of(step.struct, Mode.INCREMENTAL if scope.shard else self.mode)  # `divide` did the rest.
        with ExitStack() as stack:
            stack.callback(reader.warn_of_skips)
            if not scope.shard:
                stack.enter_context(self._publishing(step.struct, ledger.graph))
                self._catch_up(ledger, reader, mappings)
            if self.mode is not Mode.FAILURES:
                survey, listed = Survey(context, ledger, step, reader.source, stance), listing()
                listed = replace(listed, splits=survey.parts(listed.splits))
                context.observer.started(step, listed.splits, self.report)
                loader = StepLoader(context, ledger, reader, stance, mappings, survey.findings(mappings, listed))
                if scope.shard:
                    loader.load_shard()
                    return
                loader.load(lambda stage: self._publishing(step.struct, stage, adopts=False))
                names = set(map(step.name_of, mappings))
                own = [
                    each for each in ledger.manifest.of_struct(self.plan.name, step.struct.id) if each.mapping in names
                ]
                compact(context, ledger, own, is_log=stance.declared == (InputKind.LOG,))
            self._count_waiting(ledger, step, mappings)

    def _catch_up(self, ledger: Ledger, reader: Reader, mappings: Sequence[Mapping]) -> None:
        """Older rows come first: edges whose vertices have arrived, and repairs."""
        if reader.step.kind is Kind.EDGE:
            anyway = not self._relinked and (self.mode is Mode.FAILURES or not ledger.graph.capabilities.private)
            reconnect(
                self._context, ledger, anyway=anyway, only_waiting=Stance.of(reader.step.struct, self.mode).on_top
            )
            self._relinked = True
        self._context.observer.started(reader.step, [], self.report)
        apply_repairs(self._context, ledger, reader, mappings, retry=self.mode is Mode.FAILURES)

    def _count_waiting(self, ledger: Ledger, step: Step, mappings: Sequence[Mapping]) -> None:
        for name in (step.name_of(each) for each in mappings if each.endpoints.missing is MissingEndpoint.WAIT):
            waiting = read_entries(
                ledger.graph, REJECTS, pipeline=self.plan.name, mapping=name, cause=Cause.WAITING.value
            )
            self.report.mappings[name].still_waiting = count_waiting(waiting)

    def _at_one_version(self, step: Step, scope: Scope) -> tuple[Step, Scope]:
        """A lake table is a snapshot whatever its `kind`, and all of a run's steps read all of one version."""
        struct = step.struct
        if struct.id not in self._versions and self.mode is not Mode.FAILURES:
            with source_for(struct.input) as source:
                self._versions[struct.id] = source.table_version()
        if (version := self._versions.get(struct.id)) is None:
            return step, scope
        scope = replace(scope, version=version, splits=scope.splits if scope.shard else None)
        return replace(step, struct=replace(struct, kinds=(InputKind.SNAPSHOT,))), scope

    def _bounded(self, step: Step, scope: Scope) -> Scope:
        """A stream of edges ends where it did before any vertex was read, or it would outrun its vertices."""
        if scope.ends or self.mode is Mode.FAILURES:
            return scope
        if self._ends is None:
            self._ends = {}
            for struct in (
                each.struct for each in self.plan.steps if each.kind is Kind.EDGE and each.struct.input.is_stream
            ):
                # An input that cannot be reached says so in its own step, which this run may not even have.
                with suppress(GraphAssetsError), source_for(struct.input) as source:
                    self._ends[struct.id] = dict(source.ends())
        return replace(scope, ends=self._ends.get(step.struct.id, {})) if step.kind is Kind.EDGE else scope

    def _check_input(self, struct: Struct, known: tuple[str, ...] = (), scope: Scope = _ALL) -> list[Problem]:
        try:
            with source_for(struct.input, replace(scope, known=known)) as source:
                problems = source.problems()
                if struct.bind_ahead and not problems:
                    self._columns[struct.id] = source.columns()
        except ConfigError as error:
            return list(error.problems)
        if problems and not known and struct.input.archives and self.mode is not Mode.ON_TOP and not self.options.clear:
            # Files that were loaded may be gone by now. What that means is for the step to judge.
            with suppress(LoadError), self.workspace.peek() as graph:
                sources = read_manifest(graph).of_struct(self.plan.name, struct.id)
                known = tuple(each.parent or each.split for each in sources)
            return self._check_input(struct, known) if known else problems
        return problems

    def _preflight(self, graph: Graph, stored: Schema) -> Preflight:
        result = preflight(self.plan, stored, graph.capabilities, self._columns)
        if not result.problems and self.plan.defines_labels and changed_labels(stored, result.schema):
            with Ledger(graph) as ledger:
                result.problems += Migration(self._context, ledger, stored, result.schema).problems()
        if not result.problems:
            result.problems += graph.problems(result.schema)
            result.warnings += graph.warnings(result.schema)
        for warning in (*self.plan.warnings, *result.warnings):
            self._context.warn(warning)
        return result

    @contextmanager
    def _ledger(self, *, shard: bool = False) -> Iterator[Ledger]:
        """The open graph, locked against other runs. On first use it is cleared if so asked, and given its schema."""
        first, self._prepared = not self._prepared and not shard, True
        if first:
            self.workspace.begin()
        with self.workspace.open() as graph, ExitStack() as stack:
            if not shard:
                stack.enter_context(graph.turn())
            if first and self.options.clear:
                graph.clear()
            ledger = stack.enter_context(Ledger(graph, self.run_id, self.options.chunk_rows))
            if first:
                self._prepare(ledger)
            self.writing = True
            if not shard:
                recover(self._context, ledger)
            yield ledger

    def _prepare(self, ledger: Ledger) -> None:
        ledger.graph.claim(mark=False)
        stored = ledger.graph.schema()
        result = self._preflight(ledger.graph, stored)
        if result.problems:
            raise ConfigError(*result.problems)
        upgrade(ledger)
        kept = [each for each in stored.labels if result.schema.label(each.kind, each.name)]
        pipelines.forget_removed_labels(ledger, ((each.kind, each.name) for each in kept))
        recover(self._context, ledger)
        pipelines.enrol(self._context, ledger)
        ledger.commit()
        if self.plan.defines_labels:
            needed = {(label.kind, label.name, name) for label in result.own.labels for name in label.types}
            self._dropped = written_properties(ledger, self.plan.name) - needed
            Migration(self._context, ledger, stored, result.schema).prepare()
        if result.schema != stored:
            ledger.graph.define(result.schema)
        ledger.graph.claim(mark=True)
        adopt(self._context, ledger)

    @contextmanager
    def _publishing(self, struct: Struct, graph: Graph, *, adopts: bool = True) -> Iterator[None]:
        # Edits are taken in outside any stage, for discarding that must not undo a user's repairs.
        lasting = graph.base if isinstance(graph, Overlay) and self.workspace.staged else graph
        with FailureFile(self.plan, struct, self.target.name).kept_up(
            self._context, graph, lasting if adopts else None
        ):
            yield

    @contextmanager
    def _failing(self, reports: Sequence[MappingReport]) -> Iterator[None]:
        """On any fault: undo the stage, and say why in the report."""
        try:
            try:
                yield
            except OSError as error:
                raise LoadError(f"{error.filename or 'a file'}: {error.strerror or error}") from error
            except ConfigError as error:
                if self.writing:  # Too late for exit code 2, which promises that nothing was written.
                    raise LoadError(str(error)) from error
                raise
        except BaseException as error:
            self.workspace.discard()
            if isinstance(error, LimitReached) and not isinstance(error, Undecided):
                example = next((f"\n  {report.name}: {report.sample[0]}" for report in reports if report.sample), "")
                error.args = (f"{error}{example}",)
            if isinstance(error, LoadError) and self.plan.transaction.unit is not Unit.CHUNK:
                error.args = (f"{error}\n  The open transaction was undone.",)
            self.report.error = str(error) if isinstance(error, GraphAssetsError) else type(error).__name__
            raise
