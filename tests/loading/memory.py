"""The embedded graph without its database file, which would take most of a model test's time."""

from contextlib import nullcontext
from pathlib import Path

from graph_assets.targets.base import Target
from graph_assets.targets.embedded.database import Database
from graph_assets.targets.embedded.graph import EmbeddedGraph


class MemoryTarget(Target):
    name, folder = "memory", None

    def __init__(self, folder):
        self.folder, self.graph = Path(folder), EmbeddedGraph(Database(Path(folder), create=False))

    def open(self, *, create=True):
        return nullcontext(self.graph)
