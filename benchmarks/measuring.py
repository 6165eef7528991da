"""Runs contenders in turn, each as a whole process on a fresh graph, and checks what they stored."""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, replace
from pathlib import Path
from statistics import median

import duckdb

from benchmarks.contenders import CONTENDERS
from benchmarks.goals import GIGABYTE, Usage
from benchmarks.trial import EXPECTED_ANSWERS, EXPECTED_FILES, EXPECTED_WRITES, REPORT, Command, Contender, Trial
from benchmarks.workload import EDGES_PER_VERTEX, Workload, fingerprint
from graph_assets.queries import ask_sql
from graph_assets.targets import target_at
from tests.servers.base import Server
from tests.servers.install import run

_PAUSE = 15  # Seconds between the runs of a command that is timed beside another.


class WrongGraph(RuntimeError):
    pass


def workload_of(contender: Contender, scale: float, data: Path) -> Workload:
    return Workload(data, max(EDGES_PER_VERTEX, round(contender.vertices * scale)))


def size_of(contender: Contender, scale: float, data: Path) -> str:
    workload = workload_of(contender, scale, data)
    return f"{workload.vertices:,} {contender.unit}" if contender.unit else str(workload)


def medians(names: Sequence[str], repeats: int, scale: float, data: Path) -> dict[str, Usage]:
    """The contenders alternate, so that a slow spell of the machine hits them all."""
    usages: dict[str, list[Usage]] = {name: [] for name in names}
    for repeat in range(1, repeats + 1):
        for name in names:
            usage = measure(CONTENDERS[name], workload_of(CONTENDERS[name], scale, data))
            usages[name].append(usage)
            figures = f"{usage.wall:.1f} s, {usage.cpu:.1f} s CPU, {usage.memory / GIGABYTE:.2f} GB"
            print(f"{repeat}/{repeats} {name}: {figures}", file=sys.stderr)
    return {name: Usage(*map(median, zip(*map(astuple, runs), strict=True))) for name, runs in usages.items()}


def measure(contender: Contender, workload: Workload) -> Usage:
    with _trial(contender, workload) as trial:
        command = contender.prepare(trial)
        other = contender.beside and contender.beside(trial)
        workload.warm()
        usage = _slowest_beside(contender, trial, command, other) if other else _timed(contender, trial, command)
        usage = replace(usage, stored=sum(each.stat().st_size for each in Path(trial.folder, "graph").rglob("*")))
        _check(contender, trial)
        return usage


def _timed(contender: Contender, trial: Trial, command: Command) -> Usage:
    report, timer = trial.folder / "usage.json", Path(__file__).with_name("timer.py")
    output = run(sys.executable, "-I", "-S", timer, report, *command, cwd=trial.folder)
    if contender.answer:
        [number] = json.loads(output.splitlines()[-1]).values()
        if not contender.answer(trial, number):
            raise WrongGraph(f"{contender.title} gave the wrong answer, {number:,}")
    return Usage(**json.loads(report.read_text()))


def _slowest_beside(contender: Contender, trial: Trial, command: Command, other: Command) -> Usage:
    with ThreadPoolExecutor(1) as pool:
        running, usages = pool.submit(run, *other, cwd=trial.folder), list[Usage]()
        while not usages or not running.done():
            wait([running], _PAUSE)
            usages.append(_timed(contender, trial, command))
        running.result()
    return max(usages, key=lambda usage: usage.wall)


def _check(contender: Contender, trial: Trial) -> None:
    if (answers := trial.folder / EXPECTED_ANSWERS).exists():
        for sql, row in json.loads(answers.read_text()).items():
            with ask_sql(target_at(trial.target), sql, {}) as relation:
                if relation is None or (given := list(map(list, relation.fetchall()))) != [row]:
                    raise WrongGraph(f"after {contender.title}, {sql} gives {given}, not {row}")
    if (files := trial.folder / EXPECTED_FILES).exists():
        for name, rows in json.loads(files.read_text()).items():
            [(count,)] = duckdb.sql(f"SELECT count(*) FROM '{trial.folder / name}'").fetchall()
            if count != rows:
                raise WrongGraph(f"{contender.title} wrote {count:,} rows to {name}, not {rows:,}")
    if contender.read is None:
        return
    if (wanted := trial.folder / EXPECTED_WRITES).exists():
        written = json.loads((trial.folder / REPORT).read_text())["written"]
        if written != int(wanted.read_text()):
            raise WrongGraph(f"{contender.title} wrote {written:,} elements, not {wanted.read_text()}")
    for part in contender.parts:
        found, expected = fingerprint(part, contender.read(trial, part)), trial.workload.expected(part)
        if found != expected:
            detail = "their values differ" if found[0] == expected[0] else f"{expected[0]:,} were expected"
            raise WrongGraph(f"{contender.title} stored {found[0]:,} {part}, but {detail}")


@contextmanager
def _trial(contender: Contender, workload: Workload) -> Iterator[Trial]:
    workload.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="trial-", dir=workload.folder) as name, ExitStack() as stack:

        def started(kind: type[Server] | None, role: str) -> str:
            if kind is None:
                return ""
            server = kind(Path(name, role))
            stack.callback(server.discard)
            server.start()
            return server.url

        target = started(contender.server, "server") or str(Path(name, "graph"))
        yield Trial(Path(name), workload, target, started(contender.source, "source"))
