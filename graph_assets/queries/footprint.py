"""Which labels and properties a Cypher query can touch, judged from its tokens. In doubt, all of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|(?P<token>(?:`[^`]*`)+|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\$?\w+|\.\.|\S)""", re.DOTALL
)
_LONGEST_PATH = 30  # Ladybug's bound for a pattern that states none.
_BLIND = ("COUNT", "LENGTH", "SIZE", "LABEL", "ID")  # Functions of an element or a path that read no property.
_RANDOM = ("random", "rand", "gen_random_uuid")
_CLAUSES = ("RETURN", "WITH", "UNWIND")
_BRACKETS = {"(": 1, "[": 1, "{": 1, "CASE": 1, ")": -1, "]": -1, "}": -1, "END": -1}


@dataclass(frozen=True)
class Hop:
    """A relationship pattern, as seen from one of its ends."""

    types: frozenset[str]  # In lower case. Empty: any.
    outgoing: bool
    incoming: bool
    most: int  # Edges in a row.

    def reversed(self) -> "Hop":
        return Hop(self.types, self.incoming, self.outgoing, self.most)


@dataclass(frozen=True)
class Anchor:
    """A vertex of the query's only pattern that has conditions of its own. Every match starts at such a vertex."""

    variable: str
    labels: frozenset[str]  # In lower case. Empty: any.
    condition: str  # On its properties alone.
    walks: tuple[tuple[Hop, ...], ...]  # The rest of the pattern, to its left and to its right.


class Footprint:
    def __init__(self, text: str) -> None:
        self._text = text
        self._spans = [found.span() for found in _TOKEN.finditer(text) if found["token"]]
        while self._spans and text[slice(*self._spans[-1])] == ";":
            self._spans.pop()
        self._tokens = [text[start:end] for start, end in self._spans]
        self._words = [each.upper() for each in self._tokens]
        self._closers = self._pair_brackets()
        self._names = {_name(each) for each in self._tokens}
        self._stars: list[int] = []  # The tokens that make a relationship's length variable.
        self._hops = dict(self._find_hops())
        # Unicode has more dashes and arrowheads that Cypher takes. Procedures can read anything.
        opaque = "CALL" in self._words or any(len(w) == 1 and not (w.isascii() or w.isalnum()) for w in self._words)
        lone = any(map(self._is_lone_vertex, range(len(self._words))))
        self.statements = self._words.count(";") + bool(self._words)
        self.parameters = {each[1:] for each in self._tokens if each.startswith("$") and each != "$"}
        self.any_edge = opaque or any(not hop.types for hop, _ in self._hops.values())
        self.any_vertex = opaque or lone or any(self._at(at, "*", "0") for at in range(len(self._words)))
        self.any_property = opaque or lone or self._uses_whole_elements()
        self.anchors = [] if opaque else list(self._find_anchors())

    def mentions(self, name: str) -> bool:
        """Ladybug ignores letter case."""
        return name.lower() in self._names

    def with_trails(self) -> str:
        """The query, with paths that repeat no edge unless it says otherwise. In Ladybug they may, unlike in Cypher."""
        text = self._text
        for at in sorted(self._stars, reverse=True):
            if not self._is_name(at + 1):
                end = self._spans[at][1]
                text = f"{text[:end]} TRAIL {text[end:]}"
        return text

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _at(self, at: int, *words: str) -> bool:
        return at >= 0 and tuple(self._words[at : at + len(words)]) == words

    def _is_name(self, at: int) -> bool:
        first = self._word(at)[:1]
        return first.isalpha() or first in ("_", "`")

    def _is_keyword(self, at: int, *keywords: str) -> bool:
        return self._word(at) in keywords and self._word(at - 1) not in (".", ":", "STARTS", "ENDS")

    def _source(self, start: int, end: int) -> str:
        return self._text[self._spans[start][0] : self._spans[end - 1][1]]

    def _pair_brackets(self) -> dict[int, int]:
        closers, openers = {}, []
        for at, word in enumerate(self._words):
            step = _BRACKETS.get(word, 0) if not word.isalpha() or self._is_keyword(at, word) else 0
            if step > 0:
                openers.append(at)
            elif step < 0 and openers:
                closers[openers.pop()] = at
        return closers

    def _find_hops(self) -> Iterator[tuple[int, tuple[Hop, int]]]:
        """By the token at which each relationship pattern starts: the pattern, and the token after it."""
        for start in (at + 1 for at, word in enumerate(self._words) if word == ")"):
            left = self._word(start) == "<"
            at, inside = start + left + 1, range(0)
            if self._word(at - 1) != "-":
                continue
            if self._word(at) == "[" and at in self._closers:
                inside, at = range(at + 1, self._closers[at]), self._closers[at] + 1
            right = self._word(at + 1) == ">"
            if self._word(at) == "-":
                types, most = self._hop_details(inside)
                yield start, (Hop(types, right or not left, left or not right, most), at + 1 + right)

    def _hop_details(self, inside: range) -> tuple[frozenset[str], int]:
        head = range(inside.start, next((at for at in inside if self._word(at) in ("{", "(")), inside.stop))
        types = frozenset(
            _name(self._tokens[at]) for at in head if self._word(at - 1) in (":", "|") and self._is_name(at)
        )
        if "*" not in self._words[inside.start : inside.stop]:
            return types, 1
        self._stars += [at for at in head if self._word(at) == "*"]
        last = self._word(head.stop - 1)
        return types, int(last) if last.isdecimal() else _LONGEST_PATH

    def _has_hop(self, opener: int) -> bool:
        after = self._closers.get(opener, -2) + 1
        return after in self._hops or any(end == opener for _, end in self._hops.values())

    def _is_lone_vertex(self, at: int) -> bool:
        """Like the `(n)` of `MATCH (n)`: with neither a label nor an edge to narrow it."""
        if self._word(at) != "(" or self._word(at - 1) not in ("MATCH", ",", "=", "("):
            return False
        return self._word(at + 1 + self._is_name(at + 1)) in (")", "{") and not self._has_hop(at)

    def _declares(self, at: int) -> bool:
        """Whether this token is the variable of a vertex, an edge or a path, in its pattern."""
        before, after = self._word(at - 1), self._word(at + 1)
        if before == "(":
            return after == ":" or (after in (")", "{") and self._has_hop(at - 1))
        return self._at(at - 2, "-", "[") or (before in ("MATCH", ",") and self._at(at + 1, "=", "("))

    def _uses_whole_elements(self) -> bool:
        names = [at for at in range(len(self._words)) if self._is_name(at) and self._word(at - 1) not in (".", ":")]
        variables = {_name(self._tokens[at]) for at in names if self._declares(at)}
        for at in names:
            if _name(self._tokens[at]) in variables and not self._declares(at) and self._word(at + 1) != ".":
                opener = at - 1 - (self._word(at - 1) == "DISTINCT")
                if not (self._word(opener) == "(" and self._word(opener - 1) in _BLIND and self._word(at + 1) == ")"):
                    return True
        stars = (at for at, word in enumerate(self._words) if word == "*")
        return any(self._word(at - 1) in (".", ",", "RETURN", "WITH", "DISTINCT") for at in stars)

    def _find_anchors(self) -> Iterator[Anchor]:
        if self._word(0) != "MATCH" or self._words.count("MATCH") > 1:
            return
        at = 3 if self._word(2) == "=" else 1
        vertices, hops = [], []
        while self._word(at) == "(" and at in self._closers:
            vertices.append(at)
            at = self._closers[at] + 1
            if at not in self._hops:
                break
            hop, at = self._hops[at]
            hops.append(hop)
        if not hops or len(hops) < len(self._hops) or not self._is_keyword(at, "WHERE", *_CLAUSES):
            return
        conditions = self._conjuncts(at + 1) if self._word(at) == "WHERE" else []
        declared = {_name(self._tokens[each]) for each in range(at) if self._is_name(each) and self._declares(each)}
        for place, opener in enumerate(vertices):
            named, end = self._is_name(opener + 1), self._closers[opener] + 1
            variable = self._tokens[opener + 1] if named else "`~anchor`"
            others = declared - {_name(variable)}
            brace = next((each for each in range(opener, end) if self._word(each) == "{"), end)
            own = [self._source(*each) for each in conditions if self._is_about(range(*each), variable, others)]
            own += [
                f"{variable}.{self._tokens[first]} = ({self._source(first + 2, last)})"
                for first, last in self._split(brace + 1, self._closers.get(brace, 0), ",")
                if last > first + 2 and not self._variables(range(first + 2, last)) & {*declared, *_RANDOM}
            ]
            if own:
                labels = (_name(self._tokens[each]) for each in range(opener + 1 + named, brace) if self._is_name(each))
                walks = tuple(hop.reversed() for hop in reversed(hops[:place])), tuple(hops[place:])
                yield Anchor(variable, frozenset(labels), " AND ".join(f"({each}) = true" for each in own), walks)

    def _variables(self, tokens: range) -> set[str]:
        return {_name(self._tokens[at]) for at in tokens if self._is_name(at) and self._word(at - 1) != "."}

    def _is_about(self, condition: range, variable: str, others: set[str]) -> bool:
        uses = [at for at in condition if self._variables(range(at, at + 1)) == {_name(variable)}]
        only_properties = bool(uses) and all(self._word(at + 1) == "." for at in uses)
        return only_properties and not self._variables(condition) & {*others, *_RANDOM}

    def _conjuncts(self, start: int) -> list[tuple[int, int]]:
        """The parts of a WHERE clause that must each be true."""
        for first, last in self._split(start, len(self._words), *_CLAUSES)[:1]:
            if self._split(first, last, "OR", "XOR") == [(first, last)]:
                return self._split(first, last, "AND")
        return []

    def _split(self, start: int, end: int, *separators: str) -> list[tuple[int, int]]:
        """The ranges of tokens between the separators that are in no brackets."""
        parts, at = [], start
        while at < end:
            if self._is_keyword(at, *separators):
                parts.append((start, at))
                start = at + 1
            at = self._closers.get(at, at) + 1
        return [each for each in (*parts, (start, end)) if each[0] < each[1]]


def _name(token: str) -> str:
    """Text in quotes counts too, for some functions take a property's name as text."""
    return (token[1:-1].replace("``", "`") if token[0] in "`'\"" else token).lower()
