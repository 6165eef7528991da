"""python -m tests.changes.demo: a table's changes arrive in a graph through a sensor, until Ctrl-C."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.changes.shop import EXAMPLE, running_shop

_PAUSE = 2  # Seconds between changes.


def main():
    program = Path(sys.executable).with_name("graph-assets")
    print("Starting PostgreSQL, Kafka and Debezium on loopback. The first time, they are downloaded.", flush=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, running_shop(folder := Path(name)) as shop:
        (project := folder / "staff").mkdir()
        (project / "pipeline.yaml").write_text(EXAMPLE.read_text().replace("running: false", "running: true"))
        graph = folder / "graph"
        settings = {"KAFKA_SERVERS": shop.kafka.url, "GRAPH_ASSETS_TARGET": str(graph), "GRAPH_ASSETS_HOME": name}
        with subprocess.Popen([program, "ui", project, *sys.argv[1:]], env=os.environ | settings) as ui:
            print(f'Watch the runs in the UI, and ask: {program} query --target {graph} "FROM Team"', flush=True)
            with suppress(KeyboardInterrupt):
                while ui.poll() is None:
                    print(shop.change(), flush=True)
                    time.sleep(_PAUSE)
            ui.terminate()


if __name__ == "__main__":
    main()
