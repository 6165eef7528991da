import pytest

from graph_assets.errors import ConfigError
from graph_assets.plan.plan import Address
from graph_assets.targets import target_at


@pytest.mark.parametrize("password", ["plain", "p@ss", "a/b?c#d", "12345/x", "x:y", "ü ö+", "@@"])
def test_a_password_is_taken_as_typed_and_never_shown(password):
    target = target_at(f"neo4j://me@corp:{password}@DB.example/sales?retries=2")
    assert (target.server.user, target.server.password) == ("me@corp", password)
    assert target.name == "neo4j://db.example:7687/sales"
    assert password not in repr(target.server) + str(target.folder) + str(target.server.error(f"no: {password}"))


def test_the_address_beats_the_query_which_beats_the_login():
    endpoint = target_at(Address("neo4j://a:b%2F@[::1]:1?user=c@d&batch=5", {"batch": "6"})).server
    assert (endpoint.user, endpoint.password, endpoint.hosts) == ("c@d", "b/", (("[::1]", 1),))
    assert endpoint.number("batch", 1) == 6


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("neo4j://u:hunter2@", "cannot be read"),
        ("neo4j://u:hunter2@host:99999", "cannot be read"),
        ("neo4j://u:hunter2@host?retrys=1", "Did you mean 'retries'"),
        ("neo4j://host?password=a&hunter2", "an option of the URL is unknown"),
        ("neo4j+tls://u:hunter2@host", "no known scheme"),
        ("gremlin://u:hunter2@one,two", "one host"),
    ],
)
def test_a_bad_url_is_explained_without_its_secret(url, words):
    with pytest.raises(ConfigError, match=words) as caught:
        target_at(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("text", ["many", "0", "1.5", ""])
def test_a_bad_number_names_its_option(text):
    with pytest.raises(ConfigError, match="'batch' must be a whole number from 1"):
        target_at(f"neo4j://host?batch={text}").server.number("batch", 5, least=1)


def test_each_graph_has_one_folder(workdir):
    same = ["gremlin://host", "gremlin+wss://u:p@HOST:8182/?batch=3"]
    others = ["gremlin://host:8183", "gremlin://host?source=h", "neo4j://host?database=a", "neo4j://host/b"]
    assert len({target_at(url).folder for url in same + others}) == 1 + len(others)
    assert target_at("gremlin://host?state=here").folder == workdir / "here"
