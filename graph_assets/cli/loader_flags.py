"""HugeGraph-Loader's flags, and DataX's parameters. A flag that is not given changes nothing."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import click

from graph_assets.errors import ConfigError, Problem
from graph_assets.loading.options import Mode, RunOptions
from graph_assets.plan.mapping import MissingEndpoint
from graph_assets.plan.plan import Address, Plan, Struct

_Command = TypeVar("_Command", bound=Callable[..., Any])
_COUNT, _FROM_ZERO, _BOOL = click.IntRange(min=1), click.IntRange(min=0), click.BOOL


class _Flag(NamedTuple):
    names: str  # The first long one names its value.
    type: Any = str
    help: str | None = None  # None: left out of --help, and documented in docs/migrating/hugegraph-loader.md.
    option: str | None = None  # The option of the target's Address that it sets.
    refusal: str | None = None  # Why it cannot be turned on.

    @property
    def name(self) -> str:
        return next(each for each in self.names.split() if each.startswith("--"))[2:].replace("-", "_")


_SERVER = (
    _Flag("-h -i --host", help="Write to the HugeGraph server on this host.  [default: localhost]"),
    _Flag("-g --graph", help="Write to this graph of a HugeGraph server.  [default: hugegraph]"),
    _Flag("--graphspace", help="The graph's space, from HugeGraph 1.7.", option="graphspace"),
    _Flag("--protocol", click.Choice(["http", "https"], case_sensitive=False), "How to reach that server."),
    _Flag("--username", help="The server's user.", option="username"),
    _Flag("--password", help="That user's password.", option="password"),
    _Flag("--token", help="The password up to HugeGraph 1.5, and a bearer token from 1.7.", option="token"),
    _Flag("--trust-store-file", help="Certificates to trust: JKS, PKCS #12 or PEM.", option="trust_store"),
    _Flag("--trust-store-password", option="trust_store_password"),
    _Flag("--create-graph", _BOOL, option="create_graph"),
    _Flag("--backend", option="backend"),
    _Flag("--serializer", option="serializer"),
    _Flag("--scheduler-type", option="scheduler_type"),
    _Flag("--clear-timeout", _COUNT, option="clear_timeout"),
)
_MODES = (
    _Flag("--incremental-mode", _BOOL, "true: read only what has changed. false: read everything again."),
    _Flag("--allow-removals", _BOOL, "Take rows back even where the input looks damaged."),
    _Flag("--failure-mode --reload-failure", _BOOL, "Read only the rejected rows again."),
    _Flag("--dry-run", _BOOL, "Check every row, and write nothing."),
    _Flag("--clear-all-data", _BOOL, "First remove all of the graph's data and schema, also what others wrote."),
    _Flag("--check-vertex", _BOOL, "Reject edges whose endpoints are missing.  [default: true]"),
    _Flag("--print-progress", _BOOL, "Show the progress bar.  [default: true]"),
    _Flag("--test-mode", _BOOL),
    _Flag("--start-file", _FROM_ZERO),
    _Flag("--end-file", click.IntRange(min=-1)),
)
_LIMITS = (
    _Flag("--max-read-errors", _COUNT, "Stop at this many unreadable rows."),
    _Flag("--max-parse-errors", _COUNT, "Stop at this many rows with bad values."),
    _Flag("--max-insert-errors", _COUNT, "Stop at this many elements that the graph refuses."),
    _Flag("--max-read-lines", _COUNT, "Stop after this many rows."),
)
_TUNING = (
    _Flag("--batch-size", _COUNT, "Elements per request to a server.", option="batch"),
    _Flag("--batch-insert-threads", _COUNT, "Requests to a server at once.", option="concurrency"),
    _Flag("--timeout", _COUNT, "Seconds to wait for a server's answer.", option="timeout"),
    _Flag("--retry-times", _FROM_ZERO, "Retries after a server's temporary fault.", option="retries"),
    _Flag("--retry-interval", _COUNT, option="retry_wait"),
)
_REFUSED = (
    _Flag("--short-id", refusal="would replace ids with generated ones"),
    _Flag("--vertex-edge-limit", int, refusal="would drop a vertex's edges beyond a count"),
    _Flag("--use-prefilter", _BOOL, refusal="would keep the first row of a repeated id in place of the last"),
    _Flag("--restore", _BOOL, refusal="would let the schema script choose the ids of labels"),
)
_WITHOUT_EFFECT = (
    *(_Flag(names, _BOOL) for names in ("--scatter-sources", "--batch-failure-fallback", "--direct", "--sink-type")),
    *(
        _Flag(names, _COUNT)
        for names in (
            *("--single-insert-threads", "--parallel-count --parser-threads", "--max-conn", "--max-conn-per-route"),
            *("--shutdown-timeout", "--vertex-partitions", "--edge-partitions"),
            *("--cdc-flush-interval", "--cdc-sink-parallelism"),
        )
    ),
    *map(_Flag, ("--pd-peers", "--pd-token", "--meta-endpoints", "--route-type", "--cluster")),
    *map(_Flag, ("--vertex-table-name", "--edge-table-name")),
    *map(_Flag, ("--hbase-zk-quorum", "--hbase-zk-port", "--hbase-zk-parent")),
)
_FLAGS = (*_SERVER, *_MODES, *_LIMITS, *_TUNING, *_REFUSED, *_WITHOUT_EFFECT)
_LIMIT_NAMES = {
    "max_read_errors": "read_errors",
    "max_parse_errors": "parse_errors",
    "max_insert_errors": "insert_errors",
    "max_read_lines": "rows",
    "batch_size": "batch_size",
}


def loader_flags(command: _Command) -> _Command:
    """Add the flags to a click command. Hand the keyword arguments that they give to `LoaderFlags`."""
    options = [
        click.option("--params", multiple=True, metavar='"-Da=1 ..."', help="Parameters of a DataX job."),
        click.option("-p", "--port", multiple=True, help="The HugeGraph server's port, or else as --params."),
        *(
            click.option(
                *flag.names.split(),
                flag.name,
                type=flag.type,
                metavar="true|false" if flag.type is _BOOL else "N" if isinstance(flag.type, click.IntRange) else None,
                help=flag.help,
                hidden=flag.help is None,
            )
            for flag in _FLAGS
        ),
        click.help_option("-help", hidden=True),
    ]
    for option in reversed(options):
        command = option(command)
    return command


class LoaderFlags:
    """What the flags ask for. Making one raises ConfigError if they contradict each other or cannot be honoured."""

    def __init__(self, *, port: tuple[str, ...] = (), params: tuple[str, ...] = (), **flags: Any) -> None:
        self._given = {name: value for name, value in flags.items() if value is not None}
        self._problems: list[Problem] = []
        ports = [each for each in port if not each.lstrip().startswith("-D")]
        self.parameters = self._parameters([*params, *(each for each in port if each not in ports)])
        self.address = self._address(ports[-1] if ports else None)
        self.options = self._options()
        self.print_progress: bool = self._given.get("print_progress", True)
        for flag in _REFUSED:
            if self._given.get(flag.name, False) not in (False, -1):
                self._complain(flag.names, f"is not supported: it {flag.refusal}", "Leave it out.")
        if "pd_peers" in self._given and self.address is None:
            self._complain("--pd-peers", "cannot be asked for a server", "Name one with -h and -p.")
        if self._problems:
            raise ConfigError(*self._problems)

    @property
    def warnings(self) -> list[str]:
        idle = [flag.names.split()[0] for flag in _WITHOUT_EFFECT if flag.name in self._given]
        return [f"These flags have no effect here: {', '.join(idle)}."] if idle else []

    def complete(self, address: Address) -> Address:
        """The chosen target, with what the login and tuning flags say of it. Only servers read these options."""
        given = {flag.option: self._given[flag.name] for flag in _FLAGS if flag.option and flag.name in self._given}
        return replace(address, options={**address.options, **{name: str(value) for name, value in given.items()}})

    def adjust(self, plan: Plan) -> Plan:
        limits = {name: self._given[flag] for flag, name in _LIMIT_NAMES.items() if flag in self._given}
        if self._given.get("test_mode"):
            limits["errors"] = 1
        plan = replace(plan, limits=replace(plan.limits, **limits))
        if "check_vertex" in self._given:
            missing = MissingEndpoint.REJECT if self._given["check_vertex"] else MissingEndpoint.KEEP
            plan = replace(plan, structs=tuple(_with_policy(each, missing) for each in plan.structs))
        if self.address and any(each.input.kind == "graph" for each in plan.structs):
            from graph_assets.dialects.hugegraph.copies import on_server

            plan = on_server(plan, self.address)
        return plan

    def _parameters(self, texts: list[str]) -> dict[str, str]:
        try:
            pairs = [re.fullmatch(r"-D([^=]+)=(.*)", word, re.DOTALL) for text in texts for word in _words(text)]
        except ValueError:
            pairs = [None]
        if not all(pairs):  # The value is not shown, for it may hold a password.
            self._complain("--params", "cannot be read", "Write \"-Dname=value -Dother='two words'\".")
        return {pair[1]: pair[2] for pair in pairs if pair}

    def _address(self, port: str | None) -> Address | None:
        if port is None and not {"host", "graph"} & self._given.keys():
            return None
        if port is not None and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
            self._complain("-p", "takes a port from 1 to 65535, or parameters that start with -D")
        scheme, _, host = self._given.get("host", "localhost").rstrip("/").rpartition("://")
        secure = "https" in (scheme.lower(), self._given.get("protocol"))
        if host.count(":") > 1 and not re.search(r"[\[@]", host):
            host = f"[{host}]"
        if port or not re.search(r":\d+$", host):
            host = f"{re.sub(r':[0-9]+$', '', host)}:{port or 8080}"
        graph = quote(self._given.get("graph", "hugegraph"), safe="")
        return self.complete(Address(f"hugegraph{'+https' if secure else ''}://{host}/{graph}"))

    def _options(self) -> RunOptions:
        incremental, failures = self._given.get("incremental_mode"), self._given.get("failure_mode")
        clear = self._given.get("clear_all_data", False)
        if failures and (incremental or clear):
            other = "--incremental-mode" if incremental else "--clear-all-data"
            self._complain("--failure-mode", f"cannot be combined with {other}")
        start, end = self._given.get("start_file", 0), self._given.get("end_file", -1)
        if 0 <= end <= start:
            self._complain("--end-file", "must be above --start-file, or -1")
        return RunOptions(
            mode=Mode.FAILURES if failures else {True: Mode.INCREMENTAL, False: Mode.FULL, None: None}[incremental],
            allow_removals=self._given.get("allow_removals", False),
            dry_run=self._given.get("dry_run", False),
            clear=clear,
            how_to_go_incremental="add --incremental-mode true",
            file_range=None if (start, end) == (0, -1) else (start, None if end < 0 else end),
        )

    def _complain(self, flag: str, message: str, fix: str = "") -> None:
        self._problems.append(Problem(flag, message, fix))


def _words(text: str) -> list[str]:
    """Split as a shell would, except that a backslash is only itself, as in a Windows path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return list(lexer)


def _with_policy(struct: Struct, missing: MissingEndpoint) -> Struct:
    mappings = (replace(each, endpoints=replace(each.endpoints, missing=missing)) for each in struct.mappings)
    return replace(struct, mappings=tuple(mappings))
