"""Installed outside the checkout, with no extras, the product loads an example."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.mark.parametrize(
    "way", [pytest.param("wheel", marks=pytest.mark.system), pytest.param("git", marks=pytest.mark.slow)]
)
def test_an_installed_copy_loads(way, workdir):
    package = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        subprocess.run([*UV, "build", "--wheel", "--out-dir", "dist", ROOT], check=True)
        [package] = Path("dist").glob("*.whl")
    subprocess.run([*UV, "venv", "--python", sys.executable, "env"], check=True)
    subprocess.run([*UV, "pip", "install", "--python", "env", package], check=True)
    shutil.copytree(ROOT / "mappings/harbours", "harbours")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*args):
        return subprocess.check_output(["env/bin/graph-assets", *args], env=environment, text=True)

    run("load", "-f", "harbours/struct.json", "-s", "harbours/schema.groovy")
    kinds = [json.loads(line)["type"] for line in run("export").splitlines()]
    assert (kinds.count("vertex"), kinds.count("edge")) == (12, 18)
    ports = run("query", "--cypher", "MATCH (p:port) RETURN count(*) AS ports", "--json")
    assert json.loads(ports) == {"ports": 8}
    run("show", "--out", "graph.html")
    assert "Arnvik" in Path("graph.html").read_text("utf-8")
