"""python -m tests.formats.make: store what the release of format 1 leaves behind, as the fixtures in version_1/."""

import base64
import json
import os
import shutil
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

from graph_assets.targets import target_at
from tests import servers
from tests.formats import project
from tests.formats.release import FORMAT_1, program
from tests.servers.install import run

FIXTURES = Path(__file__).with_name("version_1")


def _load(target, *files):
    for file in ("pipeline.yaml", *files):
        run(*program(FORMAT_1), "load", "-f", file, "--target", target)


def _pack(folder, name):
    def anonymous(entry):
        return (
            None
            if entry.name.endswith("lock")
            else entry.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)
        )

    with tarfile.open(FIXTURES / f"{name}.tar.xz", "w:xz") as archive:
        archive.add(folder, name, filter=anonymous)


def _dump_neo4j(url):
    with target_at(url).session() as session:
        dump = {
            "constraints": session.run("SHOW CONSTRAINTS YIELD createStatement").value(),
            "nodes": session.run("MATCH (n) RETURN id(n), labels(n), properties(n)").values(),
            "edges": session.run("MATCH (a)-[r]->(b) RETURN id(a), id(b), type(r), properties(r)").values(),
        }
    text = json.dumps(dump, indent=1, default=lambda data: {"base64": base64.b64encode(data).decode()})
    (FIXTURES / "neo4j.json").write_text(text + "\n")


def main():
    FIXTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["GRAPH_ASSETS_HOME"] = str(Path("home").absolute())
        project.create()
        _load("graph", "log/import.yml")
        _pack("graph", "graph")
        shutil.copytree("struct/failure-data", FIXTURES / "failure-data", dirs_exist_ok=True)
        with servers.create("gremlin", Path("gremlin").absolute()) as server:
            _load(f"{server.url}?state=state")
        _pack("state", "state")
        with servers.create("neo4j", Path("neo4j").absolute()) as server:
            _load(server.url)
            _dump_neo4j(server.url)


if __name__ == "__main__":
    main()
