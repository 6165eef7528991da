"""What a survey's findings mean for the ledger, if the input is a snapshot, an inbox or a log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role, Status
from graph_assets.loading.ledger.rejects import with_cause
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.revise.spooling import Reading
from graph_assets.loading.survey.findings import Finding, Found
from graph_assets.loading.survey.handling import InputHandling, keeps
from graph_assets.plan.plan import InputKind
from graph_assets.tables.batch import numpy_column
from graph_assets.tables.elements import LINE
from graph_assets.tables.hashing import HashSet, joined, numbered
from graph_assets.tables.ledger import Cause

_GONE = (Found.EMPTIED, Found.VANISHED, Found.ARCHIVED, Found.UNMAPPED)


def takes_back(finding: Finding, kind: InputKind) -> bool:
    """Whether, for this kind of input, the finding removes rows of its old contribution."""
    match finding.found:
        case Found.REREAD | Found.UNMAPPED:
            return True
        case Found.REWRITTEN | Found.EMPTIED:
            return kind is not InputKind.LOG
        case Found.PATCHED:
            return kind is not InputKind.LOG and bool(len(finding.stale))
    return finding.found is Found.VANISHED and kind is InputKind.SNAPSHOT


class KindInterpreter:
    """Drafts the ledger for one step's findings."""

    def __init__(
        self, ledger: Ledger, handling: InputHandling, findings: Sequence[Finding], own: Sequence[Contribution]
    ) -> None:
        """`own` has all earlier contributions of the step's mappings."""
        self._ledger, self._handling, self._findings, self._own = ledger, handling, findings, own
        windows = any(each.new and each.new.window and each.found is Found.NEW for each in findings)
        met = {each.old.id for each in findings if each.old}
        # A table that was read whole, and is now read by window, has the same rows under other names.
        unmet = [
            each for each in own if windows and not each.window and each.id not in met and each.status is Status.CURRENT
        ]
        left = [each.old for each in findings if each.old and each.found in (Found.REWRITTEN, *_GONE)]
        self._recognisable = [each for each in (*left, *unmet) if ledger.manifest.segments_of(each, Role.INDEX)]

    @cached_property
    def needs_all_rows(self) -> bool:
        """Whether every new row must be read before anything is written: they may be old ones, or replace those."""
        kinds = self._handling.kinds
        return (
            any(takes_back(each, kind) for each in self._findings for kind in kinds)
            or (bool(self._recognisable) and not self._handling.on_top)
            or (len(kinds) == 1 and any(self._is_leftover(each, kinds[0]) for each in self._own))
        )

    def candidates(self) -> list[InputKind]:
        """The kinds that the input may have, leaving out any that would give the same draft as an earlier one.

        If all give the same graph, the first one's draft is kept. INBOX is first, since it keeps the record of files
        that are gone, which may matter later.
        """
        distinct: dict[object, InputKind] = {}
        for kind in sorted(self._handling.kinds, key=lambda each: each is not InputKind.INBOX):
            doubts = [takes_back(each, kind) for each in self._findings]
            dropped = [self._drops_leftovers(kind) and not keeps(kind, each) for each in self._own]
            distinct.setdefault((*doubts, *dropped, self._is_frozen(kind)), kind)
        return list(distinct.values())

    def draft(self, kind: InputKind, readings: Mapping[str, Reading]) -> Draft:
        draft = Draft(self._ledger)
        frozen = self._is_frozen(kind)
        for finding in self._findings:
            reading = readings.get(finding.new.id) if finding.new else None
            if not (frozen and finding.found is Found.REREAD):
                self._apply(draft, finding, kind, reading)
        if not self._handling.on_top:
            self._move_known_rows(draft)
        if self._drops_leftovers(kind) and self.needs_all_rows:
            self._remove_leftovers(draft, kind)
        if self._handling.rereads:
            current = [draft.manifest.contributions[id] for id in draft.readings]
            draft.suspect_segments |= {each.id for source in current for each in draft.manifest.segments_of(source)}
        return draft

    def _apply(self, draft: Draft, finding: Finding, kind: InputKind, reading: Reading | None) -> None:
        old, found = finding.old, finding.found
        if old and finding.new and finding.new.id == old.id:
            draft.update(reading.source if reading else finding.new)
            if reading:
                lines = [np.array(finding.again, np.int64), *self._outdated_lines(finding, kind, reading)]
                draft.remove_rows(old, np.unique(np.concatenate(lines)))
        elif old and takes_back(finding, kind):
            draft.remove(old)
        elif old:
            draft.update(replace(old, status=Status.SUPERSEDED if found is Found.REWRITTEN else Status.ARCHIVED))
            if self._handling.on_top and found is Found.REWRITTEN:  # This reading meets those rows again.
                rejects = draft.rejects(old)
                draft.remove_rejected(old, rejects.filter(~with_cause(rejects, Cause.WAITING)))
        if reading and (old or reading.source.position):
            draft.manifest.put(draft.manifest.contributions.get(reading.source.id, reading.source))
            draft.add(reading)

    def _outdated_lines(self, finding: Finding, kind: InputKind, reading: Reading) -> list[np.ndarray]:
        """Of a patched table: rows that were read once more, and unless it is a log, changed or deleted ones."""
        if finding.found is not Found.PATCHED or finding.old is None:
            return []
        old = self._ledger.read_ids(self._ledger.manifest.segments_of(finding.old, Role.INDEX))
        new = self._ledger.read_ids([each for each in reading.segments if each.role is Role.INDEX])
        same = "content" if kind is InputKind.LOG else "key"
        again = numpy_column(old, LINE)[HashSet(numpy_column(new, same)).has(numpy_column(old, same))]
        return [again] if kind is InputKind.LOG else [again, finding.stale]

    def _move_known_rows(self, draft: Draft) -> None:
        """A row that stays, and that was read again under another name or batch, counts only in its new place."""
        staying = [each for each in self._recognisable if each.id in draft.manifest.contributions]
        for mapping in {each.mapping for each in staying}:
            olds = [each for each in staying if each.mapping == mapping]
            readings = [each for each in draft.readings.values() if each.source.mapping == mapping]
            new = self._ledger.read_ids([s for each in readings for s in each.segments if s.role is Role.INDEX])
            ids = [self._ledger.read_ids(draft.manifest.segments_of(each, Role.INDEX)) for each in olds]
            contents = numbered(joined([numpy_column(each, "content") for each in ids]))
            again = HashSet(numbered(numpy_column(new, "content"))).has(contents)
            for old, own, found in zip(olds, ids, np.split(again, np.cumsum(list(map(len, ids)))), strict=False):
                draft.remove_rows(old, numpy_column(own, LINE)[found])
                left = draft.manifest.contributions[old.id]
                if not left.rows and not left.untracked:
                    draft.remove(left)

    def _drops_leftovers(self, kind: InputKind) -> bool:
        """Whether to remove the old rows that this kind does not keep.

        If the input may also be a log, that waits until the two kinds give different graphs anyway.
        """
        if kind is InputKind.LOG:
            return False
        return InputKind.LOG not in self._handling.kinds or any(
            takes_back(each, kind) and not takes_back(each, InputKind.LOG) for each in self._findings
        )

    def _remove_leftovers(self, draft: Draft, kind: InputKind) -> None:
        """Remove the rows that this kind does not keep, and order the rest by file name, without a log's batches."""
        mappings = {each.mapping for each in self._own} | {each.new.mapping for each in self._findings if each.new}
        pipelines = {each.pipeline for each in self._own} | {each.new.pipeline for each in self._findings if each.new}
        for each in list(draft.manifest.contributions.values()):
            if each.pipeline in pipelines and each.mapping in mappings:
                if not keeps(kind, each):
                    draft.remove(each)
                elif each.round or each.batch:
                    draft.update(replace(each, round=0, batch=0))

    def _is_leftover(self, source: Contribution, kind: InputKind) -> bool:
        return kind is not InputKind.LOG and (not keeps(kind, source) or bool(source.round or source.batch))

    def _is_frozen(self, kind: InputKind) -> bool:
        """Whether an edit of the mapping applies only to new rows, as in a log that cannot be read again whole."""
        if kind is not InputKind.LOG or self._handling.is_log or self._handling.rereads:
            return False
        lost = [each.old for each in self._findings if each.old and each.found in (Found.REWRITTEN, *_GONE[:3])]
        past = [each for each in self._own if each.status in (Status.ARCHIVED, Status.SUPERSEDED)]
        return any(each.found is Found.REREAD for each in self._findings) and any(each.rows for each in (*lost, *past))
