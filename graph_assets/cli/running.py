"""Runs a pipeline from the command line: its log, its bar, its report, and a clean stop."""

import json
import logging
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from graph_assets.cli.display import Bar, Screen, Warnings
from graph_assets.cli.history import History
from graph_assets.environment import home
from graph_assets.errors import ConfigError, GraphAssetsError, LimitReached, LoadError, Problem, Undecided
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.loading.report import Report
from graph_assets.loading.run import Run
from graph_assets.pipeline import Pipeline
from graph_assets.plan.schema import Kind
from graph_assets.sources import source_for
from graph_assets.sources.base import Source
from graph_assets.targets.base import Target

_log = logging.getLogger("graph_assets")
_POLL_SECONDS = 1.0


def execute(
    pipeline: Pipeline, target: Target, options: RunOptions, report_path: Path | None = None, *, progress: bool = True
) -> None:
    """Load the pipeline, with a log file, a progress bar and a summary."""
    screen = Screen(stderr=True)
    bar = Bar(screen, shown=progress)
    run = Run(pipeline.plan, target, options, observer=bar)
    if report_path and not report_path.absolute().parent.is_dir():
        raise ConfigError(Problem("--report", f"the folder {report_path.parent} does not exist"))
    with logging_to(Warnings(screen)), logging_to(_log_file(run)), _sigterm_as_interrupt():
        _announce(screen, run)
        try:
            run.check()
            with bar.progress:
                _load(pipeline, run)
        except KeyboardInterrupt:
            _note(run.report, error := LoadError(f"interrupted. {_how_to_resume(run)}"))
            raise error from None
        except GraphAssetsError as error:
            _note(run.report, error)
            if isinstance(error, LimitReached) and not isinstance(error, Undecided) and run.writes_through:
                error.args = (f"{error}\n  {_how_to_resume(run)}",)
            raise
        finally:
            screen.summary(run.report, undone=bool(run.report.error) and not (run.writes_through or run.finished))
            if report_path:
                _write_report(run.report, report_path)


def materialize(pipeline: Pipeline, run: Run) -> None:
    """Load all of `run`'s Plan, as a run in Dagster's history."""
    if frames := [each for each in run.plan.structs if each.input.upstream_asset]:
        fix = "Materialize this pipeline in the Dagster project that defines that asset."
        raise ConfigError(*(Problem(each.id, f"its input is the asset {each.input.name}", fix) for each in frames))
    if not run.plan.steps:
        run.finish()
        return
    *others, last = run.plan.steps
    with run, History(pipeline, run) as history:
        with run.target.kept_open():
            for step in others:
                run.load(step)
                history.add(step, run.result_of(step))
            run.load(last)
            run.finish()
            result = run.result_of(last)
        history.add(last, result)  # Only now, for closing the target may still fail.


@contextmanager
def logging_to(handler: logging.Handler) -> Iterator[None]:
    level = _log.level
    _log.setLevel(logging.INFO)
    _log.addHandler(handler)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        _log.setLevel(level)
        handler.close()


def _load(pipeline: Pipeline, run: Run) -> None:
    """Load everything. Then, for as long as a stream is to be followed, load what arrives in it."""
    follows = run.options.mode is not Mode.FAILURES and not run.options.dry_run
    streams = tuple(each for each in run.plan.structs if follows and getattr(each.input, "continuous", False))
    with ExitStack() as stack:
        sources = [stack.enter_context(source_for(each.input)) for each in streams]
        seen = _versions(sources)
        materialize(pipeline, run)
        with suppress(KeyboardInterrupt):  # The only way to end such a load, so no fault.
            while streams and not run.has_read_enough:
                if (versions := _versions(sources)) == seen:
                    time.sleep(_POLL_SECONDS)
                else:
                    seen, run = versions, run.next_run(streams)
                    materialize(pipeline, run)
        run.report.error = None


def _versions(sources: list[Source]) -> list[object]:
    return [source.splits() for source in sources]


def _announce(screen: Screen, run: Run) -> None:
    mappings = [mapping for step in run.plan.steps for mapping in step.mappings]
    places = [
        each.sink.name if each.kind is Kind.RECORD and each.sink and not each.sink.needs_target else run.target.name
        for each in mappings
    ]
    where = ", ".join(dict.fromkeys(places)) or run.target.name
    message = f"Dry run against {where}: nothing is written." if run.options.dry_run else f"Loading into {where}"
    screen.say(message, "bold")
    _log.info("%s (pipeline %s, run %s)", message, run.plan.name, run.run_id)


def _how_to_resume(run: Run) -> str:
    if run.options.dry_run:
        return "Nothing was written."
    if run.finished:
        return "The load had finished by then, and nothing was undone."
    if run.workspace.staged:
        return "The open transaction was undone."
    if not run.writing:
        return "Nothing was loaded yet. Run the same command again."
    flags = ["without --clear-all-data"] * run.options.clear
    flags += ["with --incremental-mode true"] * (run.mode in (Mode.FULL, Mode.ON_TOP))
    return f"What was committed stays. To resume, run the same command {' and '.join(flags) or 'again'}."


def _note(report: Report, error: GraphAssetsError) -> None:
    report.error = str(error)
    _log.info("stopped: %s", error)


def _write_report(report: Report, path: Path) -> None:
    try:
        path.write_text(json.dumps(report.as_json(), indent=2, ensure_ascii=False) + "\n", "utf-8", "backslashreplace")
    except OSError as error:
        raise LoadError(f"the report cannot be written to {path}: {error.strerror}") from error


def _log_file(run: Run) -> logging.Handler:
    path = home() / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{run.run_id[:8]}.log"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        fix = "Set GRAPH_ASSETS_HOME to a folder that you can write to."
        raise ConfigError(Problem(str(path.parent), f"cannot be written: {error.strerror}", fix)) from error
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    return handler


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    # SIGINT too: a background job starts with it ignored, and Dagster copies its handler to SIGTERM.
    before = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
