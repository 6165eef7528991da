"""Rare meetings of rules within one chunk, which random loads seldom reach."""

import pytest

from graph_assets.plan.mapping import MissingEndpoint, Strategy
from graph_assets.plan.plan import Unit
from graph_assets.plan.schema import Cardinality
from tests.loading.checking import check_against_model
from tests.loading.model import COLUMNS, Scenario, Writer

BIG = "2147483640"
STORIES = {
    "a sum overflows before its element is deleted": [
        f"UPSERT p {BIG} i",
        f"UPSERT p {BIG} i",
        "DELETE p 0 i",
        f"UPSERT p {BIG} i",
        "DELETE p 0 i",
        "UPSERT p 1 i",
        "UPSERT p 2 i",
    ],
    "a row that overflows does not take a unique value": [f"UPSERT p {BIG} i", f"UPSERT p {BIG} j", "UPSERT q 1 j"],
    "a row that overflows does not free a unique value": [f"UPSERT p {BIG} i", f"UPSERT p {BIG} j", "UPSERT q 1 i"],
}


@pytest.mark.parametrize("story", STORIES)
def test_story(story):
    rows = [
        dict.fromkeys(COLUMNS, "") | {"label": "a"} | dict(zip(("op", "key", "n", "u"), line.split(), strict=True))
        for line in STORIES[story]
    ]
    writer = Writer("key", None, Strategy.SUM, Strategy.REPLACE, Strategy.REPLACE)
    shape = (Cardinality.LIST, MissingEndpoint.REJECT, Unit.CHUNK)
    check_against_model(
        Scenario(False, False, "unique" in story, True, *shape, [writer], writer, [(rows, [])] * 2, 100)
    )
