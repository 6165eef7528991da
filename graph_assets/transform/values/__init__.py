"""Cells to typed values, a column at a time. docs/reference/values.md lists the spellings."""

from graph_assets.transform.values.cells import Converted, check_regex
from graph_assets.transform.values.conversion import convert
from graph_assets.transform.values.lists import split_list
from graph_assets.transform.values.markers import equals_any, replace
from graph_assets.transform.values.patterns import check_pattern
from graph_assets.transform.values.printing import as_text
from graph_assets.transform.values.zones import check_zone

__all__ = [
    "Converted",
    "as_text",
    "check_pattern",
    "check_regex",
    "check_zone",
    "convert",
    "equals_any",
    "replace",
    "split_list",
]
