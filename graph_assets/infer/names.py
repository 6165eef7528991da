"""What names suggest, and names for what has none."""

import re
from collections.abc import Collection, Iterable

ID_WORDS = frozenset(("id", "key", "code", "uuid", "guid", "pk", "fk", "ref", "no", "nr", "num", "number"))
SOURCE_WORDS = frozenset(("from", "source", "src", "origin"))
TARGET_WORDS = frozenset(("to", "target", "dst", "dest", "destination"))
POINTING_WORDS = frozenset(("id", "key", "fk", "ref", "uuid"))
_NODE_WORDS = frozenset(("node", "nodes", "nodelist", "vertex", "vertices", "vertexes"))
_AMOUNT_WORDS = frozenset("count qty quantity amount total sum size length level rank age year n".split())  # noqa: SIM905
_PLURALS = (("people", "person"), ("children", "child"), ("(?<![su])s", ""))
_TIME_WORDS = re.compile("date|time|day$|^at$|^on$|^ts$|^dob$|^since$|^created$|^updated$|^modified$")


def words(name: str) -> list[str]:
    """In lower case, without the numbers that tell repeated names apart."""
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name)]


def stem(name: str) -> list[str]:
    """What a name is about: `customer` for both "Customers" and "customer_id"."""
    return [_singular(word) for word in words(name) if word not in ID_WORDS]


def _singular(word: str) -> str:
    ending, replacement = next((each for each in _PLURALS if re.search(f"{each[0]}$", word)), ("", ""))
    # Not always a word, but the same for both forms: "movi" for movie and movies, "citi" for city and cities.
    return re.sub("y$", "i", re.sub(f"{ending}$", replacement, word).removesuffix("e"))


def place_of(name: str, within: str) -> int | None:
    """At which word of `within` the name is mentioned, however either is cut into words."""
    wanted, found = about(name), stem(within)
    spans = ((start, stop) for start in range(len(found)) for stop in range(start + 1, len(found) + 1))
    return next((start for start, stop in spans if "".join(found[start:stop]) == wanted), None)


def same_thing(one: str, other: str) -> bool:
    return about(one) == about(other) != ""


def about(name: str) -> str:
    return "".join(stem(name))


def endings(name: str) -> set[str]:
    """What a name is about without each of its prefixes: `order` is one for "raw_orders"."""
    return {"".join(stem(name)[at:]) for at in range(len(stem(name)))}


def resembles(column: str, table: str) -> bool:
    """Whether a word of the column starts the table's name, as in shipVia and shippers."""
    return any(len(word) > 3 and about(table).startswith(word) for word in stem(column))


def is_any_thing(name: str) -> bool:
    """Whether it is named like "node" or "vertex_id"."""
    rest = set(words(name)) - ID_WORDS
    return bool(rest) and rest <= _NODE_WORDS


def lists_nodes(table: str) -> bool:
    return bool(_NODE_WORDS & set(words(table)))


def is_amount(column: str) -> bool:
    """Whether it is named like "order_count", "num_orders" or "orders"."""
    found = words(column)
    return bool(_AMOUNT_WORDS & set(found)) or (
        bool(found) and found[-1].endswith("s") and not found[-1].endswith("ss")
    )


def suggests_time(name: str) -> bool:
    return any(map(_TIME_WORDS.search, words(name)))


def legal(name: str) -> str:
    """As a label or a property may be named."""
    return name.lstrip("~* ").strip() or "unnamed"


def free_name(name: str, taken: Collection[str]) -> str:
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)


def free_names(names: Iterable[str]) -> list[str]:
    """The first of equal names stays, and the others are numbered."""
    names, chosen = list(names), dict[str, None]()
    for name in names:
        chosen[free_name(name, [*names, *chosen]) if name in chosen else name] = None
    return list(chosen)
