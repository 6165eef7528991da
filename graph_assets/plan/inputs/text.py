"""How text is cut into rows and cells, in files and in messages alike."""

import re
from dataclasses import dataclass, field
from enum import StrEnum


class Format(StrEnum):
    DELIMITED = "delimited"
    JSON = "json"  # One object per line, or one array of objects.
    AVRO = "avro"
    ORC = "orc"
    PARQUET = "parquet"
    XLSX = "xlsx"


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
class Layout:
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
    # The `words` of all that the mappings say. They read no JSON key that has another word. None: they may read any.
    vocabulary: frozenset[str] | None = field(default=None, compare=False, repr=False)

    def may_be_read(self, key: str) -> bool:
        return self.vocabulary is None or words(key) <= self.vocabulary


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))
