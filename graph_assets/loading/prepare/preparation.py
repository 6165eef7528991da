"""What a run does before its first row: it looks for mistakes, and brings the ledger and the schema up to date."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.loading.append.records import sink_problems
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger, read_manifest
from graph_assets.loading.options import Mode
from graph_assets.loading.prepare import pipelines
from graph_assets.loading.prepare.migration import (
    Migration,
    PropertyName,
    changed_labels,
    has_leftovers,
    written_properties,
)
from graph_assets.loading.prepare.preflight import Preflight, preflight
from graph_assets.loading.prepare.upgrade import adopt, upgrade
from graph_assets.loading.revise.commit import recover
from graph_assets.loading.workspace import Workspace
from graph_assets.plan.mapping import Columns
from graph_assets.plan.plan import Step, Struct
from graph_assets.plan.schema import Schema
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope
from graph_assets.targets.base import Graph, Target


class Preparation:
    """A run's checks before it writes, and its first writes."""

    def __init__(self, context: Context, target: Target, workspace: Workspace) -> None:
        self._context, self._plan, self._target, self._workspace = context, context.plan, target, workspace
        self._columns: dict[str, Columns | None] = {}  # By struct: those that were read ahead.
        self.dropped: set[PropertyName] = set()  # Properties that the mappings may no longer write.

    def check(self, steps: Sequence[Step], scope_of: Callable[[Struct], Scope]) -> None:
        """Raise ConfigError with every problem that shows without writing."""
        options, problems = self._context.options, self._workspace.problems()
        if options.mode is not Mode.FAILURES:
            for struct in {step.struct.id: step.struct for step in steps}.values():
                problems += self._check_input(struct, scope_of(struct))
        for step in steps:
            for sink in filter(None, (mapping.sink for mapping in step.mappings)):
                problems += sink_problems(sink, self._target, self._context.run_id, self._columns.get(step.struct.id))
        if self._plan.has_graph:
            try:
                with self._workspace.peek() as graph:
                    if not options.clear:
                        graph.claim(leave_marker=False)
                    problems += self._preflight(graph, Schema() if options.clear else graph.schema()).problems
            except LoadError:
                if not problems:  # Otherwise those come first: they can be mended without the graph.
                    raise
        if problems:
            raise ConfigError(*problems)

    def prepare(self, ledger: Ledger) -> None:
        """Upgrade and recover the ledger, register the pipeline, and migrate the schema."""
        context, graph = self._context, ledger.graph
        graph.claim(leave_marker=False)
        stored = graph.schema()
        result = self._preflight(graph, stored)
        if result.problems:
            raise ConfigError(*result.problems)
        upgrade(ledger)
        kept = [each for each in stored.labels if result.schema.label(each.kind, each.name)]
        pipelines.forget_removed_labels(ledger, ((each.kind, each.name) for each in kept))
        recover(context, ledger)
        pipelines.register(context, ledger)
        ledger.commit()
        if self._plan.defines_labels:
            needed = {(label.kind, label.name, name) for label in result.own.labels for name in label.types}
            self.dropped = written_properties(ledger, self._plan.name) - needed
            Migration(context, ledger, stored, result.schema).prepare()
        if result.schema != stored:
            graph.define(result.schema)
        graph.claim(leave_marker=True)
        adopt(context, ledger)

    def learn(self, struct: Struct, columns: Columns | None, ledger: Ledger) -> None:
        """Prepare again with the columns of a struct, which only its change events could tell."""
        if columns != self._columns.get(struct.id):
            self._columns[struct.id] = columns
            self.prepare(ledger)
            recover(self._context, ledger)

    def _check_input(self, struct: Struct, scope: Scope) -> list[Problem]:
        try:
            with source_for(struct.input, scope) as source:
                problems = source.problems()
                missing = [] if problems else source.missing_folders()
                if struct.bind_ahead and not problems and not struct.changes:
                    self._columns[struct.id] = source.columns()
        except ConfigError as error:
            return list(error.problems)
        options = self._context.options
        known = scope.known
        if (
            (problems or missing)
            and not known
            and struct.input.archives
            and options.mode is not Mode.ON_TOP
            and not options.clear
        ):
            # Files that were loaded may be gone by now. What that means is for the step to judge.
            with suppress(LoadError), self._workspace.peek() as graph:
                sources = read_manifest(graph).of_struct(self._plan.name, struct.id)
                known = tuple(each.parent or each.split for each in sources)
            return self._check_input(struct, replace(scope, known=known)) if known else problems
        # As when a disk is not mounted. That must not be taken for a folder whose files were deleted.
        lost = [folder for folder in missing if any(each.startswith(f"{folder}/") for each in known)]
        problems += [Problem(each, "there is no such folder", "If it is to be empty, make it again.") for each in lost]
        return problems

    def _preflight(self, graph: Graph, stored: Schema) -> Preflight:
        result = preflight(self._plan, stored, graph.capabilities, self._columns)
        if not result.problems and has_leftovers(result.schema, result.own):
            with Ledger(graph) as ledger:
                migration = Migration(self._context, ledger, stored, result.schema)
                result.schema = migration.without_leftovers(result.own, result.fixed)
        if not result.problems and self._plan.defines_labels and changed_labels(stored, result.schema):
            with Ledger(graph) as ledger:
                result.problems += Migration(self._context, ledger, stored, result.schema).problems()
        if not result.problems:
            result.problems += graph.problems(result.schema)
            result.warnings += graph.warnings(result.schema)
        for warning in (*self._plan.warnings, *result.warnings):
            self._context.warn(warning)
        return result
