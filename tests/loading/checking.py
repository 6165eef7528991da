"""Runs a scenario through the engine and through the model, and compares the two."""

import json
import tempfile
from collections import Counter

from graph_assets.exports import json_lines
from graph_assets.loading.options import RunOptions
from graph_assets.loading.run import Run
from tests.loading.memory import MemoryTarget
from tests.loading.model import Model, plan_of


class Modelled(MemoryTarget):
    def elements(self):
        found = {}
        for each in map(json.loads, b"".join(json_lines(self.graph)).splitlines()):
            ends = [each[end]["key"][0] for end in ("source", "target") if end in each]
            name = (each["label"], *ends, (each.get("key") or [None])[0])
            assert name not in found
            found[name] = each["properties"]
        return found


def check_against_model(scenario):
    with tempfile.TemporaryDirectory() as folder:
        target, model = Modelled(folder), Model(scenario)
        for load in scenario.loads:
            report = Run(plan_of(scenario, folder, load), target, RunOptions(chunk_rows=scenario.chunk_rows)).load_all()
            fates = [Counter(loaded=m.loaded, skipped=m.skipped, rejected=m.rejected) for m in report.mappings.values()]
            assert fates == model.load(*load)
            assert [each.read for each in report.mappings.values()] == [each.total() for each in fates]
            assert target.elements() == model.elements()
