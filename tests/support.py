"""Driving the product in process."""

import json
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from graph_assets.cli import main

ROOT = Path(__file__).parent.parent


def cli(*args, dagster=False):
    """Run the command and return click's Result. Without `dagster` a load calls its Run directly, for speed."""
    arguments = [str(each) for each in args]
    if dagster:
        return CliRunner().invoke(main, arguments, catch_exceptions=False)
    with mock.patch("graph_assets.cli.running.materialize", _without_dagster):
        return CliRunner().invoke(main, arguments, catch_exceptions=False)


def _without_dagster(pipeline, run):
    for step in run.plan.steps:
        run.load(step)
    run.finish()


def load(*args, exit=0, dagster=False):
    """Load, demand this exit code, and return the report, with all that was printed under "output"."""
    report = Path("report.json").absolute()
    report.unlink(missing_ok=True)
    result = cli("load", *args, "--report", report, dagster=dagster)
    assert result.exit_code in (exit if isinstance(exit, list) else [exit]), result.output
    return (json.loads(report.read_text("utf-8")) if report.exists() else {}) | {"output": result.output}


def export(target=None):
    """The graph's elements as `graph-assets export` prints them, in a fixed order."""
    result = cli("export", *(["--target", target] if target else []))
    assert result.exit_code == 0, result.output
    elements = [json.loads(line) for line in result.stdout_bytes.splitlines()]
    return sorted(elements, key=lambda element: json.dumps(element, sort_keys=True))


def write(files, folder="."):
    """Write files: text, bytes, or anything else as JSON."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
