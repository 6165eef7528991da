"""Makes sure that a pipeline is not mistaken for another, and keeps the ledger's record of it up to date."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import pyarrow as pa

from graph_assets.errors import GraphAssetsError, Undecided
from graph_assets.loading.context import Context
from graph_assets.loading.ledger.entries import read_entries
from graph_assets.loading.ledger.ledger import Ledger
from graph_assets.loading.ledger.manifest import DataVersion, PipelineEntry, Role
from graph_assets.loading.revise.commit import revise
from graph_assets.loading.revise.draft import Draft
from graph_assets.loading.survey.fingerprint import fingerprint
from graph_assets.plan.plan import Plan
from graph_assets.sources import source_for
from graph_assets.tables.elements import with_columns
from graph_assets.tables.ledger import FAILURE_FILES, REJECTS, REPAIRS, digest
from graph_assets.targets.base import Change

_NUMBERING = re.compile(r"[-_.\d]+$")


def register(context: Context, ledger: Ledger) -> None:
    """Record the pipeline in the ledger, following any renaming or reordering of it and its structs.

    Raises Undecided if it cannot be told whether the graph has this pipeline's rows.
    """
    plan, new = context.plan, _entry(context.plan)
    old = ledger.manifest.pipelines.get(plan.name)
    if old is None and (old := entry_before_renaming(plan, ledger)):
        context.warn(f"the pipeline {old.id} is now called {plan.name}, and carries on")
        _rename(ledger, old.id, plan.name, lambda name: name)
        ledger.remove(old)
        ledger.put(old := replace(old, id=plan.name))
    elif old and not plan.named and old.place not in ("", new.place) and new.place:
        if Path(old.place).exists():
            raise _question(old, new, "is still there")
        if not _has_inputs_of(old, new) or _reads_elsewhere(plan, ledger, old):
            raise _question(old, new, "had other inputs")
    if old is None:
        ledger.put(new)
        return
    old = _with_renamed_structs(context, ledger, old, new)
    old = _with_shifted_mappings(plan, ledger, old)
    inputs = {name: new.inputs.get(name) or old.inputs[name] for name in _merged(old.inputs, new.inputs)}
    entry = replace(new, inputs=inputs, mappings=_merged(old.mappings, new.mappings))
    if _keeps_order(old.inputs, inputs) and _keeps_order(old.mappings, entry.mappings):
        ledger.put(entry)
        return
    ledger.commit()
    draft = Draft(ledger)
    draft.manifest.put(entry)
    writers: dict[object, set[str]] = {}
    own = [
        (s, each)
        for s in draft.manifest.contributions.values()
        if s.pipeline == plan.name
        for each in draft.manifest.segments_of(s)
    ]
    spaces = {
        each.id: (each.kind, label.graph_wide or label.name) for _, each in own if (label := draft.label_of(each))
    }
    for source, segment in own:
        writers.setdefault(spaces.get(segment.id), set()).add(source.mapping)
    draft.suspect_segments = {id for id, space in spaces.items() if len(writers[space]) > 1}
    revise(context, draft)


def entry_before_renaming(plan: Plan, ledger: Ledger) -> PipelineEntry | None:
    """The pipeline that this one was before it got another name, by an edit or by a move."""
    new = _entry(plan)
    for old in ledger.manifest.pipelines.values() if new.place else ():
        near = not plan.named or Path(old.place).parent == Path(new.place).parent
        if not _has_inputs_of(old, new):
            continue
        if old.place == new.place:
            return old
        if old.place and near and not Path(old.place).exists() and _writes(old) & _writes(new):
            if not _reads_elsewhere(plan, ledger, old):
                return old
            if not plan.named:
                raise _question(old, new, "had other inputs")
    return None


def take_back(context: Context, ledger: Ledger, name: str, struct: str | None) -> bool:
    """Remove a pipeline's part of the graph, or one struct's. Returns whether it had any."""
    draft = Draft(ledger)
    own = [
        each
        for each in draft.manifest.contributions.values()
        if each.pipeline == name and struct in (None, each.struct)
    ]
    for source in own:
        if source.untracked:
            context.warn(f"{source.split} has rows from before the upgrade that cannot be told apart, so they stay")
        draft.remove(source)
    if struct is None and name in draft.manifest.pipelines:
        draft.manifest.remove(draft.manifest.pipelines[name])
    revise(context, draft)
    ledger.remove(*[e for e in ledger.manifest.replicas.values() if e.pipeline == name and struct in (None, e.struct)])
    ledger.commit()
    return bool(own)


def forget_removed_labels(ledger: Ledger, names: Iterable[tuple[str, str]]) -> None:
    """A label that has left the schema took its elements along, so their rows must be read again."""
    present, manifest = set(names), ledger.manifest
    lost = [
        e for e in manifest.segments.values() if e.role in (Role.ROWS, Role.BASE) and (e.kind, e.label) not in present
    ]
    ledger.remove(*lost)
    for source in filter(None, map(manifest.contributions.get, {each.contribution for each in lost})):
        ledger.put(replace(source, fingerprint=""))


def _entry(plan: Plan) -> PipelineEntry:
    inputs = {each.id: digest(each.input.kind, each.input.identity)[:16] for each in plan.structs}
    mappings = tuple(step.name_of(each) for step in plan.steps for each in step.mappings)
    return PipelineEntry(plan.name, str(plan.place or ""), inputs, mappings)


def _has_inputs_of(old: PipelineEntry, new: PipelineEntry) -> bool:
    """Structs may have come, gone or got other ids meanwhile, but none may read anything else."""
    if shared := old.inputs.keys() & new.inputs.keys():
        return all(old.inputs[name] == new.inputs[name] for name in shared)
    known = [any(_is_same_struct(old, before, new, name) for before in old.inputs) for name in new.inputs]
    return bool(known) and all(known)


def _is_same_struct(old: PipelineEntry, before: str, new: PipelineEntry, name: str) -> bool:
    return old.inputs.get(before) == new.inputs.get(name) and bool(_writes(old, before) & _writes(new, name))


def _writes(entry: PipelineEntry, struct: str | None = None) -> set[tuple[str, str]]:
    """The kind and the name of each mapping, or of each of one struct's."""
    parts = (each.split("/", 2) for each in entry.mappings)
    return {(kind, name) for kind, name, own in parts if struct in (None, own)}


def _reads_elsewhere(plan: Plan, ledger: Ledger, old: PipelineEntry) -> bool:
    """Whether a table or topic has the name of one that `old` read, but is in another database or cluster."""
    for struct in plan.structs:
        if known := {each.origin for each in ledger.manifest.of_struct(old.id, struct.id) if each.origin}:
            with suppress(GraphAssetsError), source_for(struct.input) as source:  # Its step will report that.
                if (origins := {each.origin for each in source.splits()}) and not origins & known:
                    return True
    return False


def _question(old: PipelineEntry, new: PipelineEntry, why: str) -> Undecided:
    return Undecided(
        f"this graph has a pipeline {old.id} from {old.place}, which {why}. Is {new.place} the same pipeline?"
        f"\n  If so, add `name: {old.id}` to its pipeline.yaml. If not, give it another `name:`."
    )


def _with_renamed_structs(context: Context, ledger: Ledger, old: PipelineEntry, new: PipelineEntry) -> PipelineEntry:
    """Follow structs that got another id. Their rows would otherwise stay under the old id and load again."""
    if not (ids := _new_ids(old, new, context.plan.skipped)):
        return old
    names = dict(ids)
    for mapping in old.mappings:
        kind, name, struct = mapping.split("/", 2)
        names[mapping] = f"{kind}/{name}/{ids.get(struct, struct)}"
    for before, name in ids.items():
        if name not in new.inputs:
            context.warn(f"the former struct {before} keeps its rows, under the id {name}")
    inputs = {ids.get(name, name): input for name, input in old.inputs.items()}
    ledger.put(entry := replace(old, inputs=inputs, mappings=tuple(names[each] for each in old.mappings)))
    _rename(ledger, old.id, old.id, lambda each: names.get(each, each))
    return entry


def _new_ids(old: PipelineEntry, new: PipelineEntry, skipped: Sequence[str]) -> dict[str, str]:
    """By former id. Ids that are numbers also shift, when a struct is inserted or removed before them."""
    ids: dict[str, str] = {}
    free = [each for each in old.inputs if each not in skipped and not _is_same_struct(old, each, new, each)]
    for name in (each for each in new.inputs if not _is_same_struct(old, each, new, each)):
        for before in (each for each in free if each not in ids and _is_same_struct(old, each, new, name)):
            unused = name not in old.inputs and before not in new.inputs
            if unused or _NUMBERING.sub("", before) == _NUMBERING.sub("", name):
                ids[before] = name
                break
    # A struct whose id has gone to another either reads a new input under an id that was left free, or was removed.
    vacant = [each for each in ids if each in new.inputs and each not in ids.values()]
    for before in [each for each in ids.values() if each in old.inputs and each not in ids]:
        spares = (f"{before}.{number}" for number in count(1))
        ids[before] = vacant.pop(0) if vacant else next(e for e in spares if e not in old.inputs | new.inputs)
    return ids


def _with_shifted_mappings(plan: Plan, ledger: Ledger, old: PipelineEntry) -> PipelineEntry:
    """A struct's mappings of one label are numbered, so their names shift when one is inserted or removed."""
    names: dict[str, str] = {}
    for step in plan.steps:
        now = {step.name_of(each): fingerprint(step.struct, each) for each in step.mappings}
        stored = {(each.mapping, each.fingerprint) for each in ledger.manifest.of_struct(old.id, step.struct.id)}
        staying = {name for name, mark in stored if now.get(name) == mark}
        for before, mark in sorted(each for each in stored if each[0] not in staying):
            free = [name for name in now if now[name] == mark and name not in (*staying, *names.values())]
            if free and before not in names:
                names[before] = free[0]
    if not names:
        return old
    vacant = [each for each in names if each not in names.values()]
    names |= zip([each for each in names.values() if each not in names], vacant, strict=True)
    ledger.put(entry := replace(old, mappings=tuple(names.get(each, each) for each in old.mappings)))
    _rename(ledger, old.id, old.id, lambda each: names.get(each, each))
    return entry


def _rename(ledger: Ledger, pipeline: str, name: str, renamed: Callable[[str], str]) -> None:
    """Give a pipeline's records its new name, and its structs and mappings theirs."""
    for each in [each for each in ledger.manifest.contributions.values() if each.pipeline == pipeline]:
        ledger.put(replace(each, pipeline=name, struct=renamed(each.struct), mapping=renamed(each.mapping)))
    for replica in [each for each in ledger.manifest.replicas.values() if each.pipeline == pipeline]:
        ledger.put(replace(replica, pipeline=name, struct=renamed(replica.struct), applied=()))
    versions = [each for each in ledger.manifest.versions.values() if each.pipeline == pipeline]
    ledger.remove(*versions)
    for version in versions:
        ledger.put(DataVersion.at(name, renamed(version.mapping), version.split, version.window, version.time))
    for label in (REJECTS, REPAIRS, FAILURE_FILES):
        entries = read_entries(ledger.graph, label, pipeline=pipeline)
        columns: dict[str, pa.Array] = {
            each: pa.array(map(renamed, entries[each].to_pylist()), pa.string())
            for each in ("struct", "mapping")
            if each in label.types
        }
        ledger.add(Change(label, with_columns(entries, {**columns, "pipeline": pa.repeat(name, len(entries))})))
    ledger.commit()


def _merged(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    """The new order, with each removed name kept after its old predecessor: (a, b, c) and (c, a) give (c, a, b)."""
    merged, at = list(new), 0
    for name in old:
        if name not in merged:
            merged.insert(at, name)
        at = merged.index(name) + 1
    return tuple(merged)


def _keeps_order(old: Sequence[str] | dict[str, str], new: Iterable[str]) -> bool:
    known = set(old)
    return [each for each in new if each in known] == list(old)
