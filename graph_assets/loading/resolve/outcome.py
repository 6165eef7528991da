"""The input and the output of `resolve`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import pyarrow as pa

from graph_assets.plan.mapping import EndpointRule, Mapping, Strategy, WriteRule
from graph_assets.plan.schema import Label
from graph_assets.targets.base import Change, Graph


@dataclass(frozen=True)
class Policy:
    """How a mapping's elements meet the stored ones. Segments store theirs, to be folded without their Plan."""

    write: WriteRule
    endpoints: EndpointRule = field(default_factory=EndpointRule)
    unique: tuple[str, ...] = ()
    writes: tuple[str, ...] | None = None  # The properties that it may change. None: all.

    @classmethod
    def of(cls, mapping: Mapping) -> "Policy":
        return cls(mapping.write, mapping.endpoints, tuple(rule.property for rule in mapping.rules if rule.unique))

    def writing(self, names: Iterable[str]) -> "Policy":
        """This policy for a mapping that feeds these properties, and leaves the others as they are."""
        return replace(self, writes=None if self.write.erases else tuple(sorted(set(names))))

    def strategies(self, label: Label) -> dict[str, Strategy]:
        """A property that it does not write is null in its rows, and under OVERRIDE null changes nothing."""
        return {
            each.name: self.write.strategy(each) if self._may_write(each.name) else Strategy.OVERRIDE
            for each in label.properties
        }

    def replaces(self, name: str) -> bool:
        """Whether a row without a value clears this single-valued property."""
        return self._may_write(name) and self.write.strategies.get(name, self.write.default) is Strategy.REPLACE

    def _may_write(self, name: str) -> bool:
        return self.writes is None or name in self.writes


def properties_needed(graph: Graph, label: Label, policies: Iterable[Policy]) -> list[str]:
    """The properties to fetch of a stored element: all, or if the graph can patch, those that the policies use."""
    if not graph.patches(label):
        return list(label.types)
    own = [(*label.key, *each.unique, *(label.types if each.writes is None else each.writes)) for each in policies]
    return [name for name in label.types if any(name in each for each in own)]


@dataclass
class Outcome:
    """The changes to write, and what became of each element."""

    # In the order of writing. `Change.input_rows` holds only PLACE and AT, for the rows' text is not known here.
    changes: list[Change] = field(default_factory=list)
    applied: list[pa.Table] = field(default_factory=list)  # PLACE of the elements that took effect.
    failed: list[pa.Table] = field(default_factory=list)  # FAILURES.
    waiting: list[pa.Table] = field(default_factory=list)  # FAILURES that are no errors: edges under `wait`.
