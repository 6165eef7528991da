"""Vertices or edges of a Gremlin server.

Paging by range, or by "id greater than", needs an order that few servers promise. So a label's ids are listed once,
and its elements are then fetched by id.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from graph_assets.errors import ConfigError, LoadError, Problem, import_driver
from graph_assets.plan.inputs.graphs import GremlinColumn, GremlinInput
from graph_assets.plan.mapping import Columns
from graph_assets.plan.schema import Kind
from graph_assets.sources.base import Scope, Source, Split
from graph_assets.sources.graphs.servers import server_at
from graph_assets.sources.typed import resume
from graph_assets.sources.typed.columns import ANYTHING, STRING, ColumnSpec, table_of
from graph_assets.sources.typed.driver_rows import parse
from graph_assets.tables.chunk import Chunk, Position
from graph_assets.targets.gremlin import GremlinTarget

if TYPE_CHECKING:
    from graph_assets.sources.graphs.traversals import Reader

_ENDS = (GremlinColumn.SOURCE, GremlinColumn.SOURCE_LABEL, GremlinColumn.TARGET, GremlinColumn.TARGET_LABEL)


class GremlinSource(Source):
    def __init__(self, input: GremlinInput, scope: Scope) -> None:
        self._input, self._scope = input, scope

    def problems(self) -> list[Problem]:
        try:
            import_driver("gremlin_python", "gremlin")
            server_at(self._input.address, GremlinTarget)
        except ConfigError as error:
            return list(error.problems)
        return []

    def splits(self) -> list[Split]:
        counts = dict.fromkeys(self._input.labels) or self._reader.labels()
        if not counts:
            raise LoadError(f"{self._reader.name} has no {self._input.elements} label to read")
        wanted = self._scope.splits
        return [Split(label, count) for label, count in counts.items() if wanted is None or label in wanted]

    def columns(self) -> Columns | None:
        return {name: None if spec is ANYTHING else spec.type for name, spec in self._specs.items()}

    def read(self, split: Split, position: Position | None, rows: int) -> Iterator[Chunk]:
        return resume.read(lambda _: self._tables(split.name), position, rows, self._input)

    def parse(self, texts: Sequence[bytes], row_format: str) -> Chunk:
        return parse(texts, row_format)

    def close(self) -> None:
        if "_reader" in vars(self):
            vars(self).pop("_reader").close()

    @cached_property
    def _reader(self) -> "Reader":
        import_driver("gremlin_python", "gremlin")
        from graph_assets.sources.graphs.traversals import Reader

        return Reader(server_at(self._input.address, GremlinTarget).server, self._input)

    @cached_property
    def _specs(self) -> dict[str, ColumnSpec]:
        input = self._input
        own = [GremlinColumn.ID, GremlinColumn.LABEL, *(_ENDS if input.elements is Kind.EDGE else ())]
        own += [GremlinColumn.JSON] if input.json else []
        return {each.value: STRING for each in own} | dict.fromkeys(input.properties, ANYTHING)

    def _tables(self, label: str) -> resume.Tables:
        ids, size = self._reader.ids(label), max(self._input.page_size, 1)
        parallel = max(self._input.parallel, 1)
        pending: deque[Future[pa.Table]] = deque()
        with ThreadPoolExecutor(parallel) as pool:
            for start in range(0, len(ids), size):
                pending.append(pool.submit(self._page, ids[start : start + size]))
                if len(pending) > parallel:
                    yield pending.popleft().result()
            for each in pending:
                yield each.result()

    def _page(self, ids: list[object]) -> pa.Table:
        rows = self._reader.rows(ids)
        return table_of(([row.get(name) for row in rows] for name in self._specs), self._specs)
