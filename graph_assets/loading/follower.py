"""Acts on what a survey found: revises what has changed, and appends what comes last."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from graph_assets.errors import LimitReached, Undecided
from graph_assets.loading.append.appender import Appender
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role
from graph_assets.loading.read.reader import Reader
from graph_assets.loading.revise.commit import commit, count_rejects
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.guards import guard
from graph_assets.loading.revise.kinds import KindInterpreter, takes_back
from graph_assets.loading.revise.refold import work_out
from graph_assets.loading.revise.revision import Revision
from graph_assets.loading.revise.spooling import Spooler
from graph_assets.loading.survey.findings import Finding, Found, Pass, passes
from graph_assets.loading.survey.handling import InputHandling
from graph_assets.loading.survey.ordering import last_passes, placed
from graph_assets.loading.workspace import temporary_stage
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import Unit
from graph_assets.sources.base import Split
from graph_assets.targets.base import Graph

_WHAT_HAPPENED = {
    Found.REWRITTEN: "was rewritten",
    Found.PATCHED: "has changed or deleted rows",
    Found.EMPTIED: "is gone",
    Found.VANISHED: "is gone",
    Found.REREAD: "has an edited mapping, beside rows that cannot be read again",
}
_MOST_NAMED = 3


class Follower:
    """Loads one step's passes. Those whose rows sort last are appended, and the others make one revision."""

    def __init__(
        self,
        context: Context,
        ledger: Ledger,
        reader: Reader,
        handling: InputHandling,
        mappings: Sequence[Mapping],
        findings: Sequence[Finding],
    ) -> None:
        self._context, self._ledger, self._reader, self._handling = context, ledger, reader, handling
        self._findings = placed(findings, ledger.manifest, on_top=handling.on_top)
        names = set(map(reader.step.name_of, mappings))
        own = [
            each for each in ledger.manifest.of_struct(context.plan.name, handling.struct.id) if each.mapping in names
        ]
        self._interpreter = KindInterpreter(ledger, handling, self._findings, own)
        self._passes = passes(self._findings)
        self._mapping_count = len({each.new.mapping for each in self._findings if each.new})
        self._needs_all_rows = self._interpreter.needs_all_rows
        self._last: list[Pass] = []
        if not self._needs_all_rows:
            self._last = last_passes(self._passes, self._findings, ledger.manifest, ledger.graph.schema())

    def prepare_shards(self) -> list[Split] | None:
        """Do all but the reading, and return the splits that need it. None if they cannot just be appended."""
        if self._needs_all_rows or len(self._last) < len(self._passes):
            return None
        self._revise([])
        return [each.split for each in self._passes]

    def load(self, publishing: Callable[[Graph], AbstractContextManager[None]]) -> None:
        """Within `publishing`, a stage's rejects reach the failure file even if the stage is rolled back."""
        self._revise(self._passes[: len(self._passes) - len(self._last)])
        if not self._last:
            return
        appender = Appender(self._context, self._ledger, self._reader, shard=False)
        if self._context.plan.transaction.unit is Unit.SPLIT:
            for one in self._last:
                with temporary_stage(self._ledger.graph) as stage, self._ledger.through(stage), publishing(stage):
                    sources = appender.append(one, alone=False)
                    stage.commit()
                self._drop_repeated_history(one, sources)
        else:
            for one, sources in appender.append_all(self._last, self._is_alone):
                self._drop_repeated_history(one, sources)
        appender.finish()

    def load_shard(self) -> None:
        """Other shards have the splits in between, and no key is in two, so the order among them does not count."""
        if any(each.found not in (Found.NEW, Found.GROWN, Found.SAME) or each.again for each in self._findings):
            raise Undecided(f"{self._handling.struct.id} has changed since it was divided among shards. Run it again.")
        appender = Appender(self._context, self._ledger, self._reader, shard=True)
        for one in self._passes:
            appender.append(one, alone=self._is_alone(one))

    def _revise(self, spooled: Sequence[Pass]) -> None:
        """Spool these passes, work out the revision, check it against the limits and guards, and commit it."""
        context, spooler, stop = self._context, Spooler(self._context, self._ledger, self._reader), None
        is_atomic = self._needs_all_rows or context.plan.transaction.unit is Unit.SPLIT
        try:
            for one in spooled:
                spooler.read(one)
        except LimitReached as error:
            stop = error
        if is_atomic and not spooler.complete:
            if stop:
                raise LimitReached(f"{stop}. Nothing of {self._handling.struct.id} was changed") from None
            context.warn(
                f"{self._handling.struct.id} has changed, and is left as it was, for it was not read to its end"
            )
            return
        kinds = self._interpreter.candidates() if self._needs_all_rows else [self._handling.kinds[-1]]
        revision, *others = (work_out(self._interpreter.draft(kind, spooler.readings)) for kind in kinds)
        if any(each.checksum != revision.checksum for each in others):
            raise Undecided(self._ambiguity_message())
        errors = count_rejects(context, revision)
        context.tracker.add_insert_errors(len(errors))
        if is_atomic:
            self._check(revision)
        commit(context, revision)
        for one in spooled if context.writes_through else ():
            reading = spooler.readings.get(one.sources[0].id)
            if reading and reading.source.position and self._is_alone(one):
                self._reader.source.committed(one.split, reading.source.position)
        if stop:
            raise stop
        context.tracker.check()
        for one in spooled:
            if not any(each.rows for each in one.sources):
                self._check_all_rejected(revision, one)

    def _check(self, revision: Revision) -> None:
        context = self._context
        try:
            context.tracker.check()
            context.tracker.check_fraction()
        except LimitReached as error:
            raise LimitReached(f"{error}. Nothing of {self._handling.struct.id} was changed") from None
        if self._needs_all_rows and not context.options.allow_removals:
            guard(revision, self._handling.struct, self._findings)
        for each in self._findings:
            if each.old and each.old.untracked and each.old.id not in revision.draft.manifest.contributions:
                context.warn(
                    f"{each.old.split} has rows from before the upgrade that cannot be told apart, so they stay"
                )

    def _check_all_rejected(self, revision: Revision, one: Pass) -> None:
        for reading in filter(None, (revision.draft.readings.get(each.id) for each in one.sources)):
            self._context.tracker.check_split(one.split.name, reading.source.rows, revision.rejected_rows(reading))

    def _ambiguity_message(self) -> str:
        kinds = self._handling.kinds
        doubts = [each for each in self._findings if len({takes_back(each, kind) for kind in kinds}) > 1]
        doubts = doubts or [each for each in self._findings if each.found is Found.REREAD]
        changes = list(dict.fromkeys(f"{each.old.split} {_WHAT_HAPPENED[each.found]}" for each in doubts if each.old))
        more = f", and {len(changes) - _MOST_NAMED:,} more have changed" if len(changes) > _MOST_NAMED else ""
        return (
            f"{', '.join(changes[:_MOST_NAMED])}{more}. What that means for the graph depends on the input's kind,"
            f" so nothing was changed.\n  To go on, {self._handling.how_to_settle()}"
        )

    def _is_alone(self, one: Pass) -> bool:
        """Whether all the step's mappings share this pass, so that the source may commit its offset after it."""
        return len(one.findings) == self._mapping_count

    def _drop_repeated_history(self, one: Pass, sources: Sequence[Contribution]) -> None:
        """If a load on top read the same content as the last, drop the older contribution to save space."""
        draft, source = None, self._reader.source
        for finding, new in zip(one.findings, sources, strict=True) if self._handling.on_top else ():
            old = finding.old and self._ledger.manifest.contributions.get(finding.old.id)
            if (
                old
                and old.position
                and new.position
                and old.fingerprint == new.fingerprint
                and self._is_idempotent(old)
            ):
                content = source.content(old.position)
                if old.position == new.position or (content and content == source.content(new.position)):
                    draft = draft or Draft(self._ledger)
                    if not draft.repairs(old):
                        draft.remove(old)
        if draft:
            commit(self._context, Revision(draft))

    def _is_idempotent(self, source: Contribution) -> bool:
        """Whether applying its rows twice gives what applying them once does."""
        segments = self._ledger.manifest.segments_of(source, Role.ROWS)
        rules = [each.policy.write for each in segments if each.policy]
        plain = all(each.operation is Operation.UPSERT and each.is_idempotent for each in rules)
        return plain and not any(each.generated or each.deletes for each in segments)
