"""Progress lasts as long as the graph that it speaks of."""

from types import SimpleNamespace

import pytest

from graph_assets.loading.ledger.ledger import Ledger, read_manifest
from graph_assets.loading.ledger.manifest import Contribution
from graph_assets.loading.workspace import drop, ledger_of
from graph_assets.targets import target_at

pytestmark = pytest.mark.usefixtures("workdir")


def test_drop_forgets_the_records_that_were_sent_to_the_graph():
    target = target_at("graph")
    struct = SimpleNamespace(mappings=[SimpleNamespace(sink=SimpleNamespace(needs_target=True))])
    store = ledger_of(SimpleNamespace(name="job"), struct, target)
    with store.open() as graph, Ledger(graph) as ledger:
        ledger.put(Contribution("1", "job", "1", "records", "in.csv"))
        ledger.commit()
        assert read_manifest(graph).contributions
    drop(target)
    with store.open(create=False) as graph:
        assert not read_manifest(graph).contributions
