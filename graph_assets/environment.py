"""What the process environment decides: the home folder and `${VAR}` in settings."""

import os
import re
from pathlib import Path

from graph_assets.errors import ConfigError, Problem

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


def home() -> Path:
    """The folder of the default graph, the logs and, unless DAGSTER_HOME is set, the Dagster instance."""
    return Path(os.environ.get("GRAPH_ASSETS_HOME") or ".graph-assets").expanduser().absolute()


def own_instance() -> Path:
    """The folder of the Dagster instance that we create, where DAGSTER_HOME is not set."""
    return home() / "dagster"


def expand(setting: str) -> str:
    """Fill in `${VAR}`. Call this when connecting, so that a Plan never holds a secret from the environment."""
    if unset := [name for name in _VARIABLE.findall(setting) if name not in os.environ]:
        raise ConfigError(*(Problem(f"${{{name}}}", "this environment variable is not set") for name in unset))
    return _VARIABLE.sub(lambda match: os.environ[match[1]], setting)
