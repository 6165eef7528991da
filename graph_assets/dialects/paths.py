"""Where a path in a mapping file points."""

import glob
from pathlib import Path

from graph_assets.plan.inputs.files import DATE_PLACEHOLDER


def resolve(written: str, mapping: Path) -> str:
    """A URL as it is, or an absolute path: beside the mapping file, unless only the working directory has a match."""
    if "://" in written:
        return written
    bases = (mapping.absolute().parent, Path.cwd())
    return str(next((base for base in bases if _matches(base, written)), bases[0]) / written)


def _matches(base: Path, written: str) -> bool:
    pattern = DATE_PLACEHOLDER.sub(lambda found: "/".join("*" for _ in found[0].split("/")), written)
    try:
        return (base / written).exists() or any(glob.iglob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
    except (OSError, ValueError):  # No such path can exist. The source says so, with the path.
        return False
