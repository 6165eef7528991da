"""Compares a step's splits with the contributions that its mappings have made."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from graph_assets.errors import Undecided
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import Contribution, Role, Status
from graph_assets.loading.survey.findings import Finding, Found
from graph_assets.loading.survey.fingerprint import fingerprint
from graph_assets.loading.survey.handling import InputHandling
from graph_assets.loading.survey.listing import Listing
from graph_assets.loading.survey.moves import moves
from graph_assets.loading.survey.probing import Probe, Prober
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.plan import InputKind, Step
from graph_assets.sources.base import Expired, Source, Split
from graph_assets.tables.ledger import digest

_KEPT = (Found.SAME, Found.GROWN, Found.PATCHED)  # The rows that were read are still there, or most of them.


class Survey:
    """Gives a Finding for each mapping and split of one step."""

    def __init__(self, context: Context, ledger: Ledger, step: Step, source: Source, handling: InputHandling) -> None:
        self._context, self._ledger, self._step, self._source, self._handling = context, ledger, step, source, handling
        self._input = step.struct.input
        self._prober = Prober(source)
        self._known = ledger.manifest.of_struct(context.plan.name, step.struct.id)
        self._ids: set[str] = set()

    def parts(self, splits: Sequence[Split], size: int | None = None) -> list[Split]:
        """The splits, each cut into the ranges in which it, or a file of its size that is gone, was read before."""
        ranges: dict[str, dict[str, int]] = {}
        names = set(map(self._step.name_of, self._step.mappings))
        for each in self._known:
            if each.status is Status.CURRENT and each.mapping in names:
                ranges.setdefault(each.parent or each.split, {})[each.split] = each.size or 0
        listed = {each.name for each in splits}
        lost = {sum(own.values()): name for name, own in ranges.items() if name not in listed and name not in own}
        parts = []
        for split in splits:
            known_as = split.name if split.name in ranges else lost.get(split.size or -1, split.name)
            stored = [split.name + each.removeprefix(known_as) for each in ranges.get(known_as, ())]
            parts += self._source.parts(split, stored, size)
        return parts

    def findings(self, mappings: Sequence[Mapping], listing: Listing) -> list[Finding]:
        found = [each for mapping in mappings for each in self._of_mapping(mapping, listing)]
        return found + list(self._unmapped(listing) if listing.present is not None else ())

    def _of_mapping(self, mapping: Mapping, listing: Listing) -> list[Finding]:
        name, mark = self._step.name_of(mapping), fingerprint(self._step.struct, mapping)
        own = [each for each in self._known if each.mapping == name]
        current = {each.split: each for each in own if each.status is Status.CURRENT}
        blank = Contribution("", self._context.plan.name, self._step.struct.id, name, "", fingerprint=mark)
        blank = replace(blank, stream=self._input.is_stream)
        by_split = {each.name: self._compare(mapping, each, current.get(each.name), blank) for each in listing.splits}
        gone = list(self._gone(current.values(), listing))
        if self._input.archives and not self._handling.skips_probing(mapping):
            gone = self._with_moves(mapping, by_split, gone, own, blank)
        findings = [*by_split.values(), *gone]
        if self._handling.on_top:
            return [self._on_top(each, blank) for each in findings]
        return self._with_edits(findings, own, blank, {each.name: each for each in listing.splits})

    def _compare(self, mapping: Mapping, split: Split, old: Contribution | None, blank: Contribution) -> Finding:
        if old is None:
            return self._from_start(Found.NEW, mapping, split, None, blank)
        edited_table = old.fingerprint != blank.fingerprint and self._ledger.manifest.segments_of(old, Role.INDEX)
        if self._handling.skips_probing(mapping) or edited_table or old.origin not in ("", split.origin):
            return self._from_start(Found.REWRITTEN, mapping, split, old, blank)
        if self._input.is_stream and not self._handling.on_top:
            return self._resumed(mapping, split, old, Probe(Found.GROWN, old.position, old.last_line + 1))
        if finding := self._by_cursor(mapping, split, old):
            return finding
        probe = self._prober.probe(split, old.position)
        if probe.found is Found.REWRITTEN:
            return self._from_start(Found.REWRITTEN, mapping, split, old, blank)
        return self._resumed(mapping, split, old, probe)

    def _by_cursor(self, mapping: Mapping, split: Split, old: Contribution) -> Finding | None:
        if not (
            old.position and "cursor" in old.position and (index := self._ledger.manifest.segments_of(old, Role.INDEX))
        ):
            return None
        ids = self._ledger.read_ids(index)
        if ids["version"].null_count or (patch := self._prober.patch(split, ids)) is None:
            return None
        stale = patch.stale_lines(ids)
        if not patch.has_changes and (self._handling.is_log or not len(stale)):
            return Finding(Found.SAME, old, at_split(old, split), mapping)
        return Finding(Found.PATCHED, old, at_split(old, split), mapping, split, patch.start, stale=stale)

    def _resumed(self, mapping: Mapping, split: Split, old: Contribution, probe: Probe) -> Finding:
        new = replace(at_split(old, split), position=probe.position, status=Status.CURRENT)
        if probe.found is Found.SAME:
            return Finding(Found.SAME, old, new, mapping)
        again = (old.last_line,) if probe.line == old.last_line else ()
        return Finding(Found.GROWN, old, new, mapping, split, probe.position, again)

    def _from_start(
        self, found: Found, mapping: Mapping | None, split: Split, old: Contribution | None, blank: Contribution
    ) -> Finding:
        """The split is read from its start, as a new contribution."""
        remade = self._input.is_stream and any(
            each.split == split.name and each.origin not in ("", split.origin) for each in self._known
        )
        new = replace(at_split(blank, split), id=self._new_id(blank, split))
        return Finding(found, old, new, mapping, split, self._source.beginning(split) if remade else None)

    def _new_id(self, blank: Contribution, split: Split) -> str:
        """A deterministic id, so that two runs that begin a split at once notice each other."""
        id = digest(blank.pipeline, blank.mapping, split.name)[:16]
        while id in self._ledger.manifest.contributions or id in self._ids:
            id = digest(id)[:16]
        self._ids.add(id)
        return id

    def _gone(self, current: Collection[Contribution], listing: Listing) -> Iterator[Finding]:
        if listing.present is None:
            return
        names, wholes = {each.name for each in listing.splits}, {each.parent or each.name for each in listing.splits}
        windows = {each.window for each in listing.splits}
        for old in current:
            whole = old.parent or old.split
            left_out = whole in listing.present and whole not in wholes
            if old.split in names or left_out or (listing.windows and old.window not in listing.windows):
                continue
            if whole in listing.present or not self._input.archives:
                yield Finding(Found.EMPTIED, old)
            else:
                yield Finding(Found.ARCHIVED if old.window and old.window not in windows else Found.VANISHED, old)

    def _with_moves(
        self,
        mapping: Mapping,
        by_split: dict[str, Finding],
        gone: list[Finding],
        own: Sequence[Contribution],
        blank: Contribution,
    ) -> list[Finding]:
        """Correct `by_split` for the files that moved, and return what is still gone."""
        unknown = [each for each in by_split.values() if each.found in (Found.NEW, Found.REWRITTEN)]
        displaced = {each.old.split: each.old for each in unknown if each.old}
        lost = [*(each.old for each in gone if each.old), *displaced.values()]
        lost += [each for each in own if each.status is Status.ARCHIVED]
        splits = [each.split for each in unknown if each.split]
        found = list(moves(self._source, self._prober, lost, splits, set(displaced)))
        moved, arrived = {old.id for old, _, _ in found}, {split.name for _, split, _ in found}
        for old, split, probe in found:
            by_split[split.name] = self._resumed(mapping, split, old, probe)
        for name, old in displaced.items():
            if old.id in moved and name not in arrived:
                by_split[name] = replace(by_split[name], found=Found.NEW, old=None)
            elif old.id not in moved and name in arrived:
                gone.append(Finding(Found.EMPTIED, old))
        return [each for each in gone if each.old and each.old.id not in moved]

    def _on_top(self, finding: Finding, blank: Contribution) -> Finding:
        """For a load on top: read the split again from its start, or raise if its rows would be summed twice."""
        if finding.found not in _KEPT or not (finding.old and finding.new):
            return finding
        stopped_early = finding.found is Found.GROWN and finding.old.size == finding.new.size is not None
        if finding.found is Found.SAME or stopped_early:
            raise Undecided(
                self._handling.same_content(finding.new, self._context.options, stopped_early=stopped_early)
            )
        assert finding.split
        return self._from_start(Found.REWRITTEN, finding.mapping, finding.split, finding.old, blank)

    def _with_edits(
        self, findings: list[Finding], own: Sequence[Contribution], blank: Contribution, splits: dict[str, Split]
    ) -> list[Finding]:
        """Mark the splits that an edited mapping, or a full run, must read again. Warn of rows that cannot be."""

        def is_edited(old: Contribution) -> bool:
            return old.fingerprint != blank.fingerprint or (old.outdated and not self._handling.is_log)

        kept = [each for each in findings if each.found in _KEPT and each.old]
        due = [each for each in kept if each.old and (self._handling.rereads or is_edited(each.old))]
        starts, expired = {}, set()
        for each in due:
            assert each.old and each.new
            try:
                if each.old.untracked:
                    raise Expired
                starts[each] = each.old.position and self._source.rewind(splits[each.new.split], each.old.position)
            except Expired:
                expired.add(each)
        met = {each.old.id for each in findings if each.old}
        past = [each for each in own if each.id not in met and each.status in (Status.ARCHIVED, Status.SUPERSEDED)]
        lost = [each.old for each in findings if each.old and each.found not in _KEPT]
        if self._handling.is_log and (expired or any(each.rows for each in (*past, *lost))):
            expired = set(due)
        changed = {each: self._reread(each, blank, splits, starts[each]) for each in due if each not in expired}
        for each in expired:
            assert each.new
            changed[each] = replace(each, new=replace(each.new, fingerprint=blank.fingerprint, outdated=True))
        unreported = [each for each in past if each.fingerprint != blank.fingerprint and self._handling.keeps(each)]
        reported = [replace(each, fingerprint=blank.fingerprint, outdated=True) for each in unreported]
        staying = [
            *unreported,
            *(each.old for each in expired if each.old and each.old.fingerprint != blank.fingerprint),
        ]
        if rows := sum(each.rows for each in staying):
            why = "an edit of a log applies only to new rows" if self._handling.is_log else "their files are gone"
            self._context.warn(f"{blank.mapping} was edited, but {rows:,} rows keep their old values: {why}")
        notes = [Finding(Found.SAME, *pair) for pair in zip(unreported, reported, strict=True)]
        return [changed.get(each, each) for each in findings] + notes

    def _reread(self, finding: Finding, blank: Contribution, splits: dict[str, Split], start: dict | None) -> Finding:
        assert finding.new
        found = Found.REWRITTEN if len(finding.stale) else Found.REREAD
        afresh = self._from_start(found, finding.mapping, splits[finding.new.split], finding.old, blank)
        return replace(afresh, start=start or None)

    def _unmapped(self, listing: Listing) -> Iterator[Finding]:
        """Findings for removed mappings. If a struct lost all those of one kind, its other step takes them back."""
        steps = [each for each in self._context.plan.steps if each.struct.id == self._step.struct.id]
        names = {step.name_of(each) for step in steps for each in step.mappings}
        others = tuple(f"{step.kind}/" for step in steps if step.kind is not self._step.kind)
        removed: dict[str, list[Contribution]] = {}
        for each in self._known:
            elsewhere = listing.windows and each.window and each.window not in listing.windows
            if each.mapping not in names and not each.mapping.startswith(others) and not elsewhere:
                removed.setdefault(each.mapping, []).append(each)
        for own in removed.values() if not self._handling.on_top else ():
            yield from self._of_removed_mapping(own, listing)

    def _of_removed_mapping(self, own: Sequence[Contribution], listing: Listing) -> Iterator[Finding]:
        """Like any edit, a removal reaches only the rows that can still be read."""
        live = [each for each in own if each.status in (Status.CURRENT, Status.ADDED)]
        lost = self._unreadable([each for each in live if each.status is Status.CURRENT], listing)
        staying = [each for each in own if each.status in (Status.ARCHIVED, Status.SUPERSEDED) or each.id in lost]
        if self._handling.is_log and (staying or any(map(self._has_expired, live))):
            staying, live = list(own), []
        for each in live:
            yield (
                Finding(lost[each.id], replace(each, outdated=True))
                if each.id in lost
                else Finding(Found.UNMAPPED, each)
            )
        unreported = [each for each in staying if not each.outdated and self._handling.keeps(each)]
        if rows := sum(each.rows for each in unreported):
            why = "an edit of a log applies only to new rows" if self._handling.is_log else "their files are gone"
            self._context.warn(f"{own[0].mapping} was removed, but the elements of {rows:,} rows stay: {why}")
        yield from (Finding(Found.SAME, each, replace(each, outdated=True)) for each in unreported if each not in live)

    def _unreadable(self, current: Sequence[Contribution], listing: Listing) -> dict[str, Found]:
        """By contribution: what became of the files that no longer have its rows, where the kind may keep those."""
        if not self._input.archives:
            return {}
        splits, lost = {each.name: each for each in listing.splits}, {}
        for finding in self._gone(current, listing):
            assert finding.old
            if finding.found is Found.ARCHIVED or self._handling.kinds != (InputKind.SNAPSHOT,):
                lost[finding.old.id] = finding.found
        for each in current if InputKind.LOG in self._handling.kinds else ():
            if each.split in splits and self._prober.probe(splits[each.split], each.position).found is Found.REWRITTEN:
                lost[each.id] = Found.REWRITTEN
        settled = {each.split for each in current if each.id not in lost}
        unknown = [each for each in listing.splits if each.name not in settled]
        moved = moves(self._source, self._prober, [each for each in current if each.id in lost], unknown, set())
        found_again = {old.id for old, _, _ in moved}
        return {id: found for id, found in lost.items() if id not in found_again}

    def _has_expired(self, old: Contribution) -> bool:
        if old.stream and old.position and old.status is Status.CURRENT:
            try:
                self._source.rewind(Split(old.split), old.position)
            except (Expired, KeyError):
                return True
        return False


def at_split(source: Contribution, split: Split) -> Contribution:
    """The contribution with the split's present name, order and size."""
    return replace(
        source,
        split=split.name,
        order=split.order or split.name,
        parent=split.parent,
        window=split.window,
        origin=split.origin,
        size=None if source.stream else split.size,
    )
