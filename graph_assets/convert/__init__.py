"""Rewrites another tool's mapping as a native pipeline.yaml that gives the same graph."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graph_assets.convert.comparing import Comparison, can_compare
from graph_assets.convert.structs import Draft, draft_of
from graph_assets.errors import ConfigError, Problem
from graph_assets.pipeline import Pipeline
from graph_assets.pipeline.writing import pipeline_text
from graph_assets.redaction import is_secret

_ANYWHERE = Path("/")  # As a pipeline's folder, it makes all paths absolute. The real one need not exist yet.
_NO_SECRETS = ("key", "row_key")  # The path of an SSH key, and column names.


@dataclass(frozen=True)
class Conversion:
    text: str
    notes: tuple[str, ...]  # Where the two could differ on other data, and what is left for the user to do.
    compared: int | None  # The elements that both gave alike. None: they were not loaded.


def to_native(pipeline: Pipeline, folder: Path, *, compare: bool = True) -> Conversion:
    """For a file in `folder`. Raises ConfigError with all that has no native form."""
    exact, compared = False, None
    draft = draft_of(pipeline, _ANYWHERE, exact=exact)
    if compare and can_compare(pipeline.plan):
        with Comparison(pipeline.plan) as comparison:
            exact, compared = bool(comparison.differences(draft.settings, _ANYWHERE)), comparison.elements
            draft = draft_of(pipeline, _ANYWHERE, exact=True) if exact else draft
            if exact and (differences := comparison.differences(draft.settings, _ANYWHERE)):
                raise _refusal(differences, draft)
    draft = draft_of(pipeline, folder, exact=exact)
    variables: dict[str, str] = {}
    text = pipeline_text(_without_secrets(draft.settings, variables))
    notes = [f"a secret is written nowhere: set {name} before loading" for name in variables.values()]
    return Conversion(text, (*draft.notes, *notes), compared)


def _refusal(differences: list[str], draft: Draft) -> ConfigError:
    ways = [*draft.caveats, "cells are trimmed and converted by the rules of docs/reference/values.md"]
    causes = "\n  ".join(["The native form differs in these ways:", *(f"- {each}" for each in ways)])
    *first, last = (Problem("", f"the native form would give another graph: {each}") for each in differences)
    return ConfigError(*first, Problem("", last.message, causes))


def _without_secrets(settings: dict[str, Any], variables: dict[str, str]) -> dict[str, Any]:
    """With a variable for each. `variables` gets their names, by value."""

    def cleared(key: str, value: Any, inside: str) -> Any:
        if isinstance(value, dict):
            return {name: cleared(name, each, key) for name, each in value.items()}
        holds_one = is_secret(key) and key not in _NO_SECRETS and inside != "columns"
        if not holds_one or not isinstance(value, str) or "${" in value:
            return value
        return f"${{{variables.setdefault(value, f'GRAPH_ASSETS_SECRET_{len(variables) + 1}')}}}"

    return {key: cleared(key, value, "") for key, value in settings.items()}
