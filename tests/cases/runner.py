"""Runs the black-box cases of this folder's YAML files in process. Their expected values are model-written.

A case has `files` to write, `runs` of `graph-assets load` (`args` or another `command`, and optionally `files`, `exit`,
`rejected` and words that the output `says`), and the whole graph's `vertices` and `edges` afterwards, or their
`counts`.
"""

import base64
import bz2
import gzip
import json
import lzma
import os
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest import mock

import yaml

from tests.support import cli, export, load, write

_COMPRESS = {None: bytes, "gzip": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


@cache
def cases(name):
    """The cases of one file, by name."""
    text = Path(__file__).with_name(f"{name}.yaml").read_text("utf-8")
    return {case["name"]: case for case in yaml.load(text, yaml.CSafeLoader)}


def run_case(case, target=None, *, dagster=True):
    """Call it in the `workdir` fixture. A `target` is emptied first."""
    with mock.patch.dict(os.environ, {"GRAPH_ASSETS_TARGET": target} if target else {}):
        if target:
            assert (dropped := cli("drop", "--yes")).exit_code == 0, dropped.output
        _write(case)
        for run in case["runs"]:
            _write(run)
            exits = run.get("exit", 0)
            report = (
                _command(run["command"], exits) if "command" in run else load(*run["args"], exit=exits, dagster=dagster)
            )
            assert [word for word in run.get("says", []) if str(word).lower() not in report["output"].lower()] == [], (
                report["output"]
            )
            if "rejected" in run:
                assert report["rejected"] == run["rejected"], report["output"]
        if "counts" in case:
            kinds = [each["type"] for each in export()]
            assert [kinds.count("vertex"), kinds.count("edge")] == case["counts"]
        if "vertices" in case or "edges" in case:
            found, wanted = (
                _sorted(map(_as_row, export())),
                _sorted((case.get("vertices") or []) + (case.get("edges") or [])),
            )
            assert found == wanted, f"found {found}\nwanted {wanted}"


def _command(words, exits):
    result = cli(*words.split())
    assert result.exit_code in (exits if isinstance(exits, list) else [exits]), result.output
    return {"output": result.output}


def _write(holder):
    for name, spec in (holder.get("files") or {}).items():
        if spec is None:
            Path(name).unlink()
        elif isinstance(spec, dict) and "sql" in spec:
            with closing(sqlite3.connect(name)) as database:
                database.executescript(spec["sql"])
        else:
            write({name: _content(spec)})


def _content(spec):
    if isinstance(spec, str):
        return spec
    data = base64.b64decode(spec["base64"]) if "base64" in spec else spec["text"].encode(spec.get("encoding", "utf-8"))
    return _COMPRESS[spec.get("compress")](data)


def _as_row(element):
    if element["type"] == "vertex":
        return [element["label"], element["key"], element["properties"]]
    source, target = ([element[end]["label"], *element[end]["key"]] for end in ("source", "target"))
    return [element["label"], source, target, element["properties"]]


def _sorted(rows):
    """As JSON, with floats at the seven digits that 32 bits hold."""

    def rounded(text):
        return int(float(text)) if float(text).is_integer() else float(f"{float(text):.7g}")

    return sorted(
        json.dumps(json.loads(json.dumps(row), parse_float=rounded), sort_keys=True, ensure_ascii=False) for row in rows
    )
