"""One HTML page that explores a graph and needs no other file and no network."""

import json
from importlib import resources
from string import Template

from graph_assets.exports.page.choosing import PageOptions
from graph_assets.exports.page.survey import survey
from graph_assets.targets.base import Graph

__all__ = ["PageOptions", "page"]

_SCRIPTS = ("graph.js", "layout.js", "scene.js", "panels.js", "page.js")


def page(graph: Graph, name: str, options: PageOptions) -> str:
    data = json.dumps({"name": name, **survey(graph, options)}, separators=(",", ":"), ensure_ascii=False)
    files = resources.files(__name__)
    return Template((files / "page.html").read_text("utf-8")).substitute(
        data=data.replace("<", "\\u003c"),  # No value can end its script element.
        style=(files / "page.css").read_text("utf-8"),
        script="\n".join((files / each).read_text("utf-8") for each in _SCRIPTS),
    )
