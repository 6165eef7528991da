"""BLOBS as files beside the database. DuckDB would write each of them twice, and again whenever one is added."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from graph_assets.durable import write_durably
from graph_assets.errors import LoadError
from graph_assets.tables.buffers import as_binary, buffers_of
from graph_assets.tables.elements import KEY


class BlobFiles:
    """A file counts once the commit that lists its key is through. Any other is swept away."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, blobs: pa.Table) -> None:
        for key, data in zip(blobs[KEY].to_pylist(), buffers_of(blobs["data"]), strict=True):
            write_durably(self._folder / key, memoryview(data))

    def read(self, keys: list[str]) -> pa.ChunkedArray:
        """Mapped into memory, so that only the parts that are used are read."""
        try:
            return as_binary([pa.memory_map(str(self._folder / key)).read_buffer() for key in keys])
        except FileNotFoundError as error:
            raise LoadError(f"a file of {self._folder} is missing. Restore the graph's folder whole: {error}") from None

    def sweep(self, listed: Collection[str]) -> None:
        for path in self._folder.iterdir() if self._folder.exists() else ():
            if path.name not in listed:
                path.unlink()
