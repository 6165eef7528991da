"""What an export leaves on disk while it runs, and after it is killed."""

import subprocess
import sys

from graph_assets.exports.files import write_document

KILLED = """
import os, pathlib, sys
from graph_assets.exports.files import write_document
write_document((os._exit(9) for _ in "x"), pathlib.Path(sys.argv[1]))
"""


def names_in(folder):
    return sorted(each.name for each in folder.iterdir())


def test_the_next_export_removes_the_draft_of_a_killed_one(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "a"], check=False)
    assert [name[:8] for name in names_in(tmp_path)] == [".export-"]
    (tmp_path / ".export-settings").mkdir()
    (tmp_path / ".export-settings/mine").touch()
    write_document([b"x"], tmp_path / "a")
    assert names_in(tmp_path) == [".export-settings", "a"]


def test_the_draft_of_a_running_export_stays(tmp_path):
    def blocks():
        write_document([b"inner"], tmp_path / "b")
        yield b"outer"

    write_document(blocks(), tmp_path / "a")
    assert (names_in(tmp_path), (tmp_path / "a").read_bytes()) == (["a", "b"], b"outer")
