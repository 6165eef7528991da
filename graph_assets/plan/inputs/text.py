"""How text is cut into rows and cells, in files and in messages alike."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

WHITESPACE = "whitespace"  # As a separator in pipeline.yaml: any run of spaces and tabs.


class Format(StrEnum):
    DELIMITED = "delimited"
    JSON = "json"  # One object per line, or one array of objects.
    AVRO = "avro"
    ORC = "orc"
    PARQUET = "parquet"
    XLSX = "xlsx"

    @classmethod
    def named(cls, name: str) -> "Format":
        """By its name in pipeline.yaml."""
        return cls.DELIMITED if name == "csv" else cls(name)


class Header(StrEnum):
    # All files share one header: `names`, or else the first file's first row. A first row that repeats it is dropped.
    SHARED = "shared"
    EACH = "each"  # Each file's first row names its columns.
    DROPPED = "dropped"  # Each file's first row is passed over; columns are `names`, or else "0", "1", ...
    NONE = "none"  # Every row is data; columns are `names`, or else "0", "1", ...


class Ragged(StrEnum):
    """What becomes of a row with too few or too many cells."""

    PAD = "pad"  # Missing cells are empty. Surplus ones reject the row, unless all are empty.
    FIT = "fit"  # Missing cells are null, and surplus ones are dropped.
    REJECT = "reject"
    AT_LEAST = "at least"  # Missing cells reject the row, and surplus ones are dropped.


@dataclass(frozen=True, kw_only=True)
class TextLayout:
    format: Format = Format.DELIMITED
    delimiter: str = ","  # Any length.
    aligned: bool = False  # In a file, any run of spaces and tabs stands for the `delimiter`, which is a space.
    record_delimiter: str | None = None  # One character that ends a record, in place of a line break.
    quote: str | None = '"'
    backslash_escapes: bool = False  # Inside quotes, in place of doubled quotes.
    trim_unquoted: bool = False
    header: Header = Header.SHARED
    names: tuple[str, ...] | None = None
    ragged: Ragged = Ragged.PAD
    skipped_line: str | None = None  # An RE2 pattern for whole lines. Empty lines are always skipped.
    stated_comments: bool = False  # The user chose `skipped_line`, so the lines that it skips need no warning.
    title_rows: int | None = None  # Lines above the header. None: there are none, and one that seems so is an error.
    sheet: str | None = None
    records: str | None = None  # In a JSON file that is one object: the dotted path of the array that has the rows.
    # Every word in the mappings. A JSON key with any other word cannot be in use, so it need not be parsed. None: any
    # key may be in use.
    vocabulary: frozenset[str] | None = field(default=None, compare=False, repr=False)

    def may_be_read(self, key: str) -> bool:
        return self.vocabulary is None or words(key) <= self.vocabulary

    def narrowed_to(self, words: frozenset[str]) -> Self:
        return replace(self, vocabulary=words) if self.format is Format.JSON else self

    def configured(self, given: Mapping[str, Any]) -> Self:
        """With the reading options of pipeline.yaml."""
        layout = replace(self, **{key: given[key] for key in ("title_rows", "sheet") if key in given})
        if "format" in given:
            layout = replace(layout, format=Format.named(given["format"]))
        if given.get("separator") == WHITESPACE:
            return replace(layout, delimiter=" ", aligned=True, quote=None)
        return replace(layout, delimiter=given.get("separator", self.delimiter))

    def unsupported(self, given: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
        """The key, message and fix of each reading option that does not go with the format."""
        message = f"does not apply to the format {self.format}"
        for key, format in (("separator", Format.DELIMITED), ("sheet", Format.XLSX), ("records", Format.JSON)):
            if key in given and self.format is not format:
                yield key, message, "Set `format` too."
        if "header" in given and not self.names:
            yield "header", message, ""


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))
