"""The errors that users see. Anything else that reaches them is a bug."""

import difflib
import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any


class GraphAssetsError(Exception):
    """Base of every error that has a message fit for a user."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a mapping, schema or flag."""

    place: str
    message: str
    fix: str = ""

    def __str__(self) -> str:
        text = f"{self.place}: {self.message}" if self.place else self.message
        return f"{text}\n  {self.fix}" if self.fix else text


class ConfigError(GraphAssetsError):
    """The mapping, schema or flags are wrong, and nothing was written. Exit code 2."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = tuple(dict.fromkeys(problems))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class LoadError(GraphAssetsError):
    """A fault stopped the load. What was committed stays. Exit code 1."""

    report: Any = None  # From Python's `load`: the Report of what was done until then.


class LimitReached(LoadError):
    """Too many rows were rejected. Retrying would not help."""


class Undecided(LimitReached):
    """Going on might give a wrong graph, so a step stopped before it changed anything. Only the user can decide."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A `Problem.fix` that names the closest of `choices`, or else lists them."""
    by_lower = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Choose from: {', '.join(by_lower.values())}." if by_lower else ""


def import_driver(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        fix = f'Install the extra "{extra}": pip install ".[{extra}]" in a checkout of graph-assets.'
        raise ConfigError(Problem("", f"the package {error.name!r} is not installed", fix)) from error
