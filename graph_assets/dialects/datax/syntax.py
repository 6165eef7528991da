"""From a job file's text to plain data. Parameters are filled in; comments and missing or extra commas are allowed."""

import json
import re
from collections.abc import Mapping
from typing import Any

from graph_assets.dialects.documents import load_json, place_at

_PARAMETER = re.compile(r"\$(?:\{(\w+)\}|(\w+))", re.ASCII)
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENTS = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)  # The samples in DataX's manuals have some.
_SLIPS = re.compile(
    rf"""
      (?P<value>{_STRING}|[\]}}]|[\w.+-]++)
      (?: (?P<missing>)(?=[ \t\r]*+\n\s*+{_STRING}\s*+:) | (?P<gap>\s*+)(?P<trailing>,)(?=\s*+[\]}}]) )?
    """,
    re.VERBOSE,
)


def read_job(text: str, file: str, parameters: Mapping[str, str], warnings: list[str]) -> Any:
    """Fractions come back as text, for a double prints as it was written."""
    text = _PARAMETER.sub(lambda match: parameters.get(match[1] or match[2], match[0]), text)
    text = _COMMENTS.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)

    def mend(match: re.Match[str]) -> str:
        # Neither repair moves a later token to another line or column.
        if match["missing"] is not None:
            warnings.append(f"{place_at(file, text, match.end())}: a comma is missing here")
            return f"{match['value']},"
        if match["trailing"]:
            warnings.append(f"{place_at(file, text, match.start('trailing'))}: this comma is one too many")
            return f"{match['value']}{match['gap']} "
        return match[0]

    mended = _SLIPS.sub(mend, text)
    load_json(mended, file)  # For its limits and messages.
    return json.loads(mended, parse_float=str)
