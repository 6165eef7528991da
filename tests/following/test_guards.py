"""Nothing is taken back where an input looks damaged."""

import json
import shutil
from pathlib import Path

import cramjam
import pytest

from tests.following.inputs import FOLDER, kind, ports
from tests.loading.harbour import ARGS, INCREMENTAL, PORT, project, struct, values
from tests.support import cli, export, load, write

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.mark.parametrize(("kept", "settings", "exit"), [(100, {}, 1), (150, {}, 0), (100, {"max_removed": 0.7}, 0)])
def test_a_step_may_remove_only_so_many_elements(kept, settings, exit):
    rows = [f"p{number},1" for number in range(300)]
    project(ports(*rows), settings={"defaults": {"kind": "snapshot", **settings}})
    load(*ARGS)
    write({"ports.csv": ports(*rows[:kept])})
    planned = json.loads(cli("plan", "--json", *ARGS, "--allow-removals", "true").stdout)
    assert planned["labels"][0]["deleted"] == 300 - kept
    said = load(*ARGS, exit=exit)["output"]
    assert (len(export()), "200 of the 300 elements" in said) == ((300, True) if exit else (kept, False))


def test_rows_are_not_taken_back_on_the_word_of_a_file_that_may_be_cut():
    def save(*rows):
        write({"ports.csv": bytes(cramjam.snappy.compress(ports(*rows).encode()))})

    project(structs=[struct("ports", [PORT], compression="SNAPPY_FRAMED")], settings=kind("snapshot"))
    save("Arn,1", "Bel,2")
    load(*ARGS)
    save("Arn,1")
    assert "cut short" in load(*ARGS, exit=1)["output"]
    assert values("docks") == {"Arn": 1, "Bel": 2}


def test_a_column_may_not_vanish_with_the_file_that_is_replaced():
    write({"in/monday.csv": "name,code\nArn,a\n"})
    project(structs=FOLDER, settings=kind("snapshot"))
    load(*INCREMENTAL)
    Path("in/monday.csv").unlink()
    write({"in/tuesday.csv": "name\nArn\n"})
    assert "column 'code'" in load(*INCREMENTAL, exit=1)["output"]
    assert values("code") == {"Arn": "a"}


def test_a_window_may_not_be_emptied_though_its_elements_would_stay():
    write({"in/2025-03-01.csv": ports("Arn,1"), "in/2025-03-02.csv": ports("Arn,10")})
    by_day = {"path": "in/{%Y-%m-%d}.csv", "partitions": {"type": "daily", "start": "2025-03-01"}}
    project(structs=FOLDER, settings={"structs": {"ports": by_day}})
    load(*INCREMENTAL)
    write({"in/2025-03-02.csv": ports(), "in/2025-03-03.csv": ports("Arn,100")})
    assert "left with no rows" in load(*INCREMENTAL, exit=1)["output"]
    assert values("docks") == {"Arn": 11}


def test_a_globs_folder_that_is_gone_takes_nothing_back():
    write({"a/1.csv": "name\nArn\n", "b/1.csv": "name\nBel\n"})
    own = {"path": ["a/*.csv", "b/*.csv"], "kind": "snapshot", "vertices": [{"label": "port", "key": "name"}]}
    write({"pipeline.yaml": json.dumps({"structs": {"ports": own}})})
    load("-f", "pipeline.yaml")
    shutil.rmtree("b")
    assert "there is no such folder" in load("-f", "pipeline.yaml", exit=2)["output"]
    assert len(export()) == 2
