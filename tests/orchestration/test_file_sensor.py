"""The file sensor's decisions, tick by tick. Most runs are only recorded here; test_daemon.py has the daemon."""

import json
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from graph_assets import build_definitions
from graph_assets.orchestration import file_sensor
from graph_assets.orchestration.results import LIMIT_TAG
from graph_assets.sources.files.filesystems import DirEntry
from tests.orchestration.projects import FILES, PORTS, cargo, docks, write, write_pipeline

SENSOR = {"interval_seconds": 10, "settle_seconds": 5}
Status = dg.DagsterRunStatus
RELEASED = json.loads(Path(__file__).with_name("sensors-0.1.json").read_text())


class Ticker:
    def __init__(self, folder, instance):
        self.folder, self.instance = folder, instance
        self.definitions = build_definitions(folder)
        self.now, self.cursor, self.requests, self.skip, self.added = 1000, None, [], None, []

    def tick(self, after=10):
        """What each requested run would read."""
        self.now += after
        repository = self.definitions.get_repository_def()
        reference = self.instance.get_ref()
        with dg.build_sensor_context(cursor=self.cursor, repository_def=repository, instance_ref=reference) as context:
            result = self.definitions.sensors[0].evaluate_tick(context)
        self.cursor, self.skip = result.cursor, result.skip_message
        self.requests = result.run_requests or self.requests
        for request in result.dynamic_partitions_requests:
            self.instance.add_dynamic_partitions(request.partitions_def_name, request.partition_keys)
            self.added += request.partition_keys
        configs = [(each, each.run_config["resources"]["graph_load"]["config"]) for each in result.run_requests]
        return [each.partition_key or config["splits"] for each, config in configs]

    def execute(self):
        """Whether the requested runs succeed."""
        results = [
            self.definitions.resolve_job_def(each.job_name).execute_in_process(
                each.run_config,
                self.instance,
                each.partition_key,
                raise_on_error=False,
                tags={"dagster/run_key": each.run_key},
            )
            for each in self.requests
        ]
        return all(each.success for each in results)

    def end(self, status, **tags):
        for request in self.requests:
            tags = {**tags, "dagster/run_key": request.run_key}
            self.instance.add_run(dg.DagsterRun(request.job_name, status=status, tags=tags))


@pytest.fixture(scope="module")
def instance():
    with dg.instance_for_test() as on_disk:  # A sensor finds dynamic partitions in no other kind.
        yield on_disk


@pytest.fixture
def ticker(tmp_path, instance, monkeypatch):
    def make(files=FILES, **structs):
        made = Ticker(write_pipeline(tmp_path, files=files, structs=structs), instance)
        monkeypatch.setattr(file_sensor, "time", SimpleNamespace(time=lambda: made.now))
        return made

    return make


def test_a_file_is_loaded_once_it_has_stopped_changing_and_again_when_it_changes(ticker):
    sensor = ticker(cargo={"sensor": SENSOR})
    assert sensor.tick() == []
    write(sensor.folder, {"cargo/1.csv": cargo("Arn,Bel,1"), "cargo/2.csv.part": "fr"})
    assert sensor.tick() == []
    assert sensor.tick(after=4) == []
    assert sensor.tick(after=1) == [["cargo/1.csv"]]
    sensor.end(Status.SUCCESS)
    assert (sensor.tick(), sensor.skip) == ([], "No file is new or changed.")
    write(sensor.folder, {"cargo/1.csv": cargo("Arn,Bel,1", "Arn,Bel,2")})
    assert (sensor.tick(), sensor.tick()) == ([], [["cargo/1.csv"]])


def test_nothing_is_requested_while_a_run_is_going(ticker):
    sensor = ticker(cargo={"sensor": SENSOR})
    sensor.tick(), sensor.tick()
    sensor.end(Status.STARTED)
    write(sensor.folder, {"cargo/2.csv": cargo()})
    assert (sensor.tick(), sensor.tick(), sensor.skip) == ([], [], "The last runs are not finished.")


def test_a_failed_file_is_tried_again_after_growing_pauses(ticker):
    sensor = ticker(cargo={"sensor": SENSOR, "partitions": "per_file"})
    assert (sensor.tick(), sensor.tick()) == ([], ["cargo/1.csv"])
    sensor.end(Status.FAILURE)
    assert (sensor.tick(), sensor.tick()) == ([], ["cargo/1.csv"])
    sensor.end(Status.CANCELED)
    assert (sensor.tick(), sensor.tick(), sensor.tick()) == ([], [], ["cargo/1.csv"])


def test_a_file_that_reached_an_error_limit_waits_to_be_changed(ticker):
    sensor = ticker(cargo={"sensor": SENSOR})
    sensor.tick(), sensor.tick()
    sensor.end(Status.FAILURE, **{LIMIT_TAG: "true"})
    assert (sensor.tick(), sensor.tick(after=10**6)) == ([], [])
    assert "An error limit stopped cargo/1.csv" in sensor.skip
    write(sensor.folder, {"cargo/1.csv": cargo()})
    assert (sensor.tick(), sensor.tick()) == ([], [["cargo/1.csv"]])


def test_edge_files_wait_for_earlier_vertex_files_but_not_for_later_ones(ticker):
    sensor = ticker(cargo={"sensor": SENSOR}, ports={"sensor": {**SENSOR, "settle_seconds": 15}})
    assert (sensor.tick(), sensor.tick(), sensor.tick()) == ([], [], [["ports.csv"]])
    sensor.end(Status.SUCCESS)
    write(sensor.folder, {"ports.csv": PORTS + "Dun,1\n"})
    assert sensor.tick() == [["cargo/1.csv"]]


def test_without_a_sensor_setting_files_only_become_partitions(ticker):
    sensor = ticker({**FILES, "cargo/2...港 |.csv": cargo()}, cargo={"partitions": "per_file"})
    assert (sensor.tick(), sensor.tick(after=100), sensor.added) == ([], [], ["cargo/1.csv", "cargo/2...港 |.csv"])


def test_a_folder_that_is_not_there_yet_is_no_fault(ticker):
    sensor = ticker(cargo={"sensor": SENSOR, "path": "inbox"})
    assert sensor.tick() == []
    write(sensor.folder, {"inbox/a.csv": cargo()})
    assert (sensor.tick(), sensor.tick()) == ([], [["inbox/a.csv"]])


@pytest.mark.parametrize("partitions", [{}, {"partitions": "per_file"}])
def test_a_run_is_requested_once_for_a_loaded_file_that_has_vanished(ticker, partitions):
    sensor = ticker(cargo={"sensor": SENSOR, **partitions})
    sensor.tick(), sensor.tick()
    sensor.end(Status.SUCCESS)
    (sensor.folder / "cargo/1.csv").rename(sensor.folder / "cargo/2.csv")
    both = ["cargo/2.csv", "cargo/1.csv"]
    assert (sensor.tick(), sensor.tick()) == ([], both if partitions else [both])
    sensor.end(Status.SUCCESS)
    assert (sensor.tick(), sensor.tick(), sensor.skip) == ([], [], "No file is new or changed.")


def test_no_run_is_requested_for_a_vanished_file_of_a_log_or_one_that_was_never_read(ticker):
    sensor = ticker(cargo={"sensor": SENSOR}, ports={"sensor": SENSOR, "kind": "log"})
    sensor.tick()
    (sensor.folder / "cargo/1.csv").unlink()
    assert sensor.tick() == [["ports.csv"]]
    sensor.end(Status.SUCCESS)
    (sensor.folder / "ports.csv").unlink()
    assert (sensor.tick(), sensor.tick(), sensor.skip) == ([], [], "No file is new or changed.")


def test_many_files_are_requested_a_few_at_a_time_and_the_cursor_stays_small(ticker):
    names = [f"cargo/{number:04}.csv" for number in range(1200)]
    sensor = ticker(dict.fromkeys(names, cargo()), cargo={"sensor": SENSOR, "partitions": "per_file"})
    assert (sensor.tick(), sensor.added) == ([], names[:1000])
    assert (sensor.tick(), sensor.added) == (names[:25], names)
    sensor.end(Status.SUCCESS)
    assert sensor.tick() == names[25:50]
    assert len(sensor.cursor) < 100


def test_a_tick_whose_cursor_was_not_stored_changes_nothing(ticker):
    sensor = ticker(cargo={"sensor": SENSOR})
    sensor.tick()
    before = sensor.cursor
    assert sensor.tick() == [["cargo/1.csv"]]
    sensor.cursor = before
    assert sensor.tick() == [["cargo/1.csv"]]


def test_a_cursor_of_the_first_release_is_read(ticker, monkeypatch):
    """In it, 1.csv is loaded, 2.csv reached an error limit, 3.csv is in a run, and 4.csv is loaded but now gone."""
    sensor = ticker({f"cargo/{number}.csv": cargo() for number in (1, 2, 3)}, cargo={"sensor": SENSOR})
    sensor.cursor, sensor.now = RELEASED["file"]["cursor"], 2000
    stored = json.loads(sensor.cursor)["cargo"]
    monkeypatch.setattr(DirEntry, "version", property(lambda entry: stored[f"cargo/{entry.name}"]["version"]))
    sensor.instance.add_run(dg.DagsterRun("job", status=Status.SUCCESS, tags=RELEASED["file"]["run_tags"]))
    assert (sensor.tick(), sensor.tick()) == ([], [["cargo/4.csv"]])
    assert len(sensor.cursor) < 100
    sensor.end(Status.SUCCESS)
    assert (sensor.tick(), sensor.skip) == (
        [],
        "An error limit stopped cargo/2.csv. It is loaded again when it changes.",
    )


@pytest.mark.parametrize("partitions", [{}, {"partitions": "per_file"}])
def test_the_runs_take_back_the_rows_of_a_vanished_file(ticker, partitions):
    files = {"ports/a.csv": PORTS, "ports/b.csv": "name,docks\nDun,1\n"}
    sensor = ticker(files, ports={"path": "ports", "kind": "snapshot", "sensor": SENSOR, **partitions})
    assert not sensor.tick() and sensor.tick() and sensor.execute()
    (sensor.folder / "ports/b.csv").unlink()
    assert not sensor.tick() and sensor.tick() and sensor.execute()
    assert set(docks(sensor.folder / "graph")) == {"Arn", "Bel", "Cor"}


def test_a_run_that_waits_for_a_decision_is_tried_again(ticker):
    sensor = ticker(ports={"sensor": SENSOR})
    assert not sensor.tick() and sensor.tick() and sensor.execute()
    write(sensor.folder, {"ports.csv": "name,docks\nArn,4\n"})
    assert not sensor.tick() and sensor.tick() and not sensor.execute()
    assert (sensor.tick(), sensor.tick()) == ([], [["ports.csv"]])


def test_a_new_version_of_a_lake_table_starts_a_run(ticker, tmp_path):
    write_deltalake(tmp_path / "lake", pa.table({"name": ["Arn", "Bel"], "docks": [1, 2]}))
    sensor = ticker(ports={"path": "lake", "sensor": SENSOR})
    assert not sensor.tick() and sensor.tick() and sensor.execute()
    DeltaTable(tmp_path / "lake").delete("name = 'Bel'")
    assert not sensor.tick() and sensor.tick() and sensor.execute()
    assert (docks(tmp_path / "graph"), sensor.tick(), sensor.tick()) == ({"Arn": 1}, [], [])
