"""Native mappings: the `vertices` and `edges` of a struct in pipeline.yaml. docs/reference/pipeline.md has the keys."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from graph_assets.dialects.native.blocks import ALL, OR, Block, EdgeBlock
from graph_assets.plan.mapping import Strategy, WriteRule
from graph_assets.plan.schema import Index, Kind, Schema
from graph_assets.plan.value_format import TimeFormat, ValueFormat

_CLOCK = "HH:mm:ss[.SSSSSS][Z]"
VALUE_FORMAT = ValueFormat(
    TimeFormat((f"yyyy-MM-dd'T'{_CLOCK}", "yyyy-MM-dd", f"yyyy-MM-dd {_CLOCK}", "yyyy-MM-dd['T'][ ]HH:mm[Z]")),
    trim_text=False,
    true_words=("true", "t", "yes", "y", "1"),
    false_words=("false", "f", "no", "n", "0"),
    whole_fractions=True,
    encoded_blobs=True,
)
ISO_PATTERN = re.compile(r"yyyy-MM-dd(('T'| )HH:mm(:ss(\.S+)?)?Z?)?")  # The date formats that need no `date_format`.
STRATEGIES = {
    "last": Strategy.OVERRIDE,
    "first": Strategy.FIRST,
    "sum": Strategy.SUM,
    "min": Strategy.SMALLER,
    "max": Strategy.BIGGER,
    "union": Strategy.UNION,
    "append": Strategy.APPEND,
}
_OWNER = "pipeline"  # The option of an index that names the pipeline which made it.


def kind_of(block: Block) -> Kind:
    return Kind.EDGE if isinstance(block, EdgeBlock) else Kind.VERTEX


def write_rule(block: Block) -> WriteRule:
    """Never REPLACE, so that a null leaves alone what other rows and mappings wrote."""
    return WriteRule(default=Strategy.OVERRIDE, strategies={name: STRATEGIES[of] for name, of in block.merge.items()})


def endpoint_labels(block: Block) -> tuple[str, ...] | None:
    names = (*block.source, *block.target) if isinstance(block, EdgeBlock) else (ALL,)
    return None if ALL in names else tuple(dict.fromkeys(each for name in names for each in name.split(OR)))


def mapping_names(blocks: Sequence[Block]) -> list[str]:
    """Each block's `name`, or else its label, numbered where that is taken."""
    taken = {block.name for block in blocks}
    return [block.name or _unused(block.fixed_label or "any", taken) for block in blocks]


def _unused(name: str, taken: set[str | None]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate


@dataclass(frozen=True)
class Indexes:
    """The SchemaScript of a native pipeline. Its labels come from its mappings, so only indexes are left to say."""

    pipeline: str
    wanted: tuple[tuple[Kind, str, str], ...]  # Kind, label and property.

    @classmethod
    def of(cls, pipeline: str, blocks: Iterable[Block]) -> "Indexes":
        wanted = (
            (kind_of(block), block.fixed_label, name)
            for block in blocks
            if block.fixed_label
            for name in block.indexes
            if kind_of(block) is Kind.EDGE or block.key != (name,)  # A vertex's key has an index anyway.
        )
        return cls(pipeline, tuple(dict.fromkeys(wanted)))

    def apply(self, stored: Schema) -> Schema:
        def subject(index: Index) -> tuple[str, ...]:
            return index.kind, index.label, *index.fields

        kept = [
            each for each in stored.indexes if each.options.get(_OWNER) != self.pipeline or subject(each) in self.wanted
        ]
        taken: set[str | None] = {each.name for each in kept}
        added = [
            Index(_unused(f"{label}_{name}", taken), kind, label, (name,), options={_OWNER: self.pipeline})
            for kind, label, name in self.wanted
            if (kind, label, name) not in map(subject, kept)
        ]
        return replace(stored, indexes=(*kept, *added))
