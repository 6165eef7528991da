"""The real webserver, in headless Chromium, and the real daemon. They are one file so that they share one deployment.

Tons are summed, so a row that is loaded twice shows. Screenshots are left in the test's temporary folder.
"""

import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.orchestration.deployment import COMMAND, REPOSITORY, wait_for
from tests.orchestration.projects import PORTS, cargo, docks, elements, tons, write, write_pipeline

pytestmark = pytest.mark.system

EXAMPLE = Path(__file__).parents[2] / "mappings/harbours"
ROUTES = (EXAMPLE / "routes.csv").read_text()
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE = 180_000  # Milliseconds, for a busy machine.
DAYS = [f"2025-03-0{day}" for day in range(1, 8)]
DAILY = {"type": "daily", "start": DAYS[0]}
WEEK_KEYS = [["week", "vertex", "port", "ports"], ["week", "edge", "cargo", "cargo"]]


@pytest.fixture(scope="module")
def pipelines(deployment):
    """All at once, so that the schedule's minutes pass while the other tests work."""
    week = {f"ports/{day}.csv": f"name,docks\np{n},{n}\n" for n, day in enumerate(DAYS)}
    week |= {f"cargo/{day}.csv": cargo(f"p{n},p0,1", "p0,p0,10") for n, day in enumerate(DAYS) if n != 3}
    dated = {id: {"path": f"{id}/{{%Y-%m-%d}}.csv"} for id in ("ports", "cargo")}
    write_pipeline(deployment.mappings / "week", files=week, defaults={"partitions": DAILY}, structs=dated)

    # With an end, so that passing midnight changes nothing. The bad row stops the first tick's run.
    today = datetime.now(UTC).date()
    yesterday = today - timedelta(days=1)
    files = {"ports.csv": PORTS, f"cargo/{yesterday}.csv": cargo("Arn,Bel,1", "Arn,Bel,heavy", *["Bel,Cor,1"] * 600)}
    structs = {"cargo": {**dated["cargo"], "partitions": {**DAILY, "end": str(today)}}}
    write_pipeline(deployment.mappings / "timed", files=files, defaults={"schedule": "* * * * *"}, structs=structs)

    sensor = {"interval_seconds": 2, "settle_seconds": 1}
    structs = {"cargo": {"partitions": "per_file"}}
    write_pipeline(
        deployment.mappings / "inbox", files={"ports.csv": PORTS}, defaults={"sensor": sensor}, structs=structs
    )

    harbours = shutil.copytree(EXAMPLE, deployment.mappings / "harbours", ignore=shutil.ignore_patterns("failure-data"))
    write(harbours, {"pipeline.yaml": "target: graph", "routes.csv": f"{ROUTES}<b>Atlantis</b>,Nowhere,1\n"})
    write(deployment.mappings, {"cut/struct.json": '{"structs": ['})
    deployment.wait_for_job("harbours")
    return deployment.mappings


@pytest.fixture(scope="module", autouse=True)
def first_backfill(deployment, pipelines):
    """Launched early, because the daemon looks at backfills only twice a minute."""
    return deployment.backfill(WEEK_KEYS, DAYS)


@pytest.fixture
def page(deployment):
    chromium = shutil.which("chromium")
    assert chromium, "Install Chromium, for example with: apt install chromium"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        page = browser.new_page(base_url=deployment.url, viewport={"width": 1500, "height": 1150})
        page.route(lambda url: not url.startswith(deployment.url), lambda route: route.abort())
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        yield page


def test_the_example_is_materialized_from_its_lineage(pipelines, page, tmp_path):
    folder = pipelines / "harbours"
    page.goto("/locations/graph-assets/asset-groups/harbours")
    expect(page.get_by_text("ports_csv", exact=True)).to_be_visible()
    page.get_by_text("Materialize all").click()
    expect(page.get_by_text("Materialized", exact=True)).to_have_count(4)
    page.screenshot(path=tmp_path / "lineage.png")

    page.goto("/assets/harbours/edge/route/routes")
    loaded = len(ROUTES.splitlines()) - 1
    for name, count in {"read": loaded + 1, "loaded": loaded, "rejected": 1}.items():
        expect(page.get_by_role("row", name=re.compile(rf"(^|\s){name}\s.*\b{count}$"))).to_be_visible()
    expect(page.get_by_text("<b>Atlantis</b>,Nowhere,1").first).to_be_visible()
    for name, column in {"~source": "from", "~target": "to"}.items():
        expect(page.get_by_role("row").filter(has_text=name)).to_contain_text(f"From {column}")
    page.screenshot(path=tmp_path / "counts.png")
    assert sum(each["label"] == "route" for each in elements(folder / "graph")) == loaded

    page.get_by_role("tab", name="Checks").click()
    for name in ("within_error_limits", "rows_are_valid", "endpoints_exist"):
        expect(page.get_by_text(name).first).to_be_visible()
    page.get_by_text("endpoints_exist").first.click()
    expect(page.get_by_text("missing_endpoint").first).to_be_visible()
    page.screenshot(path=tmp_path / "checks.png")


def test_a_load_from_the_command_line_is_on_its_jobs_page(deployment):
    command = [COMMAND, "load", "-f", "mappings/library/pipeline.yaml"]
    subprocess.run(command, cwd=deployment.folder, env=deployment.environment(), check=True)
    job = deployment.ask(
        "query ($job: PipelineSelector!) { pipelineOrError(params: $job) { ... on Pipeline { runs { status } } } }",
        job={**REPOSITORY, "pipelineName": "library"},
    )
    assert job["runs"] == [{"status": "SUCCESS"}]


def test_a_dropped_file_after_a_failure_and_again(deployment, pipelines):
    inbox, tags = pipelines / "inbox", {"partition": "cargo/a.csv"}
    assert deployment.wait_for_runs(1, sensor_name="inbox_files") == ["SUCCESS"]
    (inbox / "graph").rename(inbox / "away")
    (inbox / "graph").write_text("not a graph")
    write(inbox, {"cargo/a.csv": cargo("Arn,Bel,10", "Arn,Bel,5")})
    assert deployment.wait_for_runs(1, **tags) == ["FAILURE"]

    (inbox / "graph").unlink()
    (inbox / "away").rename(inbox / "graph")
    wait_for("the sensor's next attempt", lambda: deployment.runs(**tags)[-1]["status"] == "SUCCESS")
    assert tons(inbox / "graph") == {"Arn-Bel": 15}

    attempts = len(deployment.runs(**tags))
    write(inbox, {"cargo/a.csv": cargo("Arn,Bel,10", "Arn,Bel,5", "Bel,Cor,1")})
    assert deployment.wait_for_runs(attempts + 1, **tags)[-1] == "SUCCESS"
    assert tons(inbox / "graph") == {"Arn-Bel": 15, "Bel-Cor": 1}
    deployment.stop_sensor("inbox_files")


def test_a_backfill_of_seven_days_after_a_failure_and_again(deployment, pipelines, first_backfill):
    assert deployment.wait_for_runs(2, backfill=first_backfill) == ["SUCCESS", "FAILURE"]
    assert (len(docks(pipelines / "week/graph")), tons(pipelines / "week/graph")) == (7, {})

    write(pipelines, {f"week/cargo/{DAYS[3]}.csv": cargo("p3,p0,1", "p0,p0,10")})
    for backfill in [deployment.backfill(WEEK_KEYS[1:], DAYS) for _ in range(2)]:
        assert deployment.wait_for_runs(1, backfill=backfill) == ["SUCCESS"]
    assert tons(pipelines / "week/graph") == {f"p{n}-p0": 1 for n in range(7)} | {"p0-p0": 71}


@pytest.mark.slow  # It waits for the next minute, twice.
def test_a_schedule_tick_after_a_failure_and_again(deployment, pipelines):
    tags = {"schedule_name": "timed_cargo_schedule"}
    assert deployment.wait_for_runs(2, **tags) == ["FAILURE", "SUCCESS"]
    deployment.stop_schedule(tags["schedule_name"])
    assert tons(pipelines / "timed/graph") == {"Arn-Bel": 1, "Bel-Cor": 600}

    run = deployment.runs(**tags)[1]["id"]
    deployment.repeat(run)
    assert deployment.wait_for_runs(1, parent_run_id=run) == ["SUCCESS"]
    assert tons(pipelines / "timed/graph") == {"Arn-Bel": 1, "Bel-Cor": 600}
