"""Joda-Time date patterns: their parts, and where those lie in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# The zone names that Joda reads, with their hours from UTC.
ZONE_NAMES = {"UTC": 0, "UT": 0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
ZONE_NAMES |= {"PST": -8, "PDT": -7}

# What people commonly write: any of these days, followed by any of these times.
COMMON_DAYS = (
    *("yyyy-MM-dd", "yyyy/MM/dd", "yyyy.MM.dd", "yyyyMMdd", "yyyy年M月d日", "dd.MM.yyyy", "dd/MM/yyyy", "MM/dd/yyyy"),
    *("dd-MM-yyyy", "MM-dd-yyyy", "dd MMM yyyy", "dd-MMM-yyyy", "dd/MMM/yyyy", "MMM d, yyyy"),
)
_CLOCKS = ("HH:mm", "HH:mm:ss", "HH:mm:ss.SSS", "HH:mm:ss.SSSSSS")
_JOINED = tuple(mark + clock for mark in (" ", "'T'") for clock in _CLOCKS)
COMMON_TIMES = ("", *_JOINED, *(f"{clock}Z" for clock in _JOINED), " hh:mm a", " hh:mm:ss a", "HHmmss")

YEARS = "yYx"
_DIGITS = dict.fromkeys("MdHhKkmsw", 2) | dict.fromkeys(YEARS, 4) | {"D": 3, "e": 1, "S": 1}
_WORDS = {
    "M": "|".join([*MONTHS, *(name[:3] for name in MONTHS)]),
    "E": "|".join([*WEEKDAYS, *(name[:3] for name in WEEKDAYS)]),
    "a": "AM|PM",
    "G": "AD",
    "z": "|".join(ZONE_NAMES),
    "Z": "Z|[+-][0-9]{2}(?::?[0-9]{2})?",
}
_ZONE_ID = "[A-Z][A-Z0-9_/+-]*"
_TOKEN = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*+'|.", re.DOTALL)
_MAX_LENGTH = 200


@dataclass(frozen=True)
class Part:
    letter: str  # "" for literal text.
    text: str  # As the pattern has it, without quotes.
    regex: re.Pattern[str]

    @property
    def numeric(self) -> bool:
        return _is_numeric(self.letter, self.text)


Parts = tuple["Part | Parts", ...]  # A nested tuple is an optional section.
Span = tuple[Part, int, int]


def check_pattern(pattern: str) -> str | None:
    """Why this is no date pattern, if it is none."""
    try:
        parse_pattern(pattern)
    except ValueError as error:
        return str(error)
    return None


@lru_cache(1024)
def parse_pattern(pattern: str) -> Parts:
    if len(pattern) > _MAX_LENGTH:
        raise ValueError(f"a date pattern may have at most {_MAX_LENGTH} characters")
    if re.search("%[YymdHMS]", pattern):
        raise ValueError("this is a strftime format; write %Y-%m-%d %H:%M:%S as yyyy-MM-dd HH:mm:ss")
    if re.search("[\ud800-\udfff]", pattern):
        raise ValueError("the date pattern is not valid Unicode")
    tokens = list(_tokens(pattern))
    if not any(letter.isalpha() for letter, _ in tokens):
        raise ValueError("the date pattern has no field, such as yyyy, MM or dd")
    numeric = [False, *(_is_numeric(*token) for token in tokens if token[0] not in ("[", "]")), False]
    crowded = (before or after for before, after in zip(numeric, numeric[2:], strict=False))
    sections: list[list[Part | Parts]] = [[]]
    for letter, text in tokens:
        if letter == "[":
            sections.append([])
        elif letter != "]":
            regex = re.compile(_regex(letter, text, next(crowded)), re.IGNORECASE | re.ASCII)
            sections[-1].append(Part(letter, text, regex))
        elif len(sections) == 1:
            raise ValueError("the date pattern has a ] without a [")
        else:
            section = tuple(sections.pop())
            sections[-1].append(section)
    if len(sections) > 1:
        raise ValueError("the date pattern has a [ without a ]")
    return tuple(sections[0])


def _tokens(pattern: str) -> Iterator[tuple[str, str]]:
    """The letter or bracket, and the text, of each part."""
    for match in _TOKEN.finditer(pattern):
        text = match[0]
        if text == "'":
            raise ValueError("the date pattern has a ' that is never closed")
        if match[1] and match[1] not in _DIGITS | _WORDS:
            hint = "use Z for an offset" if match[1] == "X" else f"put literal text in single quotes: '{text}'"
            raise ValueError(f"the letter {match[1]} means nothing in a date pattern; {hint}")
        if match[1] or text in "[]":
            yield text[0], text
        else:
            yield "", text[1:-1].replace("''", "'") or "'" if text[0] == "'" else text


def _is_numeric(letter: str, text: str) -> bool:
    return letter in _DIGITS and not (letter == "M" and len(text) > 2)


def _regex(letter: str, text: str, crowded: bool) -> str:
    """The regex of one part. It takes any digit for any other, so that it can be matched against a text's shape."""
    if not letter:
        return re.sub("[0-9]", "[0-9]", re.escape(text))
    if not _is_numeric(letter, text):
        return _ZONE_ID if text.startswith("ZZZ") else _WORDS[letter]
    if crowded and len(text) > 1 and letter != "S":
        return f"[0-9]{{{len(text)}}}"  # Without separators, 2021111 could be January or November.
    return f"[0-9]{{1,{max(len(text), _DIGITS[letter])}}}"


@lru_cache(1024)
def fits_numbers(patterns: tuple[str, ...]) -> bool:
    """Whether a number can fit one of the patterns, as it can yyyyMMdd and yyyy.MM, but not yyyy-MM-dd."""
    shapes = [shape for size in range(1, 21) for shape in ("0" * size, "0" * size + ".00")]
    return any(locate(parse_pattern(pattern), shape) for pattern in patterns for shape in shapes)


def locate(parts: Parts, text: str) -> list[Span] | None:
    """Where each part lies, if the whole text matches. Like Joda, this never goes back to try a shorter match."""
    found = _locate(parts, text, 0)
    return found[0] if found and found[0] and found[1] == len(text) else None


def _locate(parts: Parts, text: str, at: int) -> tuple[list[Span], int] | None:
    spans: list[Span] = []
    for part in parts:
        if isinstance(part, tuple):
            inner, at = _locate(part, text, at) or ([], at)
            spans += inner
        elif match := part.regex.match(text, at):
            spans.append((part, at, match.end()))
            at = match.end()
        else:
            return None
    return spans, at
