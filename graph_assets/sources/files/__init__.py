"""Files of every format, local or remote. docs/sources/files.md describes what is read."""

from graph_assets.sources.files.source import FileSource

__all__ = ["FileSource"]
