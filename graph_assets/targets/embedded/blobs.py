"""Large BLOBS as files beside the database. DuckDB would write each of them twice, and again whenever one is added."""

from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from graph_assets.durable import write_durably
from graph_assets.errors import LoadError
from graph_assets.tables.buffers import as_binary, buffers_of
from graph_assets.tables.elements import KEY, conform, mask

_LARGE = 16 << 10  # Bytes. Below that, syncing a file costs more than the database does.


class BlobFiles:
    """A folder with one file for each blob. A file whose key no commit lists is garbage, and `sweep` deletes it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def move_to_files(self, blobs: pa.Table) -> pa.Table:
        """Write the large blobs to files. Returns the rows for the database, in which their data is null."""
        small = mask(pc.less(pc.binary_length(blobs["data"]), _LARGE))
        for key, data, stays in zip(blobs[KEY].to_pylist(), buffers_of(blobs["data"]), small, strict=True):
            if not stays:
                write_durably(self._folder / key, memoryview(data))
        kept = blobs.select([KEY, "data"]).filter(small).combine_chunks()
        return pa.concat_tables([kept, conform(blobs.select([KEY]).filter(~small), kept.schema)])

    def with_data(self, rows: pa.Table) -> pa.Table:
        """The database's rows with all their data. Files are mapped into memory, so only what is used is read."""
        small, large = rows.filter(rows["data"].is_valid()), rows.filter(rows["data"].is_null())
        try:
            data = as_binary([pa.memory_map(str(self._folder / key)).read_buffer() for key in large[KEY].to_pylist()])
        except FileNotFoundError as error:
            raise LoadError(f"a file of {self._folder} is missing. Restore the graph's folder whole: {error}") from None
        return pa.concat_tables([small, large.set_column(large.column_names.index("data"), "data", data)])

    def sweep(self, listed: Collection[str]) -> None:
        for path in self._folder.iterdir() if self._folder.exists() else ():
            if path.name not in listed:
                path.unlink()
