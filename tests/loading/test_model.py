"""The engine against a row-by-row model, over random mappings, strategies and chunk sizes."""

import tempfile
from collections import Counter
from unittest import mock

import pytest
from hypothesis import given, settings

from graph_assets.loading.options import RunOptions
from graph_assets.loading.preview import preview
from graph_assets.loading.run import Run
from graph_assets.targets.embedded import graph as embedded
from tests.loading.checking import Modelled, check_against_model
from tests.loading.model import plan_of, scenarios


def check_plan(scenario):
    with tempfile.TemporaryDirectory() as folder:
        target = Modelled(folder)
        Run(plan_of(scenario, folder, scenario.loads[0]), target).load_all()
        before, plan = target.elements(), plan_of(scenario, folder, scenario.loads[1])
        dry = Run(plan, target, RunOptions(dry_run=True, chunk_rows=scenario.chunk_rows))
        planned = preview(dry)
        assert target.elements() == before

        report = Run(plan, target).load_all()
        after = target.elements()
        if scenario.keyed_edges:  # Known by key alone, so one that is deleted and put elsewhere has changed.
            before, after = ({(n[0], n[-1]): (n, each) for n, each in graph.items()} for graph in (before, after))
        happened = Counter((name[0], "created") for name in after.keys() - before.keys())
        happened.update((name[0], "deleted") for name in before.keys() - after.keys())
        happened.update((name[0], "changed") for name in before.keys() & after.keys() if before[name] != after[name])
        foreseen = {(label, fate): n for (_, label), counts in planned.labels.items() for fate, n in counts.items()}
        assert {name: n for name, n in foreseen.items() if name[1] != "unchanged"} == happened

        def rows(of):
            return [(m.read, m.skipped, m.rejected, m.causes) for m in of.mappings.values()]

        assert rows(dry.report) == rows(report)


WITHOUT_ALIASES = scenarios().filter(lambda scenario: not scenario.aliases)  # An export does not show their changes.


@settings(max_examples=20)
@given(scenarios())
def test_result_is_that_of_applying_rows_in_order(scenario):
    check_against_model(scenario)


@settings(max_examples=8)
@given(scenarios())
def test_patching_large_elements_gives_the_same_result(scenario):
    with mock.patch.object(embedded, "_WIDE", 0):
        check_against_model(scenario)


@settings(max_examples=6)
@given(WITHOUT_ALIASES)
def test_plan_foretells_the_load(scenario):
    check_plan(scenario)


@pytest.mark.slow
@settings(max_examples=400)
@given(scenarios())
def test_many_more_loads(scenario):
    check_against_model(scenario)


@pytest.mark.slow
@settings(max_examples=100)
@given(WITHOUT_ALIASES)
def test_many_more_plans(scenario):
    check_plan(scenario)
