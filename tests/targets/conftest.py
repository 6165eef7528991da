import pytest

from graph_assets.targets import target_at


@pytest.fixture
def graph(url):
    """An empty graph on the server that the module's own `url` fixture names."""
    with target_at(url).open() as graph:
        graph.clear()
        yield graph
