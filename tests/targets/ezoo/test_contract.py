"""Those tests of the contract suite that ask nothing eZooDB cannot hold, with the types created beforehand."""

import pytest

from graph_assets.plan.schema import Kind, Schema
from graph_assets.targets import target_at
from tests.servers.ezoo import Ezoo
from tests.targets.contract.elements import CREW, SERVES, ElementsContract
from tests.targets.contract.samples import PORT, ROUTE, between, elements, ports, put

pytestmark = pytest.mark.servers


@pytest.fixture
def ezoo(workdir):
    with Ezoo(workdir) as standin:
        yield standin


@pytest.fixture
def graph(ezoo):
    with target_at(ezoo.url).open() as graph:
        yield graph


@pytest.fixture
def define(ezoo, graph):
    def define(*labels, feature=None):
        ezoo.declare(labels)
        assert graph.problems(Schema(labels)) == []
        graph.define(Schema(labels))

    return define


class TestElements(ElementsContract):
    """Every other test of elements must pass, also one that is added later."""

    test_ids_that_are_no_property = None
    test_graph_wide_ids_and_edges_between_any_labels = None
    test_a_second_key = None
    test_a_single_value_becomes_a_set = None
    test_names_stay_text = None  # Its vertices have an id that is no property.
    test_a_key_tells_parallel_edges_apart = None  # A unique index holds for all endpoints.
    test_keyless_edges_are_added_once_however_often_they_are_sent = None
    test_a_removed_label_loses_its_elements = None  # Its type stays in the schema.


@pytest.mark.parametrize("label", [CREW, SERVES])
def test_ids_that_are_no_property_are_refused(label, ezoo, graph):
    ezoo.state.declare("node" if label.kind is Kind.VERTEX else "edge", label.name, {"note": "string"}, ["note"])
    [problem] = graph.problems(Schema((label,)))
    assert "knows its elements by 'note'" in problem.message


def test_a_removed_label_loses_its_elements(ezoo, graph):
    ezoo.declare((PORT, ROUTE))
    graph.define(Schema((PORT, ROUTE)))
    route = elements(ROUTE, between("Arn", "Arn"))
    graph.write([put(PORT, ports("Arn")), put(ROUTE, route)])
    graph.define(Schema((PORT,)))
    assert (len(ezoo.state.nodes), ezoo.state.edges) == (1, {})
