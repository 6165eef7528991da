"""One run of a Plan against a target. Dagster's steps, the command line and `api` call this and nothing else."""

import copy
import logging
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Self

from graph_assets.errors import ConfigError, GraphAssetsError, LimitReached, LoadError, Undecided
from graph_assets.loading.append.records import load_records
from graph_assets.loading.changes.step import replicated
from graph_assets.loading.context import Context, Observer
from graph_assets.loading.failures.files import FailureFile
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Manifest
from graph_assets.loading.ledger.totals import totals_of
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.prepare import pipelines
from graph_assets.loading.prepare.migration import drop_unused
from graph_assets.loading.prepare.preparation import Preparation
from graph_assets.loading.prepare.upgrade import adopt, upgrade
from graph_assets.loading.read.limits import LimitTracker
from graph_assets.loading.report import MappingReport, Report, StepResult
from graph_assets.loading.revise.commit import recover
from graph_assets.loading.revise.links import reconnect
from graph_assets.loading.signals import uninterrupted
from graph_assets.loading.step import StepLoader, report_waiting
from graph_assets.loading.survey.listing import Listing, opened
from graph_assets.loading.survey.pinning import Pins
from graph_assets.loading.workspace import Workspace, ledger_of
from graph_assets.plan.inputs import window_name
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Limits, Plan, Step, Struct, Unit
from graph_assets.plan.schema import Kind
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.targets.base import Graph, Target
from graph_assets.targets.overlay import Overlay

_log = logging.getLogger(__name__)
_ALL = Scope()


class Run:
    """Loads a Plan into a target: `check`, then `load` for each step in order, then `finish`."""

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
        self.finished = False  # `finish` has committed the run, so nothing can undo it.
        tracker = LimitTracker(Limits() if self.mode is Mode.FAILURES else plan.limits)
        self._context = Context(plan, self.options, self.run_id, self.report, tracker, observer or Observer())
        self._preparation = Preparation(self._context, target, self.workspace)
        self._pins = Pins(plan)
        self._prepared = False
        self._manifests: dict[Graph, Manifest] = {}  # A cache of one: the graph that was last open.
        self._relinked = False  # Endpoints were checked for other programs' changes in this run.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None and self._prepared and not self.finished:
            self.workspace.discard()

    @property
    def writes_through(self) -> bool:
        return self._context.writes_through

    @property
    def has_read_enough(self) -> bool:
        return self._context.tracker.rows.total() >= (self.plan.limits.rows or float("inf"))

    def check(self, steps: Sequence[Step] | None = None, scope_of: Callable[[Struct], Scope] = lambda _: _ALL) -> None:
        """Raise ConfigError with every problem that shows before the first write. `steps` narrows the inputs."""
        self._preparation.check(self.plan.steps if steps is None else steps, scope_of)

    def load(self, step: Step, mappings: Sequence[Mapping] | None = None, scope: Scope = _ALL) -> list[MappingReport]:
        """Load one step, or some of its mappings. Raises LimitReached or LoadError, having discarded any stage."""
        mappings = step.mappings if mappings is None else mappings
        names = [step.name_of(each) for each in mappings]
        for name, mapping in zip(names, mappings, strict=True):
            self.report.mappings.setdefault(name, MappingReport(name, step.kind, mapping.label))
        reports = [self.report.mappings[name] for name in names]
        began = time.perf_counter()
        try:
            with self._failing(reports):
                step, scope = self._pinned(step, scope)
            with (
                self._failing(reports),
                opened(self._context, step.struct, scope) as (source, listing),
            ):
                if step.kind is Kind.RECORD:
                    self.writing = True
                    load_records(self._context, self.target, step, mappings, source, listing)
                else:
                    self._load(step, mappings, source, listing, shard=scope.shard)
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
        if self.mode is Mode.FAILURES:
            return None
        with self._failing([]):
            step, scope = self._pins.at_one_version(step, scope)
        with (
            self._failing([]),
            opened(self._context, step.struct, scope) as (source, listing),
            self._ledger() as ledger,
        ):
            if not ledger.graph.capabilities.shared:
                return None
            loader = StepLoader(self._context, ledger, step, step.mappings, source, self.mode)
            with self._publishing(step.struct, ledger.graph):
                loader.catch_up(relink=True)
                return loader.divide(listing(), size)

    def add_shards(self, step: Step, reports: Sequence[MappingReport], warnings: Sequence[str]) -> None:
        """Add the reports and warnings of a step's shards to this run's."""
        for mapping in step.mappings:
            name = step.name_of(mapping)
            self.report.mappings.setdefault(name, MappingReport(name, step.kind, mapping.label))
        self.report.warnings += [each for each in dict.fromkeys(warnings) if each not in self.report.warnings]
        for each in reports:
            self.report.mappings.setdefault(each.name, MappingReport(each.name, each.kind, each.label)).add(each)
        with self._failing([]), self._ledger() as ledger, self._publishing(step.struct, ledger.graph):
            report_waiting(self._context, ledger.graph, step, step.mappings)

    def end_step(self, step: Step) -> None:
        """Check the limit on the share of errors for this step alone, and reset the error counts."""
        reports = [report for each in step.mappings if (report := self.report.mappings.get(step.name_of(each)))]
        with self._failing(reports):
            self._context.tracker.check_fraction(max((each.read for each in reports), default=0))
        self._context.tracker.errors.clear()

    def finish(self) -> None:
        """After the last step: relink edges to changed vertices, check the share of errors, and commit any stage."""
        with self._failing(list(self.report.mappings.values())):
            if self.plan.has_graph:
                with self._ledger() as ledger:
                    if reconnect(self._context, ledger):
                        self._publish(self.plan.structs, ledger.graph)
                    drop_unused(ledger, self._preparation.dropped)
            self._context.tracker.check_fraction()
            with uninterrupted():
                self.workspace.commit()
                self.finished = True

    def load_all(self) -> Report:
        """The whole run, without Dagster."""
        self.check()
        with self.target.kept_open():
            for step in self.plan.steps:
                self.load(step)
            self.finish()
        return self.report

    def take_back(self, struct: str | None) -> bool:
        """Remove the pipeline's part of the graph, or one struct's. Returns whether it had any."""
        with self.target.open(create=False) as graph, graph.lock(), Ledger(graph, self.run_id) as ledger:
            graph.claim(leave_marker=False)
            upgrade(ledger)
            recover(self._context, ledger)
            former = (
                None
                if self.plan.name in ledger.manifest.pipelines
                else pipelines.entry_before_renaming(self.plan, ledger)
            )
            adopt(self._context, ledger)
            found = pipelines.take_back(self._context, ledger, former.id if former else self.plan.name, struct)
            reconnect(self._context, ledger)
            self._publish((each for each in self.plan.structs if struct in (None, each.id)), graph)
        return found

    def result_of(self, step: Step, scope: Scope = _ALL) -> StepResult:
        """The step's counts in this run, and its totals over all runs within the partitions of `scope`."""
        if self.options.dry_run:
            return self._counts_of(step)
        windows, names = [window_name(start) for start, _ in scope.windows], map(step.name_of, step.mappings)
        staged = step.kind is not Kind.RECORD and self.workspace.is_open
        opening = self.workspace.open() if staged else ledger_of(self.plan, step.struct, self.target).open(create=False)
        with opening as graph, self._ledger_in(graph) as ledger:
            totals = tuple(totals_of(ledger, self.plan.name, name, windows, scope.splits) for name in names)
        return replace(self._counts_of(step), totals=totals)

    def failure_of(self, step: Step, error: GraphAssetsError) -> StepResult:
        return replace(self._counts_of(step), error=error)

    def next_run(self, structs: tuple[Struct, ...]) -> "Run":
        """The next run of a continuous load, for its streams. Counts and limits carry on."""
        next_run = Run(
            replace(self.plan, structs=structs), self.target, replace(self.options, mode=Mode.INCREMENTAL, clear=False)
        )
        self._context.tracker.carry_on()
        next_run.report = self.report
        next_run._context = replace(self._context, plan=next_run.plan, options=next_run.options, run_id=next_run.run_id)
        return next_run

    def _counts_of(self, step: Step) -> StepResult:
        names, reports = map(step.name_of, step.mappings), self.report.mappings
        own = {name: copy.deepcopy(reports[name]) for name in names if name in reports}
        return StepResult(self.target.name, own, tuple(self.report.warnings))

    def _load(
        self, step: Step, mappings: Sequence[Mapping], source: Source, listing: Callable[[], Listing], *, shard: bool
    ) -> None:
        with self._ledger(shard=shard) as ledger:
            if step.struct.changes:
                with replicated(self._context, ledger, step, mappings, source) as (table_step, table):
                    self._preparation.learn(step.struct, table.columns(), ledger)
                    loader = StepLoader(self._context, ledger, table_step, mappings, table, self.mode)
                    rows = Listing(table.splits(), {table_step.struct.input.name})
                    self._follow(ledger, step, mappings, loader, lambda: rows)
            elif shard:  # `divide` has done whatever the mode asks beyond reading.
                StepLoader(self._context, ledger, step, mappings, source, Mode.INCREMENTAL).load_shard(listing())
            else:
                loader = StepLoader(self._context, ledger, step, mappings, source, self.mode)
                self._follow(ledger, step, mappings, loader, listing)

    def _follow(
        self,
        ledger: Ledger,
        step: Step,
        mappings: Sequence[Mapping],
        loader: StepLoader,
        listing: Callable[[], Listing],
    ) -> None:
        with self._publishing(step.struct, ledger.graph):
            loader.catch_up(relink=not self._relinked)
            self._relinked |= step.kind is Kind.EDGE
            if self.mode is not Mode.FAILURES:
                loader.load(listing(), lambda stage: self._publishing(step.struct, stage, adopts=False))
        report_waiting(self._context, ledger.graph, step, mappings)

    def _pinned(self, step: Step, scope: Scope) -> tuple[Step, Scope]:
        if self.mode is not Mode.FAILURES:  # That mode reads no input.
            step, scope = self._pins.at_one_version(step, scope)
            scope = self._pins.with_end_offsets(step, scope)
        return step, replace(scope, raw=True, splits=None) if step.struct.changes else scope

    @contextmanager
    def _ledger(self, *, shard: bool = False) -> Iterator[Ledger]:
        """The open graph, locked against other runs. On first use it is cleared if so asked, and given its schema."""
        first, self._prepared = not self._prepared and not shard, True
        if first:
            self.workspace.begin()
        with self.workspace.open() as graph, ExitStack() as stack:
            if not shard:
                stack.enter_context(graph.lock())
            if first and self.options.clear:
                graph.clear()
                self._manifests = {}
            ledger = stack.enter_context(self._ledger_in(graph))
            if first:
                self._preparation.prepare(ledger)
            self.writing = True
            if not shard:
                recover(self._context, ledger)
            yield ledger

    @contextmanager
    def _ledger_in(self, graph: Graph) -> Iterator[Ledger]:
        """The graph's ledger, with the last step's manifest if that is still valid.

        It is if the target was kept open: that gives the same Graph object again, and has kept other writers out.
        """
        manifest, self._manifests = self._manifests.get(graph), {}
        with Ledger(graph, self.run_id, self.options.chunk_rows, manifest) as ledger:
            yield ledger
        if graph.capabilities.private and ledger.is_committed:
            self._manifests = {graph: ledger.manifest}

    def _publish(self, structs: Iterable[Struct], graph: Graph) -> None:
        for struct in structs:
            with self._publishing(struct, graph):
                pass

    @contextmanager
    def _publishing(self, struct: Struct, graph: Graph, *, adopts: bool = True) -> Iterator[None]:
        """Keep the struct's failure file up to date around the block. With `adopts`, read the user's edits first."""
        # A user's repairs are stored below any stage, so that a rollback does not lose them.
        lasting = graph.base if isinstance(graph, Overlay) and self.workspace.staged else graph
        with FailureFile(self.plan, struct, self.target.name).synced(self._context, graph, lasting if adopts else None):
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
            if self.finished and isinstance(error, KeyboardInterrupt):
                raise
            self.workspace.discard()
            if isinstance(error, LimitReached) and not isinstance(error, Undecided):
                example = next((f"\n  {report.name}: {report.sample[0]}" for report in reports if report.sample), "")
                error.args = (f"{error}{example}",)
            if isinstance(error, LoadError) and self.plan.transaction.unit is not Unit.CHUNK:
                error.args = (f"{error}\n  The open transaction was undone.",)
            self.report.error = str(error) if isinstance(error, GraphAssetsError) else type(error).__name__
            raise
