"""Names that Dagster accepts. Keys become Python identifiers there, whatever a label or a file is called."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import dagster as dg


def digest(text: str, length: int = 6) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:length]


def identifier(name: str) -> str:
    """`name` in ASCII letters, digits and underscores, with a hash if more than punctuation was lost."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    reduced = re.sub(r"\W+", "_", plain).strip("_")
    return reduced if reduced and name.isascii() else f"{reduced}_{digest(name)}".lstrip("_")


def job_name(name: str) -> str:
    """`identifier(name)`, with "_job" after a word that Dagster or Python reserves, such as "conf" or "import"."""
    try:
        return dg.GraphDefinition(identifier(name)).name
    except dg.DagsterInvalidDefinitionError:
        return f"{identifier(name)}_job"


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct identifier for each distinct name."""
    reduced = {name: identifier(name) for name in names}
    uses = Counter(reduced.values())
    return {
        name: each if uses[each] == 1 or each == name else f"{each}_{digest(name)}" for name, each in reduced.items()
    }


def code(text: str) -> str:
    """A Markdown code span that shows `text` as it is."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {' '.join(text.splitlines())} {fence}"
