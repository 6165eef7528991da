"""The Kafka sensor's decisions, on librdkafka's mock cluster. test_kafka_daemon.py has the real things."""

import json
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pytest

from graph_assets import build_definitions
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.run import Run
from graph_assets.orchestration import kafka_sensor
from graph_assets.orchestration.results import LIMIT_TAG
from graph_assets.pipeline import read_pipeline
from graph_assets.sources.base import Scope
from graph_assets.targets import target_at
from tests.orchestration.projects import CARGO, PORT, struct, tons, write_pipeline
from tests.sources.kafka.topics import Topic

Status = dg.DagsterRunStatus


class Harbour:
    """A topic of ports, and one of cargo with a sensor."""

    def __init__(self, folder, servers, instance):
        self.folder, self.instance = folder, instance
        self.ports, self.cargo = (Topic(servers, f"{each}-{uuid.uuid4().hex[:8]}") for each in ("ports", "cargo"))
        mapping = [
            struct("ports", self.ports.hugegraph_input("name"), vertices=[PORT]),
            struct("cargo", self.cargo.hugegraph_input("from", "to", "tons"), edges=[CARGO]),
        ]
        sensor = {"interval_seconds": 100, "max_messages": 2}
        write_pipeline(folder, mapping=mapping, files={}, structs={"cargo": {"sensor": sensor}})
        self.definitions = build_definitions(folder)

    def tick(self, cursor=None):
        """The ends that a run is asked for, in partition 0 of ports and cargo, or else why none is."""
        repository, resources = self.definitions.get_repository_def(), self.definitions.resources
        with dg.build_sensor_context(self.instance, cursor, repository_def=repository, resources=resources) as context:
            result = self.definitions.sensors[0].evaluate_tick(context)
        if not result.run_requests:
            return result.skip_message
        [self.request] = result.run_requests
        self.ends = self.request.run_config["resources"]["graph_load"]["config"]["ends"]
        return self.ends[f"{self.ports.name}/0"], self.ends[f"{self.cargo.name}/0"]

    def load(self):
        plan = read_pipeline(self.folder).plan
        run = Run(plan, target_at(str(self.folder / "graph")), RunOptions(Mode.INCREMENTAL))
        assert not any(each.rejected for step in plan.steps for each in run.load(step, scope=Scope(ends=self.ends)))

    def record(self, status, **tags):
        self.instance.add_run(dg.DagsterRun(self.request.job_name, status=status, tags={**self.request.tags, **tags}))


@pytest.fixture
def harbour(tmp_path, mock_cluster, instance):
    return Harbour(tmp_path, mock_cluster, instance)


def test_edges_are_capped_but_all_earlier_vertices_come_along(harbour):
    harbour.ports.send("Arn", "Bel", "Cor", "Dun")
    harbour.cargo.send("Arn,Dun,1", "Arn,Dun,2", "Arn,Dun,4")
    assert harbour.tick() == (4, 2)
    harbour.load()
    assert tons(harbour.folder / "graph") == {"Arn-Dun": 3}
    assert harbour.tick() == (4, 3)
    harbour.load()
    assert harbour.tick() == "No message is new."
    assert tons(harbour.folder / "graph") == {"Arn-Dun": 7}


def test_a_failed_range_is_asked_for_again_after_ever_longer_pauses(harbour, monkeypatch):
    def tick(after):
        monkeypatch.setattr(kafka_sensor, "time", SimpleNamespace(time=lambda: time.time() + after))
        return harbour.tick()

    harbour.cargo.send("Arn,Bel,1")
    assert tick(0) == (0, 1)
    for pause in (100, 200, 400):
        key = harbour.request.run_key
        harbour.record(Status.FAILURE)
        assert "The next attempt is in" in tick(pause - 50)
        assert tick(pause + 2) == (0, 1) and harbour.request.run_key != key
    harbour.record(Status.FAILURE, **{LIMIT_TAG: "true"})
    assert "An error limit stopped" in tick(10_000)
    harbour.record(Status.SUCCESS)
    assert tick(0) == (0, 1)
    harbour.record(Status.STARTED)
    assert "is not finished" in tick(0)


def test_what_the_first_release_stored_is_read(tmp_path, mock_cluster):
    """It kept no cursor, only its runs' tags. This run reached an error limit."""
    stored = json.loads(Path(__file__).with_name("sensors-0.1.json").read_text())["kafka"]
    with dg.DagsterInstance.ephemeral() as instance:
        harbour = Harbour(tmp_path / "harbour", mock_cluster, instance)
        harbour.cargo.send("Arn,Bel,1")
        assert harbour.tick(stored["cursor"]) == (0, 1)
        instance.add_run(dg.DagsterRun("job", status=Status.FAILURE, tags=stored["run_tags"]))
        assert "An error limit stopped" in harbour.tick(stored["cursor"])
