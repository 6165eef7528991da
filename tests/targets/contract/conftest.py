import pytest

from graph_assets.plan.schema import Schema
from graph_assets.targets import target_at
from tests.targets.contract.subjects import parameters


@pytest.fixture(params=parameters())
def subject(request):
    return request.param


@pytest.fixture
def url(subject, server, workdir):
    """Of an empty graph."""
    url = subject.url(server, workdir)
    with target_at(url).open() as graph:
        graph.clear()
    return url


@pytest.fixture
def graph(url):
    with target_at(url).open() as graph:
        yield graph


@pytest.fixture
def define(subject, graph):
    """Gives the graph these labels. Where `feature` is a limit of the target, the test ends once that is refused."""

    def define(*labels, feature=None):
        schema = Schema(labels)
        if feature in subject.refused_features:
            assert graph.problems(schema)
            pytest.skip(f"{subject.name} refuses {feature} up front")
        assert graph.problems(schema) == []
        graph.define(schema)
        return schema

    return define
