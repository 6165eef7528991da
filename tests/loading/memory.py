"""The embedded graph without its database file, which would take most of a model test's time."""

from contextlib import nullcontext
from pathlib import Path

import duckdb

from graph_assets.targets.base import Target
from graph_assets.targets.embedded.blobs import BlobFiles
from graph_assets.targets.embedded.graph import EmbeddedGraph


class MemoryTarget(Target):
    name, folder = "memory", None

    def __init__(self, folder):
        self.folder, self.graph = Path(folder), EmbeddedGraph(duckdb.connect(), BlobFiles(Path(folder, "segments")))

    def open(self, *, create=True):
        return nullcontext(self.graph)
