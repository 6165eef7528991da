"""The input rows behind the page's elements, in few bytes."""

import pyarrow as pa

from graph_assets.loading.tracing import Origin, Trace, traces_of
from graph_assets.plan.schema import Label
from graph_assets.tables.elements import identity
from graph_assets.targets.base import Graph

_MOST_ROWS = 20  # Of one element.


class Origins:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.inputs: dict[tuple[str, str], int] = {}  # Numbers each input, with the words on what loaded it.

    def of(self, label: Label, elements: pa.Table) -> list[list[int]]:
        """For each: the number of earlier rows that are not listed, and then each row's input and line."""
        return [self._listed(each) for each in traces_of(self._graph, label, elements.select(identity(label)))]

    def _listed(self, trace: Trace) -> list[int]:
        shown = trace.origins[-_MOST_ROWS:]
        earlier = sum(each.rows for each in trace.origins) - len(shown)
        return [earlier, *(number for each in shown for number in (self._input(each), each.line))]

    def _input(self, origin: Origin) -> int:
        words = f"{origin.mapping} of {origin.pipeline}, {origin.time:%Y-%m-%d %H:%M} UTC"
        words += ". It only names this vertex" if origin.implied else ". It was rejected" if origin.rejected else ""
        return self.inputs.setdefault((origin.split, words), len(self.inputs))
