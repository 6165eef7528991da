"""Real Debezium, PostgreSQL and Kafka: the graph equals a fresh load of the table."""

import subprocess
import time
from itertools import count
from pathlib import Path

import pytest
import yaml

from tests.changes.shop import EXAMPLE, running_shop
from tests.orchestration.deployment import COMMAND, Deployment, wait_for
from tests.support import cli, export, load, write

pytestmark = [pytest.mark.slow, pytest.mark.servers]
_LAST_IDS = count(1000)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with running_shop(tmp_path_factory.mktemp("shop")) as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KAFKA_SERVERS", running.kafka.url)
        yield running


def fresh(shop):
    """The export of the example's mapping, loaded from the table itself."""
    own = yaml.safe_load(EXAMPLE.read_text())["structs"]["staff"]
    struct = {"url": shop.postgres.url, "table": "staff"} | {
        each: own[each] for each in ("endpoints", "vertices", "edges")
    }
    write({"fresh/pipeline.yaml": yaml.safe_dump({"structs": {"staff": struct}})})
    load("-f", "fresh/pipeline.yaml", "--target", target := f"fresh/graph-{time.time_ns()}")
    return elements(target)


def elements(target):
    return sorted(export(target), key=lambda each: str(sorted(each.items())))


def await_the_table(shop, target, follow=lambda: None):
    """Debezium sends in its own time."""
    shop.insert(next(_LAST_IDS))
    wanted, deadline = fresh(shop), time.monotonic() + 120
    while (follow(), found := elements(target))[1] != wanted and time.monotonic() < deadline:
        time.sleep(1)
    assert found == wanted


@pytest.mark.parametrize("name", ["embedded", "neo4j"])
def test_with_kills_between(name, shop, server, workdir):
    target = "graph" if name == "embedded" else server(name).url
    assert cli("drop", "--target", target, "--yes").exit_code == 0
    write({"staff/pipeline.yaml": EXAMPLE.read_text()})
    arguments = ["-f", "staff/pipeline.yaml", "--target", target]
    began = time.monotonic()
    subprocess.run([COMMAND, "load", *arguments], check=True, capture_output=True)
    seconds, killed = time.monotonic() - began, 0
    for share in (0.55, 0.65, 0.75, 0.85):
        for _ in range(80):
            shop.change()
        with subprocess.Popen([COMMAND, "load", *arguments], stderr=subprocess.DEVNULL) as process:
            time.sleep(seconds * share)
            killed += process.poll() is None
            process.kill()
    assert killed
    await_the_table(shop, target, lambda: load(*arguments))

    shop.sql("TRUNCATE staff")
    for _ in range(60):
        shop.change()
    await_the_table(shop, target, lambda: load(*arguments, "--allow-removals", "true"))


def test_through_the_daemon_and_the_sensor(shop, workdir):
    with Deployment(Path("project").absolute()) as deployment:
        text = EXAMPLE.read_text().replace("running: false", "running: true")
        write({"staff/pipeline.yaml": f"{text}target: graph\n"}, deployment.mappings)
        for finished in (1, 2):
            wait_for("a run", lambda n=finished: sum(each["status"] == "SUCCESS" for each in deployment.runs()) >= n)
            for _ in range(50):
                shop.change()
        await_the_table(shop, str(deployment.mappings / "staff/graph"))
