"""The manual's links lead somewhere, and the commands of its general pages run."""

import re
import shlex
import shutil

import pytest

from tests.support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not anchor or anchor in anchors(linked), f"{path}#{anchor}"


def test_the_table_of_contents_has_every_page():
    docs = ROOT / "docs"
    listed = {docs / path for path in re.findall(r"\]\(([^)#]+)", (docs / "README.md").read_text("utf-8"))}
    assert set(docs.rglob("*.md")) - listed == {docs / "README.md"}


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/reference/commands.md",
        "docs/guides/query.md",
        "docs/guides/export.md",
        "docs/targets/embedded.md",
    ],
)
def test_commands(page, workdir):
    shutil.copytree(ROOT / "mappings", "mappings")
    commands = re.findall(r"^\$ graph-assets (.*)", (ROOT / page).read_text("utf-8"), re.MULTILINE)
    assert commands
    for command in commands:
        result = cli(*shlex.split(command))
        assert result.exit_code == 0, f"{command}\n{result.output}"
