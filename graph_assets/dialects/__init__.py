"""Dialects turn the mapping files of other tools into Plans.

Each is a package with `read_plan(path, text, schema, parameters) -> Plan`.
"""

import importlib
import io
import re
from collections.abc import Mapping
from pathlib import Path

from graph_assets.dialects.documents import top_keys
from graph_assets.errors import ConfigError, Problem
from graph_assets.plan.plan import Plan

MAX_FILE_BYTES = 8 << 20

# Told by the text, for a file with a syntax error must still get its own dialect's message.
_SIGNS = {
    "datax": re.compile(r'\A(?>.*?"job"\s*:\s*\{).*"content"\s*:', re.DOTALL),
    "ultipa": re.compile(r"^(nodeConfig|edgeConfig|mode|server|nodes|edges)\s*:", re.MULTILINE),
}
_ULTIPA_KEYS = {"nodeConfig", "edgeConfig", "mode", "server", "nodes"}  # For YAML that is indented, or written as JSON.


def read_plan(path: Path, schema: Path | None = None, parameters: Mapping[str, str] | None = None) -> Plan:
    """The Plan of a mapping file in any dialect. Raises ConfigError with all the problems found."""
    text = read_text(path)
    dialect = next((name for name, sign in _SIGNS.items() if sign.search(text)), None)
    dialect = dialect or ("ultipa" if top_keys(text) & _ULTIPA_KEYS else "hugegraph")
    return importlib.import_module(f"{__name__}.{dialect}").read_plan(path, text, schema, parameters or {})


def read_text(path: Path) -> str:
    """A configuration file's text."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            message = f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB for a mapping or a schema"
            fix = "If it holds data, give a mapping that names it. `graph-assets infer` writes one."
            raise ConfigError(Problem(str(path), message, fix))
        return io.StringIO(content.decode("utf-8-sig"), newline=None).read()
    except OSError as error:
        raise ConfigError(Problem(str(path), f"cannot be read: {error.strerror}")) from error
    except UnicodeDecodeError as error:
        raise ConfigError(Problem(str(path), f"is not UTF-8 (byte {error.start})", "Save it as UTF-8.")) from error


def pipeline_name(path: Path) -> str:
    """The default name of a mapping file's pipeline. It survives moving the project, and so does progress."""
    path = path.absolute()
    return f"{path.parent.name}/{path.stem}"
