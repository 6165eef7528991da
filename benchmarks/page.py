"""Keeps the latest figures of each row, and draws the table and the chart of docs/benchmarks.md from them."""

import json
import re
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path

from benchmarks.contenders import CONTENDERS
from benchmarks.goals import GIGABYTE, ROWS, Usage

START, END = "<!-- figures -->", "<!-- end of figures -->"
_LEFT, _WIDTH, _STEP = 330, 330, 44


@dataclass(frozen=True)
class Result:
    ours: Usage
    peer: Usage
    size: str
    conditions: str  # The machine, the day and the number of runs.


def publish(docs: Path, fresh: dict[str, Result]) -> None:
    """Rows that were not run keep their figures."""
    kept, page = docs / "benchmarks.json", docs / "benchmarks.md"
    old = json.loads(kept.read_text()) if kept.exists() else {}
    known = {name: Result(**row | {side: Usage(**row[side]) for side in ("ours", "peer")}) for name, row in old.items()}
    results = {name: result for name in ROWS if (result := (known | fresh).get(name))}
    docs.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps({name: asdict(result) for name, result in results.items()}, indent=1) + "\n")
    (docs / "benchmarks.svg").write_text(chart(results), encoding="utf-8")
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    text = text if START in text else f"{text}{START}\n{END}\n"
    block = f"{START}\n![Our wall time beside each peer's](benchmarks.svg)\n\n{table(results)}\n{END}"
    page.write_text(re.sub(f"{START}.*{END}", lambda _: block, text, flags=re.DOTALL), encoding="utf-8")


def table(results: dict[str, Result]) -> str:
    notes = list(dict.fromkeys(result.conditions for result in results.values()))
    lines = ["| Work | Size | Ours | Against | Theirs | Time | Goal | Met |", "|---" * 8 + "|"]
    for name, result in results.items():
        row, ours, peer = ROWS[name], result.ours, result.peer
        misses = row.misses(ours, peer)
        cells = (
            row.work + (f" ({notes.index(result.conditions) + 1})" if len(notes) > 1 else ""),
            result.size,
            _figures(ours, stored=bool(row.stored)),
            CONTENDERS[row.peer].title,
            _figures(peer, stored=bool(row.stored)),
            f"{ours.wall - peer.wall:+.1f} s" if row.seconds_more else f"{ours.wall / peer.wall:.2f}x",
            row.goal,
            f"no: {', '.join(misses)}" if misses else "yes",
        )
        lines.append(f"| {' | '.join(cells)} |")
    listed = [f"{number}. {note}" for number, note in enumerate(notes, 1)] if len(notes) > 1 else notes
    return "\n".join([*lines, "", "Figures are wall time / CPU time / peak memory.", "", *listed])


def chart(results: dict[str, Result]) -> str:
    """Two bars for each row, on the row's own scale, and a mark at the goal."""
    shapes = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{_LEFT}" y="20">Wall time: <tspan fill="#1f6feb">■</tspan> ours  '
        '<tspan fill="#afb8c1">■</tspan> theirs  | goal</text>',
    ]
    for index, (name, result) in enumerate(results.items()):
        row, top = ROWS[name], 36 + index * _STEP
        goal = row.allowed(result.peer)
        unit = _WIDTH / max(result.ours.wall, result.peer.wall, goal)
        title = escape(f"{row.work}, against {CONTENDERS[row.peer].title}")
        shapes.append(f'<text x="{_LEFT - 10}" y="{top + 20}" text-anchor="end">{title}</text>')
        for y, usage, colour in ((top, result.ours, "#1f6feb"), (top + 17, result.peer, "#afb8c1")):
            shapes.append(f'<rect x="{_LEFT}" y="{y}" width="{usage.wall * unit:.1f}" height="15" fill="{colour}"/>')
            shapes.append(f'<text x="{_LEFT + _WIDTH + 60}" y="{y + 12}" text-anchor="end">{usage.wall:.1f} s</text>')
        shapes.append(f'<rect x="{_LEFT + goal * unit - 1:.1f}" y="{top - 3}" width="2" height="21"/>')
    size = f'width="{_LEFT + _WIDTH + 70}" height="{40 + len(results) * _STEP}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([start, *shapes, "</svg>", ""])


def _figures(usage: Usage, *, stored: bool) -> str:
    size = f", {usage.stored / 10**6:.0f} MB stored" * stored
    return f"{usage.wall:.1f} s / {usage.cpu:.1f} s / {usage.memory / GIGABYTE:.2f} GB{size}"
