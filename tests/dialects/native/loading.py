"""Loads one-struct native pipelines, and gives their graphs in a form that is short to compare."""

import yaml

from tests.support import export, load, write


def graph():
    """Properties by `Label/key` for vertices, and by `source LABEL target` for edges."""

    def name(vertex):
        return "/".join([vertex["label"], *map(str, vertex["key"])])

    found = {}
    for each in export():
        known = name(each) if "source" not in each else f"{name(each['source'])} {each['label']} {name(each['target'])}"
        assert known not in found
        found[known] = each["properties"]
    return found


def run(files, exit=0, **struct):
    """The first of `files` is the struct's input. Returns the report."""
    struct = {"path": next(iter(files)), **struct} if files else struct
    write({**files, "pipeline.yaml": yaml.safe_dump({"structs": {"rows": struct}}, sort_keys=False)})
    return load("-f", "pipeline.yaml", exit=exit)


def loaded(files, **struct):
    report = run(files, **struct)
    assert report["rejected"] == 0, report["output"]
    return graph()


def reasons(report):
    return [row["reason"] for mapping in report["mappings"] for row in mapping["sample"]]
