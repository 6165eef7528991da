"""The command line's way into Dagster, and `graph-assets init`."""

import itertools
import os
import signal
import socket
import sqlite3
from dataclasses import replace

import dagster as dg
import pytest
from click.testing import CliRunner
from sqlalchemy.exc import OperationalError

from graph_assets import ConfigError, Pipeline, load_definitions, read_pipeline
from graph_assets.cli import main
from graph_assets.cli.running import execute
from graph_assets.errors import LimitReached, LoadError
from graph_assets.loading.context import Observer
from graph_assets.loading.options import RunOptions
from graph_assets.loading.run import Run
from graph_assets.orchestration.instance import open_instance
from graph_assets.plan.plan import Transaction, Unit
from graph_assets.targets import target_at
from tests.loading.harbour import project
from tests.orchestration.projects import FILES, PORTS, cargo, docks, elements, tons, write, write_pipeline
from tests.orchestration.running import load
from tests.support import cli


@pytest.fixture(scope="module")
def shared_instance(tmp_path_factory):
    return tmp_path_factory.mktemp("dagster")


@pytest.fixture(autouse=True)
def _one_instance(monkeypatch, shared_instance):
    monkeypatch.setenv("DAGSTER_HOME", str(shared_instance))  # Creating one takes seconds.


def last_run():
    with open_instance() as instance:
        return instance.get_runs(limit=1)[0]


def test_a_load_is_quiet_and_recorded_under_the_keys_of_the_ui(tmp_path, capfd):
    days = {"path": "days/{%Y-%m-%d}.csv", "partitions": {"type": "daily", "start": "2025-03-01"}}
    files = {**FILES, "days/2025-03-01.csv": cargo("Arn,Bel,1"), "days/2025-03-05.csv": cargo("Arn,Bel,2")}
    run = load(read_pipeline(write_pipeline(tmp_path / "sea", files=files, structs={"cargo": days})))
    assert tons(tmp_path / "sea/graph") == {"Arn-Bel": 3}
    assert capfd.readouterr() == ("", "")
    keys = [spec.key for spec in load_definitions(tmp_path).resolve_all_asset_specs() if "input" not in spec.key.path]
    with open_instance() as instance:
        assert [instance.get_latest_materialization_event(key).run_id for key in keys] == [run.run_id] * 2
        assert not instance.telemetry_enabled


def test_a_limit_is_raised_as_it_is_and_fails_the_run(tmp_path, capfd):
    folder = write_pipeline(tmp_path, files={**FILES, "ports.csv": PORTS + "Dun,x\n"})
    with pytest.raises(LimitReached, match=r"ports\.csv:5"):
        load(read_pipeline(folder))
    assert (last_run().status, tons(folder / "graph")) == (dg.DagsterRunStatus.FAILURE, {})
    assert capfd.readouterr() == ("", "")


def test_an_interrupt_ends_the_run_of_a_bare_plan(tmp_path, monkeypatch):
    class Interrupting(Observer):
        def started(self, step, splits, report):
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setenv("GRAPH_ASSETS_TARGET", str(tmp_path / "graph"))
    with pytest.raises(KeyboardInterrupt):
        load(Pipeline(read_pipeline(write_pipeline(tmp_path)).plan), observer=Interrupting())
    assert last_run().is_finished


@pytest.mark.parametrize(
    ("kind", "says", "ports"), [("vertex", "transaction was undone", 0), ("edge", "nothing was undone", 3)]
)
def test_an_interrupt_between_steps_tells_the_truth_about_the_transaction(tmp_path, monkeypatch, kind, says, ports):
    pipeline, result_of = read_pipeline(write_pipeline(tmp_path)), Run.result_of
    pipeline = replace(pipeline, plan=replace(pipeline.plan, transaction=Transaction(Unit.RUN)))

    def interrupted(self, step):
        if step.kind == kind:
            raise KeyboardInterrupt
        return result_of(self, step)

    monkeypatch.setattr(Run, "result_of", interrupted)
    with pytest.raises(LoadError, match=says):
        execute(pipeline, target_at(pipeline.address()), RunOptions())
    assert (len(docks(tmp_path / "graph")), list(tmp_path.glob("graph/stages/*"))) == (ports, [])


@pytest.mark.parametrize("settings", ["a: [", "no_such_setting: 1"])
def test_a_broken_instance_is_named(tmp_path, monkeypatch, settings):
    (tmp_path / "dagster.yaml").write_text(settings)
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    with pytest.raises(ConfigError, match="Dagster's instance cannot be opened"):
        load(read_pipeline(write_pipeline(tmp_path / "sea")))


@pytest.mark.parametrize("events", [0, 3, 9])
def test_a_disk_that_fills_up_under_dagsters_storage_is_named_briefly(workdir, monkeypatch, events):
    handle, count = dg.DagsterInstance.handle_new_event, itertools.count()

    def fill_up(*arguments, **keywords):
        if next(count) >= events:
            raise OperationalError("INSERT INTO event_logs", [], sqlite3.OperationalError("disk is full"))
        handle(*arguments, **keywords)

    monkeypatch.setattr(dg.DagsterInstance, "handle_new_event", fill_up)
    result = cli("load", "-f", write_pipeline(workdir), dagster=True)
    assert (result.exit_code, "Dagster's storage cannot be written: disk is full" in result.stderr) == (1, True)
    assert "Traceback" not in result.stderr


def test_a_damaged_database_of_dagsters_is_named(workdir, monkeypatch):
    write(workdir, {"dagster/history/runs.db": "no database"})
    monkeypatch.setenv("DAGSTER_HOME", str(workdir / "dagster"))
    result = cli("load", "-f", write_pipeline(workdir / "sea"), dagster=True)
    assert (result.exit_code, "instance cannot be opened: file is not a database" in result.stderr) == (2, True)


def test_a_dataframe_input_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="its input is the asset clean/ports"):
        load(read_pipeline(write_pipeline(tmp_path, structs={"ports": {"frame": "clean/ports"}})))


def test_a_new_project_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRAPH_ASSETS_TARGET", "graph")
    advice = CliRunner().invoke(main, ["init"]).stderr.splitlines()
    assert CliRunner().invoke(main, advice[1].split()[1:]).exit_code == 0
    assert len(elements("graph")) == 5


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "definitions.py").write_text("mine")
    result = CliRunner().invoke(main, ["init", str(tmp_path)])
    assert (result.exit_code, "definitions.py: exists already" in result.stderr) == (2, True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_ui_says_when_its_port_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["ui", "--port", str(taken.getsockname()[1])])
    assert (result.exit_code, "Choose another with --port" in result.stderr) == (2, True)


@pytest.mark.parametrize("folder", ["conf", "import", "input", "None"])
def test_a_folder_may_have_a_name_that_dagster_or_python_reserves(folder, workdir):
    project("name\nArn\n", folder=folder)
    result = cli("load", "-f", f"{folder}/struct.json", "-s", f"{folder}/schema.groovy", dagster=True)
    assert result.exit_code == 0, result.output
    assert [job.name for job in load_definitions(".").jobs] == [f"{folder}_job"]
