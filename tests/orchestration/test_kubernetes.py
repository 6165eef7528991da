"""The production wiring and the Helm values' code server, with steps as Jobs on a real kube-apiserver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
import yaml

from graph_assets import read_pipeline
from graph_assets.loading.ledger.ledger import read_manifest
from graph_assets.loading.workspace import drop
from graph_assets.targets import target_at
from tests.orchestration.cluster import cluster
from tests.orchestration.deployment import wait_for
from tests.orchestration.projects import cargo, docks, tons, write_pipeline
from tests.servers.base import HOST, Server

ROOT = Path(__file__).parents[2]
DAGSTER = Path(sys.executable).with_name("dagster")
(VALUES,) = yaml.safe_load((ROOT / "deploy/values.yaml").read_text())["dagster-user-deployments"]["deployments"]
PORTS = 200


class CodeServer(Server):
    """What the chart starts in the image, whose /project is `folder` here."""

    url = None

    @classmethod
    def install(cls):
        pass

    def command(self):
        arguments = [each.replace("/project", str(self.folder)) for each in VALUES["dagsterApiGrpcArgs"]]
        return [DAGSTER, "api", "grpc", "--host", HOST, "--port", self.port, *arguments]


def instance_settings(folder, kubeconfig, environment):
    launcher = {
        "service_account_name": "default",
        "instance_config_map": "instance",
        "dagster_home": str(folder),
        "job_image": "graph-assets",
        "load_incluster_config": False,
        "kubeconfig_file": str(kubeconfig),
        "env_vars": [f"{name}={value}" for name, value in environment.items()],
    }
    return {
        "telemetry": {"enabled": False},
        "run_launcher": {"module": "dagster_k8s", "class": "K8sRunLauncher", "config": launcher},
        "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
    }


def test_the_production_wiring_loads(monkeypatch):
    import resources
    from graph_assets import load_definitions

    monkeypatch.setenv(VALUES["env"][0]["name"], VALUES["env"][0]["value"])
    definitions = load_definitions(ROOT / "mappings", **resources.wiring())
    dg.Definitions.validate_loadable(definitions)
    assert definitions.resolve_implicit_global_asset_job_def().executor_def.name == "k8s"


@pytest.mark.slow
def test_a_killed_shard_is_retried_alone_and_the_graph_is_exact(server, tmp_path, monkeypatch):
    url, project, home = server("neo4j").url, tmp_path / "project", tmp_path / "dagster"
    expected = {f"p{a}-p{b}": a + b + 1 for a in range(PORTS) for b in range(PORTS)}
    files = {
        "ports.csv": "name,docks\n" + "".join(f"p{n},{n}\n" for n in range(PORTS)),
        "cargo/all.csv": cargo(*(f"{key.replace('-', ',')},{weight}" for key, weight in expected.items())),
    }
    shards = {"count": 2, "disjoint_keys": True, "megabytes": 0.02, "cpu": "500m"}
    plan = read_pipeline(
        write_pipeline(project / "mappings/sea", files=files, structs={"cargo": {"shards": shards}})
    ).plan
    shutil.copy(ROOT / "definitions.py", project)
    shutil.copytree(ROOT / "resources", project / "resources")
    environment = {each["name"]: each["value"].replace("/shared", str(tmp_path)) for each in VALUES["env"]}
    environment["GRAPH_ASSETS_TARGET"] = url
    for name, value in {**environment, "DAGSTER_HOME": str(home)}.items():
        monkeypatch.setenv(name, value)
    drop(target_at(url))

    with cluster(tmp_path / "cluster") as kubelet:
        home.mkdir()
        (home / "dagster.yaml").write_text(yaml.safe_dump(instance_settings(home, kubelet.kubeconfig, environment)))
        with dg.DagsterInstance.from_config(str(home)) as instance, CodeServer(project) as code:
            launch = [DAGSTER, "job", "launch", "--grpc-host", HOST, "--grpc-port", str(code.port), "--job", "sea"]
            subprocess.run(launch, check=True, cwd=tmp_path, env=os.environ)

            def first_range_is_loaded():  # It belongs to shard 0, which has many more to go.
                assert not instance.get_runs()[0].is_finished
                with target_at(url).open(create=False) as graph:
                    sources = read_manifest(graph).of_struct(plan.name, plan.steps[-1].struct.id)
                return any("#bytes=0-" in each.split for each in sources)

            wait_for("the first shard's progress", first_range_is_loaded, seconds=1200)
            (victim,) = (
                pod for pod in kubelet.pods() if pod["metadata"]["labels"].get("dagster/op", "").endswith("shard-0")
            )
            kubelet.processes[victim["metadata"]["name"]].kill()
            wait_for("the run's end", lambda: instance.get_runs()[0].is_finished, seconds=1200)

            (run,) = instance.get_runs()
            retries = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_UP_FOR_RETRY)
            edges = instance.get_latest_materialization_event(dg.AssetKey(["sea", "edge", "cargo", "cargo"]))
            pods = kubelet.pods()

    assert run.is_success
    assert [each.step_key for each in retries] == ["sea_edge_cargo.shard[0]"]
    assert len(pods) == 7  # The run, the vertices, the plan, two shards, the retry and the collector.
    assert victim["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "500m"}}
    counts = {name: value.value for name, value in edges.asset_materialization.metadata.items()}
    assert len(expected) / 2 < counts["read"] < counts["dagster/row_count"] == len(expected)
    assert (len(docks(url)), tons(url)) == (PORTS, expected)
