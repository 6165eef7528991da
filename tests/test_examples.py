"""Follows the pages that build an example step by step.

A block with a title is written to that file. In a console block, each command runs, and must print the lines below it.
"""

import re
import shlex
from pathlib import Path

import pytest

from graph_assets.pipeline.reading import pipeline_folders, read_pipeline
from tests.support import cli, write

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [
    each.relative_to(DOCS).as_posix() for each in sorted(DOCS.rglob("*.md")) if ' title="' in each.read_text("utf-8")
]


def bare(text):
    """Without the padding of tables."""
    return " ".join(text.split())


@pytest.mark.parametrize("page", PAGES)
def test_page(page, workdir):
    blocks = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', (DOCS / page).read_text("utf-8"), re.M | re.S)
    assert any(language == "console" for language, _, _ in blocks)
    for language, title, text in blocks:
        write({title: text} if title else {})
        for command, lines in re.findall(
            r"^\$ graph-assets (.*)\n((?:[^$].*\n)*)", text * (language == "console"), re.M
        ):
            result = cli(*shlex.split(command))
            assert result.exit_code == (2 if "error:" in lines else 0), f"{command}\n{result.output}"
            parts = [bare(part) for line in lines.splitlines() for part in line.split("...")]
            assert [part for part in parts if part not in bare(result.output)] == [], f"{command}\n{result.output}"


def test_the_readme_shows_the_example_as_it_is():
    [shown] = re.findall(r"^```yaml\n(.*?)^```", (DOCS.parent / "README.md").read_text("utf-8"), re.M | re.S)
    assert shown in (DOCS.parent / "mappings/teashop/pipeline.yaml").read_text("utf-8")


@pytest.mark.parametrize("folder", pipeline_folders(DOCS.parent / "mappings"), ids=lambda folder: folder.name)
def test_every_example_states_its_kinds(folder):
    pipeline = read_pipeline(folder)
    assert [each.id for each in pipeline.plan.structs if not pipeline.settings(each).kind] == []
