"""Fixes how far a run reads the inputs that may change while it runs, so that its steps agree."""

from contextlib import suppress
from dataclasses import replace

from graph_assets.errors import GraphAssetsError
from graph_assets.plan.plan import InputKind, Plan, Step
from graph_assets.plan.schema import Kind
from graph_assets.sources import source_for
from graph_assets.sources.base import Scope


class Pins:
    """The table versions and end offsets that one run has fixed."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._versions: dict[str, int | None] = {}  # Of lake tables, by struct.
        self._ends: dict[str, dict[str, int]] | None = None  # The end offsets of streams of edges, by struct.

    def at_one_version(self, step: Step, scope: Scope) -> tuple[Step, Scope]:
        """A lake table is a snapshot whatever its `kind`, and all of a run's steps read all of one version."""
        struct = step.struct
        if struct.id not in self._versions:
            with source_for(struct.input) as source:
                self._versions[struct.id] = source.table_version()
        if (version := self._versions[struct.id]) is None:
            return step, scope
        scope = replace(scope, version=version, splits=scope.splits if scope.shard else None)
        return replace(step, struct=replace(struct, kinds=(InputKind.SNAPSHOT,))), scope

    def with_end_offsets(self, step: Step, scope: Scope) -> Scope:
        """Fix the end offsets of edge streams before any vertex is read, so that no edge is newer than the vertices."""
        if scope.ends:
            return scope
        if self._ends is None:
            self._ends = {}
            edges = (each.struct for each in self._plan.steps if each.kind is Kind.EDGE)
            for struct in (each for each in edges if each.input.is_stream):
                # An input that cannot be reached says so in its own step, which this run may not even have.
                with suppress(GraphAssetsError), source_for(struct.input) as source:
                    self._ends[struct.id] = dict(source.ends())
        return replace(scope, ends=self._ends.get(step.struct.id, {})) if step.kind is Kind.EDGE else scope
