"""Runs a released version of graph-assets from this repository's history, with today's dependencies."""

import sys
from pathlib import Path

from tests.servers.install import cached, run

FORMAT_1 = "eed8837"


def program(commit):
    """The words that stand for `graph-assets`."""

    def unpack(folder):
        run("git", "-C", Path(__file__).parents[2], "archive", "-o", folder / "source.tar", commit, "graph_assets")
        run("tar", "-xf", "source.tar", cwd=folder)
        run(sys.executable, "-m", "compileall", "-q", folder)

    folder = cached("release", commit, unpack)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-c", "from graph_assets.cli import main; main()"]
