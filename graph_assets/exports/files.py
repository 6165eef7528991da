"""Exports on disk. Each is written to a draft, and renamed when it is complete."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from graph_assets.errors import ConfigError, LoadError, Problem
from graph_assets.exports.graphml import graphml
from graph_assets.exports.ladybug import write_ladybug
from graph_assets.exports.lines import json_lines
from graph_assets.exports.neo4j import write_neo4j
from graph_assets.exports.parquet import write_parquet
from graph_assets.targets.base import Graph

DOCUMENTS = {"jsonl": json_lines, "graphml": graphml}  # These can be streamed, and replace an older file.
_STORES = {"parquet": write_parquet, "neo4j": write_neo4j, "ladybug": write_ladybug}
_DRAFT_PREFIX = ".export-"
_START_SECONDS = 60  # An empty folder that is younger may belong to an export that has yet to take its lock.


def export_to(graph: Graph, name: str, out: Path) -> None:
    if name in DOCUMENTS:
        write_document(DOCUMENTS[name](graph), out)
        return
    if out.is_file() or (out.is_dir() and (name == "ladybug" or any(out.iterdir()))):
        raise ConfigError(Problem("--out", f"{out} exists already", "Remove it, or choose another name."))
    with _draft(out) as draft:
        _STORES[name](graph, draft)


def print_document(blocks: Iterator[bytes]) -> None:
    try:
        sys.stdout.buffer.writelines(blocks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # As after `| head`. Click ends quietly.
        raise
    except OSError as error:
        raise LoadError(f"the output cannot be written: {error.strerror}") from error


def write_document(blocks: Iterator[bytes] | list[bytes], out: Path) -> None:
    if out.is_dir():
        raise ConfigError(Problem("--out", f"{out} is a folder", "Give the name of a file."))
    with _draft(out) as draft, draft.open("wb") as file:
        file.writelines(blocks)


@contextmanager
def _draft(out: Path) -> Iterator[Path]:
    try:
        if out.exists() and not (out.is_file() or out.is_dir()):  # A pipe or a device must not be replaced.
            yield out
            return
        out = out.resolve()
        out.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(out.parent)
        with (
            tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=out.parent) as folder,
            FileLock(Path(folder, "lock")),
        ):
            yield Path(folder, "draft")
            Path(folder, "draft").replace(out)
    except OSError as error:
        raise LoadError(f"{out} cannot be written: {error.strerror or error}") from error


def _remove_abandoned_drafts(parent: Path) -> None:
    """Remove what killed exports left. A running export holds the lock in its folder."""
    for folder in parent.glob(_DRAFT_PREFIX + "[a-z0-9_]" * 8):
        with suppress(OSError):  # Such as filelock's Timeout.
            names = {each.name for each in folder.iterdir()} - {"lock"}
            started = bool(names) or time.time() - folder.stat().st_mtime > _START_SECONDS
            if started and not folder.is_symlink() and all(name.startswith("draft") for name in names):
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
