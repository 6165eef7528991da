"""The order of new rows among the old ones, and which of them come last and so can be appended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from graph_assets.loading.ledger.manifest import Contribution, Manifest, Role, Segment, SortKey, Status
from graph_assets.loading.survey.findings import Finding, Found, Pass
from graph_assets.plan.binding import Operation
from graph_assets.plan.mapping import Mapping
from graph_assets.plan.schema import Schema


def placed(findings: Sequence[Finding], manifest: Manifest, *, on_top: bool) -> list[Finding]:
    """The findings, with the round, batch and generation that order each new contribution in a log."""
    fresh = [each.new for each in findings if each.new and each.found in (Found.NEW, Found.REWRITTEN)]
    round, batch, generations = 0, 0, Counter[tuple[str, str]]()
    if fresh:
        first = min(fresh, key=lambda each: each.order)
        kind = first.mapping.partition("/")[0] + "/"
        peers = [
            e for e in manifest.contributions.values() if e.pipeline == first.pipeline and e.mapping.startswith(kind)
        ]
        own = [each for each in peers if each.struct == first.struct]
        round, batch = max(((each.round, each.batch) for each in (peers if on_top else own)), default=(0, 0))
        superseded = {(each.mapping, each.split) for each in own if each.status is Status.SUPERSEDED}
        if on_top:
            key, batch = manifest.sort_key(replace(first, round=round)), 0
            round += any(manifest.sort_key(each) >= key for each in peers)
        else:
            rewritten = any(each.found is Found.REWRITTEN for each in findings)
            batch += rewritten or any((each.mapping, each.split) in superseded for each in fresh)
        for each in (each for each in own if each.status is Status.ARCHIVED):
            generations[each.mapping, each.order] = max(generations[each.mapping, each.order], each.generation + 1)

    def place(finding: Finding) -> Finding:
        old, new = finding.old, finding.new
        if new and old and finding.found is Found.REREAD:
            return replace(finding, new=replace(new, round=old.round, batch=old.batch, generation=old.generation))
        if new and finding.found in (Found.NEW, Found.REWRITTEN):
            generation = old.generation if old else generations[new.mapping, new.order]
            return replace(finding, new=replace(new, round=round, batch=batch, generation=generation))
        return finding

    return list(map(place, findings))


def last_passes(passes: Sequence[Pass], findings: Sequence[Finding], manifest: Manifest, schema: Schema) -> list[Pass]:
    """Those of the passes, which are in order, whose rows follow every other row that may name the same elements."""
    if not passes:
        return []
    mappings = list({id(each): each for one in passes for each in one.mappings}.values())
    pipeline, updated = passes[0].sources[0].pipeline, {each.new.id: each.new for each in findings if each.new}
    keys: dict[SortKey, set[str]] = {}
    for segment in manifest.segments.values():
        source = updated.get(segment.contribution) or manifest.contributions.get(segment.contribution)
        if source and source.pipeline == pipeline and any(_may_meet(segment, each, schema) for each in mappings):
            keys.setdefault(manifest.sort_key(source, segment.role), set()).add(source.id)
    top = max(keys, default=None)
    shared = Counter(manifest.sort_key(each.sources[0]) for each in passes)

    def follows(one: Pass) -> bool:
        key = manifest.sort_key(one.sources[0])
        if any(each.again or each.found is Found.PATCHED for each in one.findings):
            return False
        if one.sources[0].stream:
            return top is None or key >= top
        alone = shared[key] == 1 and len({each.place for each in one.sources}) == 1
        return alone and (top is None or key > top or (key == top and keys[key] <= _ids(one.sources)))

    count = next((index for index, one in enumerate(reversed(passes)) if not follows(one)), len(passes))
    return list(passes[len(passes) - count :])


def _ids(sources: Sequence[Contribution]) -> set[str]:
    return {each.id for each in sources}


def _may_meet(segment: Segment, mapping: Mapping, schema: Schema) -> bool:
    if segment.role is Role.INDEX or segment.kind is not mapping.kind:
        return False
    if segment.role is Role.IMPLIED and mapping.write.operation is Operation.UPSERT:
        return False  # An upsert gives the same vertex whether or not a bare one came first.
    if mapping.label in (None, segment.label):
        return True
    labels = [schema.label(mapping.kind, name) for name in (mapping.label or "", segment.label)]
    return all(each is None or each.graph_wide for each in labels)
