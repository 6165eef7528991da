"""Runs Dagster's webserver and daemon, and reloads the definitions when a pipeline's files change."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import urllib3
import yaml

from graph_assets.environment import home
from graph_assets.errors import GraphAssetsError
from graph_assets.orchestration.instance import LOCATION, instance_folder, open_instance
from graph_assets.pipeline.reading import configuration_files, mappings_folder, pipeline_folders

HOST = "127.0.0.1"  # The UI has no login.
_POLL_SECONDS = 2


def serve(project: Path, port: int) -> int:
    """Until interrupted. Returns the exit code."""
    open_instance().dispose()
    environment = {
        **os.environ,
        "DAGSTER_HOME": str(instance_folder()),
        "GRAPH_ASSETS_HOME": str(home()),
        "DAGSTER_DISABLE_TELEMETRY": "1",
    }
    # `dagster dev` advises `dg dev`, which serves the same files but needs many more packages.
    quiet = ["-W", "ignore:Function `dev_command` is superseded"]
    options = ["--workspace", str(_workspace(project)), "--host", HOST, "--port", str(port), "--log-level", "warning"]
    seen = _versions(project)
    # A script's background job ignores SIGINT, and a child would inherit that and never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [sys.executable, *quiet, "-m", "dagster", "dev", *options], env=environment, cwd=project, process_group=0
    ) as dagster:
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda *_: dagster.send_signal(signal.SIGINT))
        while True:
            with suppress(subprocess.TimeoutExpired):
                return dagster.wait(_POLL_SECONDS)
            if (current := _versions(project)) != seen and _reload(port):
                seen = current


def _workspace(project: Path) -> Path:
    if (project / "workspace.yaml").is_file():
        return project / "workspace.yaml"
    location = {
        "module_name": "graph_assets.orchestration.location",
        "location_name": LOCATION,
        "working_directory": str(project),
    }
    home().mkdir(parents=True, exist_ok=True)
    (home() / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"python_module": location}]}))
    return home() / "workspace.yaml"


def _versions(project: Path) -> dict[Path, int] | None:
    """None while files are being moved."""
    with suppress(OSError, GraphAssetsError):
        folders = pipeline_folders(mappings_folder(project))
        files = [file for each in folders for file in (*configuration_files(each), *each.glob("*.groovy"))]
        return {file: file.stat().st_mtime_ns for file in files}
    return None


def _reload(port: int) -> bool:
    query = {"query": "mutation { reloadWorkspace { __typename } }"}
    with suppress(urllib3.exceptions.HTTPError):
        return (
            urllib3.request("POST", f"http://{HOST}:{port}/graphql", json=query, timeout=120, retries=False).status
            == 200
        )
    return False
