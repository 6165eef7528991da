"""One step: brings the graph up to date with one struct's vertices, or with its edges."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from graph_assets.loading.context import Context
from graph_assets.loading.failures.repairs import apply_repairs
from graph_assets.loading.follower import Follower
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.totals import count_waiting
from graph_assets.loading.options import Mode
from graph_assets.loading.read.reader import Reader
from graph_assets.loading.revise.compaction import compact
from graph_assets.loading.revise.links import reconnect
from graph_assets.loading.survey.handling import InputHandling
from graph_assets.loading.survey.listing import Listing
from graph_assets.loading.survey.survey import Survey
from graph_assets.plan.mapping import Mapping, MissingEndpoint
from graph_assets.plan.plan import InputKind, Step
from graph_assets.plan.schema import Kind
from graph_assets.sources.base import Source, Split
from graph_assets.tables.ledger import REJECTS, Cause
from graph_assets.targets.base import Graph


class StepLoader:
    """Takes one step through its phases: repairs, the survey, revising or appending, and compaction."""

    def __init__(
        self, context: Context, ledger: Ledger, step: Step, mappings: Sequence[Mapping], source: Source, mode: Mode
    ) -> None:
        self._context, self._ledger, self._step, self._mappings, self._mode = context, ledger, step, mappings, mode
        self._reader = Reader(context, step, source, ledger.graph.capabilities.chunk_rows)
        self._handling = InputHandling.of(step.struct, mode)

    def catch_up(self, *, relink: bool) -> None:
        """Before any new row: load the edges whose vertices have arrived, and apply repairs.

        With `relink`, endpoints are looked up again even if we changed no vertex, since another program may have.
        """
        context, retry = self._context, self._mode is Mode.FAILURES
        if self._step.kind is Kind.EDGE:
            anyway = relink and (retry or not self._ledger.graph.capabilities.private)
            reconnect(context, self._ledger, anyway=anyway, only_waiting=self._handling.on_top)
        context.observer.started(self._step, [], context.report)
        apply_repairs(context, self._ledger, self._reader, self._mappings, retry=retry)

    def load(self, listing: Listing, publishing: Callable[[Graph], AbstractContextManager[None]]) -> None:
        try:
            self._follower(listing).load(publishing)
        finally:
            self._reader.warn_of_skips()
        names = set(map(self._step.name_of, self._mappings))
        sources = self._ledger.manifest.of_struct(self._context.plan.name, self._step.struct.id)
        is_log = self._handling.declared == (InputKind.LOG,)
        compact(self._context, self._ledger, [each for each in sources if each.mapping in names], is_log=is_log)

    def divide(self, listing: Listing, size: int) -> list[Split] | None:
        """See `Run.divide`."""
        return self._follower(listing, size).prepare_shards()

    def load_shard(self, listing: Listing) -> None:
        try:
            self._follower(listing).load_shard()
        finally:
            self._reader.warn_of_skips()

    def _follower(self, listing: Listing, size: int | None = None) -> Follower:
        survey = Survey(self._context, self._ledger, self._step, self._reader.source, self._handling)
        listing = replace(listing, splits=survey.parts(listing.splits, size))
        self._context.observer.started(self._step, listing.splits, self._context.report)
        findings = survey.findings(self._mappings, listing)
        return Follower(self._context, self._ledger, self._reader, self._handling, self._mappings, findings)


def report_waiting(context: Context, graph: Graph, step: Step, mappings: Sequence[Mapping]) -> None:
    """Put the number of edges that still wait for an endpoint into each mapping's report."""
    for name in (step.name_of(each) for each in mappings if each.endpoints.missing is MissingEndpoint.WAIT):
        waiting = read_entries(graph, REJECTS, pipeline=context.plan.name, mapping=name, cause=Cause.WAITING.value)
        context.report.mappings[name].still_waiting = count_waiting(waiting)
