"""All that we use of Dagster beyond its public API, for which it has no public counterpart.

pyproject.toml bounds Dagster's version for the sake of this module. Raise the bound when test_internals.py passes.
"""

from collections.abc import Iterator, Set
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import dagster as dg
import sqlalchemy

# For dagster.yaml. The default redirects standard output and error, which takes the terminal from the progress bar.
NO_COMPUTE_LOGS = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def location_tags(location: str) -> dict[str, str]:
    """A run that was not launched from the UI needs these to appear on its job's page."""
    return {".dagster/repository": f"__repository__@{location}"}


def selected_in_run(context: dg.AssetExecutionContext | dg.OpExecutionContext) -> Set[dg.AssetKey]:
    """The assets that the whole run materializes. The context tells only those of its own step."""
    return context.job_def.asset_layer.selected_asset_keys


@contextmanager
def pooled_connections(instance: dg.DagsterInstance) -> Iterator[None]:
    """Keep the connections of a SQLite event log open. Any other storage is left as it is.

    Dagster makes a new engine for each statement, which compiles the statement again and checkpoints the file when it
    closes. For each event it also asks which tables there are. That is two thirds of the time of a run with many
    assets.
    """
    from dagster._core.storage.event_log import SqliteEventLogStorage
    from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS

    storage: Any = instance.event_log_storage
    if type(storage) is not SqliteEventLogStorage:
        yield
        return
    unpooled, engines = storage._connect, dict[str, sqlalchemy.Engine]()

    def connect(shard: str) -> Any:
        if shard not in engines:
            with unpooled(shard):  # Creates the shard's tables.
                url = storage.conn_string_for_shard(shard)
            engines[shard] = sqlalchemy.create_engine(url, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS})
            sqlalchemy.event.listen(engines[shard], "connect", _sync_at_checkpoints)
            stack.callback(engines[shard].dispose)
        return engines[shard].begin()

    with ExitStack() as stack:
        questions = {name: cache(getattr(storage, name)) for name in ("has_table", "has_secondary_index")}
        for name, method in {"_connect": connect, **questions}.items():
            vars(storage)[name] = method
            stack.callback(vars(storage).pop, name)
        yield


def _sync_at_checkpoints(connection: Any, _: object) -> None:
    """Not at each event. A power cut may cost the last events of a run that it ends anyway, but never the file."""
    connection.execute("PRAGMA synchronous = NORMAL")
