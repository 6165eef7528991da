import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph_assets.errors import LoadError
from graph_assets.plan.plan import Address
from graph_assets.targets.remote import Refused, Sender, ServerUrl, Temporary


def sender(**options):
    options = {"retry_wait": "0", "password": "hunter2"} | {name: str(value) for name, value in options.items()}
    return Sender(ServerUrl.parse(Address("x://host", options), port=1))


def failing(*faults):
    left = list(faults)

    def request():
        if left:
            raise left.pop(0)
        return "answer"

    return request, left


def test_retries_are_bounded_and_tell_no_secret(caplog):
    assert sender(retries=2).call(failing(Temporary("a"), Temporary("b"))[0]) == "answer"
    request, left = failing(*[Temporary("hunter2 is busy")] * 5)
    with pytest.raises(LoadError, match=r"x://host:1: \*\*\* is busy \(gave up after 2 retries"):
        sender(retries=2).call(request)
    assert len(left) == 2
    assert "is busy" in caplog.text and "hunter2" not in caplog.text


def test_only_temporary_faults_are_retried():
    with pytest.raises(LoadError, match="for good"):
        sender().call(failing(LoadError("for good"))[0])


def test_waits_double_up_to_a_limit(monkeypatch):
    waits = []
    monkeypatch.setattr(threading.Event, "wait", lambda _, seconds: waits.append(seconds))
    sender(retry_wait=1).call(failing(*[Temporary("busy")] * 6)[0])
    assert list(map(int, waits)) == [1, 2, 4, 8, 15, 15]


def test_batches_run_at_once_and_answer_in_order():
    together = threading.Barrier(3, timeout=30)
    assert sender(concurrency=3).map(lambda item: (together.wait(), item)[1], range(6)) == list(range(6))


def test_overload_lowers_concurrency_until_the_server_is_calm():
    slowed = sender(concurrency=2)
    request, _ = failing(Temporary("busy", overloaded=True))
    slowed.map(lambda _: request(), [0])
    together = threading.Barrier(2, timeout=0.2)
    with pytest.raises(threading.BrokenBarrierError):
        slowed.map(lambda _: together.wait(), [0, 1])
    slowed.map(str, range(20))
    together = threading.Barrier(2, timeout=30)
    assert sorted(slowed.map(lambda _: together.wait(), [0, 1])) == [0, 1]


def test_one_fault_ends_the_others_retries():
    def request(item):
        raise Temporary("busy") if item == 0 else LoadError("for good")

    with pytest.raises(LoadError, match="for good"):
        sender(retry_wait=3600).map(request, [0, 1])


@given(st.integers(1, 60), st.integers(1, 20), st.sets(st.integers(0, 59), max_size=6))
def test_a_refused_batch_loses_only_its_bad_rows(count, batch_rows, bad):
    stored, seen = [], set()

    def put(rows, again):
        assert again == bool(seen & set(rows)) and len(rows) <= batch_rows
        seen.update(rows)
        if bad & set(rows):
            raise Refused("bad")
        stored.extend(rows)

    refusals = sender(concurrency=1).send(put, count, batch_rows)
    assert (set(refusals), sorted(stored)) == (bad & set(range(count)), sorted(set(range(count)) - bad))
