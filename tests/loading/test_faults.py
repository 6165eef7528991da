"""A write or a commit that fails, wherever it does, leaves a graph that the next run completes."""

import resource
import signal
from pathlib import Path
from unittest import mock

import duckdb
import pytest

from graph_assets.errors import LoadError
from tests.loading import victim
from tests.loading.harbour import PORT, project, struct, values
from tests.support import write

pytestmark = pytest.mark.usefixtures("workdir")


def summed_files(folder, keys):
    """Four files of the same keys, in which every tenth row is bad."""
    rows = "name,docks\n" + "".join(f"p{key},{1 if key % 10 else 'x'}\n" for key in range(keys))
    structs = [struct("ports", [PORT], path="in")]
    project(structs=structs, settings={"limits": {}}, folder=folder)
    write({f"in/{number}.csv": rows for number in range(4)}, folder)
    return Path(folder).absolute()


def assert_whole(folder, keys):
    with duckdb.connect(folder / "graph/graph.duckdb") as database:
        assert database.sql("SELECT count(*) FROM vertex.port").fetchall() == [(keys * 9 // 10,)]
    assert values("docks", str(folder / "graph")) == {f"p{key}": 4 for key in range(keys) if key % 10}


class Failing:
    """A DuckDB connection whose commit (or with `every`, write) of a given number fails, as it does on a full disk."""

    def __init__(self, at, every):
        self.at, self.every, self.writes = at, every, 0

    def connect(self, *args, connect=duckdb.connect, **settings):
        self.connection = connect(*args, **settings)
        return self

    def __getattr__(self, name):
        return getattr(self.connection, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.connection.close()

    def execute(self, statement, *args):
        if self.every and not statement.startswith(("SET", "SELECT")):
            self._count()
        return self.connection.execute(statement, *args)

    def commit(self):
        self._count(self.connection.rollback)
        self.connection.commit()

    def _count(self, undo=lambda: None):
        self.writes += 1
        if self.writes == self.at:
            undo()
            raise duckdb.IOException("No space left on device")


def load_failing(folder, at, every):
    failing = Failing(at, every)
    with mock.patch("duckdb.connect", failing.connect):
        victim.load(folder)
    return failing.writes


@pytest.mark.parametrize("every", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["commits", "writes too"])
def test_a_failure_at_any_write_or_commit(every):
    writes = load_failing(summed_files("unbroken", 20), None, every)
    for at in range(1, writes + 1):
        folder = summed_files(f"try{at}", 20)
        with pytest.raises(LoadError, match="No space left"):
            load_failing(folder, at, every)
        victim.load(folder)
        assert_whole(folder, 20)


@pytest.mark.parametrize("limit", [4_000_000])
def test_a_file_size_limit_that_strikes_in_a_commit(limit):
    folder = summed_files("project", 30_000)
    with victim.processes.Pool(1) as pool:
        pool.apply(signal.signal, (signal.SIGXFSZ, signal.SIG_IGN))
        pool.apply(resource.setrlimit, (resource.RLIMIT_FSIZE, (limit, limit)))
        with pytest.raises(LoadError, match="File too large"):
            pool.apply(victim.load, (folder, None))
    victim.load(folder, None)
    assert_whole(folder, 30_000)
