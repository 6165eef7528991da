"""A load that is struck in the middle, in a process of its own."""

import multiprocessing
import os
import sys
import threading
from pathlib import Path

from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.run import Run
from graph_assets.pipeline import read_pipeline
from graph_assets.targets import target_at

# Forked from a server that has imported everything, but has started no threads.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__, "graph_assets.targets.embedded", "graph_assets.sources.files"])
_WATCHED = ("embedded", "failures/files", "appender", "revise/commit")


def load(folder, chunk_rows=40):
    options = RunOptions(Mode.INCREMENTAL, chunk_rows=chunk_rows)
    return Run(
        read_pipeline(Path(folder, "pipeline.yaml")).plan, target_at(str(Path(folder, "graph"))), options
    ).load_all()


def moments(action, strike=None, at=None):
    """Count the calls that `action` makes in the code that writes. At the one numbered `at`, strike."""
    count = 0

    def watch(frame, event, _):
        nonlocal count
        if event.endswith("call") and any(part in frame.f_code.co_filename for part in _WATCHED):
            count += 1
            if count == at:
                strike()

    sys.setprofile(watch)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def killed(folder, at, delay):
    """Whether SIGKILL ended the load. A delay lets it land inside DuckDB, where Python makes no calls."""
    process = processes.Process(target=_die, args=(str(folder), at, delay))
    process.start()
    process.join()
    assert process.exitcode in (0, -9)
    return process.exitcode == -9


def _die(folder, at, delay):
    timer = threading.Timer(delay, os.kill, (os.getpid(), 9))
    timer.daemon = True
    moments(lambda: load(folder), timer.start if delay else lambda: os.kill(os.getpid(), 9), at)
