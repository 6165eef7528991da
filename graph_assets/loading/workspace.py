"""Where a run's writes go: into the graph, or into a stage that is committed or discarded as a whole."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from graph_assets.environment import home
from graph_assets.errors import LoadError, Problem
from graph_assets.plan.plan import Plan, Struct, Unit
from graph_assets.tables.ledger import digest
from graph_assets.targets import target_at
from graph_assets.targets.base import Graph, Target
from graph_assets.targets.overlay import Overlay


class Workspace:
    """Opens the graph for a run, under its transaction's stage or its dry run's scratch graph.

    Its state is on disk, so the steps of a run, or the runs of a group, may be separate processes.
    """

    def __init__(self, plan: Plan, target: Target, run_id: str, dry_run: bool) -> None:
        self._target, self._transaction, self._run_id = target, plan.transaction, run_id
        self._scratch = (
            Path(tempfile.gettempdir(), f"graph-assets-dry-{digest(run_id, plan.name)}") if dry_run else None
        )
        self._keep_scratch = False
        self._stage = None
        if plan.transaction.unit is Unit.RUN and not (dry_run and plan.transaction.opens):
            group = plan.transaction.group
            self._stage = _stages(target) / (digest("group", group) if group else digest("run", plan.name))

    @property
    def staged(self) -> bool:
        return self._stage is not None and self._scratch is None

    @property
    def is_open(self) -> bool:
        """Whether this run's writes are in a stage that has yet to be committed."""
        return self.staged and self._opener() is not None

    def problems(self) -> list[Problem]:
        if self._stage and not self._transaction.opens and not self._stage.exists():
            message = f"the group {self._transaction.group!r} is not open"
            return [Problem("transaction", message, "Run the group's first job before this one.")]
        return []

    def begin(self) -> None:
        """Open the stage, dropping one that an earlier run left unfinished."""
        if self._stage and self._transaction.opens and self._opener() != self._run_id:
            _remove(self._stage)
            self._stage.mkdir(parents=True)
            (self._stage / "opener").write_text(self._run_id)

    @contextmanager
    def peek(self) -> Iterator[Graph]:
        """The graph as this run will find it, without creating anything."""
        with ExitStack() as stack:
            graph = stack.enter_context(self._target.open(create=False))
            if self._stage and not self._transaction.opens:
                graph = Overlay(graph, stack.enter_context(target_at(str(self._stage)).open(create=False)))
            yield graph

    @contextmanager
    def open(self) -> Iterator[Graph]:
        with ExitStack() as stack:
            graph = stack.enter_context(self._target.open(create=self._scratch is None))
            opener = self._opener()
            if self._stage and (opener is None or (self._transaction.opens and opener != self._run_id)):
                raise LoadError("another run has discarded this run's transaction")
            for folder in filter(None, (self._stage, self._scratch)):
                graph = Overlay(graph, stack.enter_context(target_at(str(folder)).open()))
            yield graph

    def commit(self) -> None:
        if self.staged and self._transaction.commits:
            with self.open() as graph:
                assert isinstance(graph, Overlay)
                graph.commit()
        if self._scratch or self._transaction.commits:
            self.discard()

    @contextmanager
    def keeping_scratch(self) -> Iterator[None]:
        """Keep a dry run's scratch graph until the block ends, so that it can be compared with the real one."""
        self._keep_scratch = True
        try:
            yield
        finally:
            self._keep_scratch = False
            self.discard()

    def discard(self) -> None:
        if self._scratch:
            if not self._keep_scratch:
                _remove(self._scratch)
        elif self._stage and (not self._transaction.opens or self._opener() == self._run_id):
            _remove(self._stage)

    def _opener(self) -> str | None:
        """The id of the run that opened the stage. None if no stage is open."""
        marker = self._stage / "opener" if self._stage else None
        return marker.read_text() if marker and marker.exists() else None


@contextmanager
def temporary_stage(graph: Graph) -> Iterator[Overlay]:
    """A stage that is gone afterwards, unless it was committed."""
    with tempfile.TemporaryDirectory(prefix="graph-assets-stage-") as folder, target_at(folder).open() as top:
        yield Overlay(graph, top)


def drop(target: Target) -> None:
    """Remove a graph's data, schema, progress and unfinished transactions."""
    with target.open(create=False) as graph:
        graph.clear()
    _remove(_stages(target))
    _remove(_record_ledgers(target))


def ledger_of(plan: Plan, struct: Struct, target: Target) -> Target:
    """Where a struct's ledger is: in the target, unless its rows go to a sink."""
    sink = next((each.sink for each in struct.mappings if each.sink), None)
    if sink is None:
        return target
    if sink.needs_target:
        return target_at(str(_record_ledgers(target) / digest(plan.name)))
    return target_at(str(home() / "records" / digest(plan.name, sink.name)))


def _record_ledgers(target: Target) -> Path:
    """The folder of checkpoints for records that were sent to this graph. It is dropped with the graph."""
    return target.folder / "records"


def _stages(target: Target) -> Path:
    return target.folder / "stages"


def _remove(folder: Path) -> None:
    if folder.exists():
        (folder / "opener").unlink(missing_ok=True)  # First, so that half a stage is never taken for a whole one.
        shutil.rmtree(folder)
