"""Reads PostgreSQL with COPY, so that Arrow parses the rows and Python makes no object for a cell.

The cells are the same texts as a cursor gives, on the same connection, so values and session settings are too.
"""

import selectors
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graph_assets.sources.typed.columns import ColumnSpec, table_of
from graph_assets.tables.elements import as_array
from graph_assets.threads import in_threads

SpecsOf = Callable[[Any], Mapping[str, ColumnSpec | None]]  # Of a cursor's columns, by their names.

_BLOCK_BYTES = 4 << 20
_PARSING = pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)


def copy_rows(connection: Any, query: str, parameters: Any, specs_of: SpecsOf) -> Iterator[pa.Table] | None:
    """The rows as `columns.batches` gives them. None if a cursor must read them."""
    import psycopg

    # This cursor is only declared. So the query does not run yet, and one that is no SELECT is refused.
    with connection.cursor("graph_assets_columns") as cursor:
        specs = specs_of(cursor.execute(query, parameters))
    # Arrays and bytes have a syntax of their own, which the driver reads.
    plain = (spec and not (pa.types.is_list(spec.arrow) or pa.types.is_binary(spec.arrow)) for spec in specs.values())
    if not (specs and all(plain) and connection.info.encoding == "utf-8"):
        return None
    # A timeout counts for each fetch of a cursor, but for the whole of a COPY, with all our waits for the graph.
    if connection.execute("SELECT current_setting('statement_timeout') <> '0'").fetchone()[0]:
        return None
    connection.execute("SAVEPOINT graph_assets_copy")
    statement = f"COPY (\n{psycopg.ClientCursor(connection).mogrify(query, parameters)}\n) TO STDOUT (FORMAT csv)"
    if connection.pgconn.exec_(statement.encode()).status != psycopg.pq.ExecStatus.COPY_OUT:
        connection.execute("ROLLBACK TO graph_assets_copy")  # Not every query may stand in brackets.
        return None
    return _tables(connection.pgconn, specs)


def _tables(libpq: Any, specs: Mapping[str, ColumnSpec | None]) -> Iterator[pa.Table]:
    names = [str(index) for index in range(len(specs))]
    texts = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )

    def parsed(block: bytearray) -> pa.Table:
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1)
        columns = zip(pyarrow.csv.read_csv(pa.py_buffer(block), reading, _PARSING, texts), specs.values(), strict=True)
        return table_of((_spelled(as_array(each), spec) for each, spec in columns), specs)

    # With a header, for Arrow would take a byte order mark off the first cell.
    return in_threads(parsed, _blocks(libpq, f"{','.join(names)}\n".encode()))


def _spelled(texts: pa.Array, spec: ColumnSpec | None) -> pa.Array:
    return pc.equal(texts, "t") if spec and pa.types.is_boolean(spec.arrow) else texts


def _blocks(libpq: Any, header: bytes) -> Iterator[bytearray]:
    """Whole rows of the COPY that has begun. psycopg's own Copy takes several times as long for each."""
    import psycopg

    block, next_row = bytearray(header), libpq.get_copy_data
    with selectors.DefaultSelector() as socket:
        socket.register(libpq.socket, selectors.EVENT_READ)
        while True:
            size, row = next_row(1)  # Without waiting, for that would hold the GIL.
            if size > 0:
                block += row
            elif size < 0:
                break
            else:
                if len(block) >= _BLOCK_BYTES:
                    yield block
                    block = bytearray(header)
                socket.select()
                libpq.consume_input()
    if (result := libpq.get_result()).status != psycopg.pq.ExecStatus.COMMAND_OK:
        raise psycopg.DatabaseError(result.get_error_message())
    if len(block) > len(header):
        yield block
