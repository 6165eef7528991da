"""Records as the parameter of a user's Cypher statement."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.mapping import Columns
from graph_assets.plan.sinks import CypherSink, MapEntry, Shape
from graph_assets.plan.value_format import ValueFormat
from graph_assets.sinks.base import Encoded, Write, Writer
from graph_assets.tables.elements import as_array
from graph_assets.targets.cypher.storage import ID, LEDGER
from graph_assets.targets.neo4j import Neo4jTarget
from graph_assets.transform.values import convert

if TYPE_CHECKING:
    import neo4j


_RECEIPT = f"(n:`{LEDGER}` {{{ID}: $name}})"


class CypherWriter(Writer[CypherSink]):
    part_per_chunk = True
    _part: list[pa.Table] | None = None

    def problems(self, columns: Columns | None) -> list[Problem]:
        problems = []
        if not isinstance(self._target, Neo4jTarget):
            message = f"a Cypher statement needs a Neo4j target, which {self._target.name} is not"
            problems.append(Problem("target", message, "Give a neo4j:// URL, or use a writer that maps a graph."))
        if columns is not None and len(columns) != len(self._sink.entries):
            message = f"names {len(self._sink.entries)} columns, but the input has {len(columns)}"
            problems.append(Problem(self._sink.name, message))
        return problems

    def encode(self, cells: pa.Table, value_format: ValueFormat) -> Encoded:
        if problems := self.problems(dict.fromkeys(cells.column_names)):
            raise ConfigError(*problems)
        columns = {}
        faults: dict[int, tuple[str | None, str]] = {}
        for entry, name in zip(self._sink.entries, cells.column_names, strict=True):
            columns[name], reasons = _values(entry, as_array(cells[name]))
            faults = {row: (name, f"{entry.name!r}: {reason}") for row, reason in reasons.items()} | faults
        return Encoded(pa.table(columns), faults)

    def receipt(self, part: str) -> str:
        return secrets.token_hex(16)

    @contextmanager
    def open(self, channel: str) -> Iterator[Write]:
        self._part = []
        yield self._part.append

    def deliver(self, channel: str, receipt: str) -> bool:
        assert isinstance(self._target, Neo4jTarget)
        part, self._part, sink = self._part, None, self._sink
        retrying = Retrying(
            retry=retry_if_exception(_is_temporary),
            stop=stop_after_attempt(sink.attempts),
            wait=wait_fixed(sink.pause),
            reraise=True,
        )
        with self._target.session() as session:
            return retrying(session.execute_write, self._run, f"receipt:{channel}", receipt, part)

    def _run(
        self, transaction: "neo4j.ManagedTransaction", name: str, receipt: str, part: list[pa.Table] | None
    ) -> bool:
        """The receipt is stored in the batch's transaction, so after a lost answer it shows what was committed."""
        if transaction.run(
            f"MATCH {_RECEIPT} WHERE n.receipt = $receipt RETURN 1", name=name, receipt=receipt
        ).values():
            return True
        if part is None:
            return False
        for batch in (
            each.slice(start, self._sink.batch_size)
            for each in part
            for start in range(0, len(each), self._sink.batch_size)
        ):
            transaction.run(self._sink.statement, {self._sink.variable: self._maps(batch)}).consume()
        transaction.run(f"MERGE {_RECEIPT} SET n.receipt = $receipt", name=name, receipt=receipt).consume()
        return True

    def _maps(self, table: pa.Table) -> list[dict[str, Any]]:
        entries = self._sink.entries
        columns = [
            [text and orjson.loads(text) for text in column.to_pylist()]
            if entry.shape is Shape.MAP
            else column.to_pylist()
            for entry, column in zip(entries, table.columns, strict=True)
        ]
        names = [entry.name for entry in entries]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_temporary(error: BaseException) -> bool:
    """Whether the driver calls it retryable.

    A commit of unknown outcome is not, for the statement may not be idempotent.
    """
    return getattr(error, "is_retryable", bool)()


def _values(entry: MapEntry, cells: pa.Array) -> tuple[pa.Array, dict[int, str]]:
    if entry.shape is Shape.NULL:
        return pa.nulls(len(cells)), {}
    converted = convert(cells, entry.type, entry.spelling)
    values = converted.values
    faults = dict(converted.faults)
    if entry.type.many:
        faults = _element_faults(entry, values) | faults
    elif entry.bounds:
        faults |= _out_of_bounds(values, entry.bounds)
    if entry.shape is Shape.MAP:
        faults |= {row: "is no JSON object" for row, text in enumerate(values.to_pylist()) if not _is_map(text)}
    elif entry.shape in (Shape.DATE, Shape.TIME):
        values = values.cast(pa.date32() if entry.shape is Shape.DATE else pa.time64("us"))
    return values, faults


def _element_faults(entry: MapEntry, lists: pa.Array) -> dict[int, str]:
    elements, rows = lists.flatten(), lists.value_parent_indices()
    faults = dict.fromkeys(pc.indices_nonzero(elements.is_null()).to_pylist(), "an element is empty")
    if entry.bounds:
        faults |= _out_of_bounds(elements, entry.bounds)
    if entry.shape is Shape.CHARACTERS:
        misfits = pc.indices_nonzero(pc.not_equal(pc.utf8_length(elements), 1)).to_pylist()
        faults |= {index: f"{elements[index].as_py()!r} is not one character" for index in misfits}
    return {rows[index].as_py(): reason for index, reason in faults.items()}


def _out_of_bounds(numbers: pa.Array, bounds: tuple[int, int]) -> dict[int, str]:
    low, high = bounds
    outside = pc.indices_nonzero(pc.or_(pc.less(numbers, low), pc.greater(numbers, high))).to_pylist()
    return {index: f"{numbers[index]} is not between {low} and {high}" for index in outside}


def _is_map(text: str | None) -> bool:
    try:
        return text is None or isinstance(orjson.loads(text), dict)
    except orjson.JSONDecodeError:
        return False
