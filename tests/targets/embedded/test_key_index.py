"""Large questions about keys are answered from memory, and must get the answers that the table would give."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_assets.plan.schema import Schema
from graph_assets.tables.elements import KEY, mask
from graph_assets.targets import target_at
from graph_assets.targets.base import Change
from graph_assets.targets.embedded import key_index
from graph_assets.targets.embedded.key_index import KeyIndex
from tests.targets.contract.samples import PORT, answers, ports, put

WANTED = {KEY: ["Arn", "Bel", "Cor", "Arn", None]}


@given(st.sets(st.text("ab港", max_size=3), min_size=1), st.lists(st.text("ab港", max_size=3)), st.integers(1, 50))
def test_colliding_hashes_change_no_answer(stored, wanted, hashes):
    def hashed(keys):  # The greatest hashes, so that probing wraps around the end.
        return pa.array(keys, pa.string()), ~np.array([sum(key.encode()) % hashes for key in keys], np.uint64)

    keys, asked = hashed(wanted)
    assert KeyIndex(*hashed(sorted(stored))).has(keys, pa.table({"h": asked})).tolist() == [
        key in stored for key in wanted
    ]


@given(st.lists(st.none() | st.booleans(), max_size=40), st.integers(0, 20))
def test_a_mask_starts_where_its_slice_does(truths, start):
    assert mask(pa.array(truths, pa.bool_())[start:]).tolist() == list(map(bool, truths[start:]))


@pytest.fixture
def built(monkeypatch):
    """The sizes of the indexes that were built."""
    sizes = []
    build = KeyIndex.__init__
    monkeypatch.setattr(key_index, "_WORTH_AN_INDEX", 1)
    monkeypatch.setattr(
        KeyIndex, "__init__", lambda index, keys, hashes: sizes.append(len(keys)) or build(index, keys, hashes)
    )
    return sizes


@pytest.fixture
def graph(tmp_path):
    with target_at(str(tmp_path)).open() as graph:
        graph.define(Schema((PORT,)))
        graph.write([put(PORT, ports("Arn", "Bel"), new=True)])
        yield graph


def test_one_index_serves_every_question(graph, built):
    assert [answers(graph, PORT, WANTED) for _ in range(3)] == [[(0,), (1,), (3,)]] * 3
    assert built == [2]


@pytest.mark.parametrize(
    ("change", "found"),
    [(put(PORT, ports("Cor"), new=True), [0, 1, 2, 3]), (Change(PORT, deletes=ports("Arn")), [1])],
    ids=["put", "delete"],
)
def test_a_change_is_seen(graph, built, change, found):
    answers(graph, PORT, WANTED)
    graph.write([change])
    assert [at for (at,) in answers(graph, PORT, WANTED)] == found
    assert built == [2]


def test_a_cleared_graph_has_no_keys_left(graph, built):
    answers(graph, PORT, WANTED)
    graph.clear()
    graph.define(Schema((PORT,)))
    graph.write([put(PORT, ports("Cor"), new=True)])
    assert answers(graph, PORT, WANTED) == [(2,)]


@pytest.mark.parametrize("digest_bytes", [10, 1000], ids=["on disk", "as digests"])
def test_keys_past_the_budget(graph, built, monkeypatch, digest_bytes):
    monkeypatch.setattr(key_index, "_TEXT_BYTES", 10)
    monkeypatch.setattr(key_index, "_DIGEST_BYTES", digest_bytes)
    assert answers(graph, PORT, WANTED) == [(0,), (1,), (3,)]
    assert built == []
