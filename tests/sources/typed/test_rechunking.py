import pyarrow as pa

from graph_assets.sources.typed.rechunking import rechunk


def chunks(*columns, rows=100, most_bytes=1000):
    return [each["a"].to_pylist() for each in rechunk((pa.record_batch({"a": a}) for a in columns), rows, most_bytes)]


def test_batches_are_joined_and_cut_by_rows():
    assert chunks([1], pa.array([], pa.string()), [2, 3, 4, 5], [6], rows=4) == [[1, 2, 3, 4], [5, 6]]


def test_a_chunk_ends_where_the_schema_changes():
    assert chunks([1], [2], ["x"]) == [[1, 2], ["x"]]


def test_a_dictionary_counts_as_decoded():
    assert list(map(len, chunks(pa.array(["x" * 600] * 5).dictionary_encode()))) == [2, 2, 1]
