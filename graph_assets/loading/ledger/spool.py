"""Temporary storage for what a step cannot keep in memory."""

import io
import tempfile
from typing import NamedTuple

import pyarrow as pa

_IN_MEMORY = 64 << 20


class Span(NamedTuple):
    """Where some bytes are in a Spool."""

    start: int
    size: int


class Spool:
    """A temporary file without a name, so that not even a killed process leaves rows behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115

    def add(self, data: pa.Buffer) -> Span:
        start = self._file.seek(0, io.SEEK_END)
        return Span(start, self._file.write(memoryview(data)))

    def get(self, span: Span) -> pa.Buffer:
        self._file.seek(span.start)
        return pa.py_buffer(self._file.read(span.size))

    def add_table(self, table: pa.Table) -> Span:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        return self.add(sink.getvalue())

    def table(self, span: Span) -> pa.Table:
        return pa.ipc.open_stream(self.get(span)).read_all()

    def close(self) -> None:
        self._file.close()
