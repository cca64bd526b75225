"""The results of a contest: as JSON to resume from, as Markdown tables and as an SVG chart."""

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from contest.contenders import CONTENDERS

CHART = "models.svg"
COLOURS = dict(
    zip(CONTENDERS, ["#999", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#0072b2"], strict=True)
)


@dataclass
class Entry:
    """What one contender did with one model."""

    model: str
    contender: str
    gflop: float
    milliseconds: float = 0.0
    compile_seconds: float = 0.0
    peak_mib: float = 0.0
    problem: str = ""
    """Why it has no figures."""


NOT_INSTALLED = "not installed"


@dataclass
class Results:
    setting: str
    """The machine, the threads and the models' size. Only results that share it belong together."""
    peak_gflops: float = 0.0
    versions: dict[str, str] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> Self:
        fields = json.loads(path.read_text())
        return cls(**fields | {"entries": [Entry(**entry) for entry in fields["entries"]]})

    def save(self, path: Path) -> None:
        unfinished = path.with_suffix(".tmp")
        unfinished.write_text(json.dumps(asdict(self), indent=1))
        unfinished.replace(path)

    def add(self, entries: Iterable[Entry]) -> None:
        """Each takes the place of any earlier one of its model and contender."""
        latest = {(entry.model, entry.contender): entry for entry in (*self.entries, *entries)}
        self.entries = list(latest.values())

    def find(self, model: str, contender: str) -> Entry | None:
        return next((e for e in self.entries if (e.model, e.contender) == (model, contender)), None)

    def models(self) -> list[str]:
        return list(dict.fromkeys(entry.model for entry in self.entries))

    def contenders(self) -> list[str]:
        return [name for name in CONTENDERS if any(e.contender == name for e in self.entries)]

    def share_of_peak(self, entry: Entry) -> float:
        return 1e3 * entry.gflop / entry.milliseconds / self.peak_gflops


def _table(results: Results, title: str, cell: Callable[[Entry], str]) -> list[str]:
    def text(entry: Entry | None) -> str:
        if entry and entry.problem:
            return NOT_INSTALLED if entry.problem == NOT_INSTALLED else "failed"
        return cell(entry) if entry else ""

    names = results.contenders()
    rows = [[title, *(CONTENDERS[name].title for name in names)], ["---", *["---:"] * len(names)]]
    for model in results.models():
        rows.append([f"`{model}`", *(text(results.find(model, name)) for name in names)])
    return [*(f"| {' | '.join(row)} |" for row in rows), ""]


def _summary(results: Results, name: str) -> list[str]:
    entries = [e for e in results.entries if e.contender == name and not e.problem]
    if not entries:
        return []
    line = f"- {CONTENDERS[name].title} averages "
    line += f"{statistics.mean(map(results.share_of_peak, entries)):.0%} of the peak"
    speedups = [
        entry.milliseconds / ours.milliseconds
        for entry in entries
        if (ours := results.find(entry.model, "atenc")) and not ours.problem
    ]
    if speedups and name != "atenc":
        line += f"; atenc is {statistics.geometric_mean(speedups):.2f} times as fast"
        line += f", and ahead on {sum(speedup > 1 for speedup in speedups)} of {len(speedups)}"
    return [line + "."]


def markdown(results: Results) -> str:
    def latency(entry: Entry) -> str:
        return f"{entry.milliseconds:.1f} ({results.share_of_peak(entry):.0%})"

    def compile_time(entry: Entry) -> str:
        return f"{entry.compile_seconds:.1f}" if entry.compile_seconds else ""

    versions = ", ".join(f"{package} {version}" for package, version in results.versions.items())
    lines = [
        f"{results.setting}, with a measured peak of {results.peak_gflops:.0f} GFLOP/s.",
        f"Versions: {versions}.",
        "",
        f"![Each contender's share of the FMA peak]({CHART})",
        "",
        *_table(results, "Milliseconds (share of peak)", latency),
        *(line for name in results.contenders() for line in _summary(results, name)),
        "",
        *_table(results, "Seconds to compile", compile_time),
        *_table(results, "Peak memory, MiB", lambda entry: f"{entry.peak_mib:.0f}"),
    ]
    for entry in results.entries:
        if entry.problem not in ("", NOT_INSTALLED):
            title = CONTENDERS[entry.contender].title
            lines.append(f"- {title} failed on `{entry.model}`: `{entry.problem}`")
    return "\n".join(lines).rstrip() + "\n"


def chart(results: Results) -> str:
    """A group of columns for each model, as high as their shares of the peak."""
    left, top, height, column, gap, legend = 44, 40, 200, 14, 18, 110
    names, models = results.contenders(), results.models()
    group = column * len(names) + gap
    width = left + max(group * len(models), legend * len(names))
    bottom = top + height
    shapes = ['<rect width="100%" height="100%" fill="#fff"/>']

    def label(x: float, y: float, anchor: str, text: str) -> None:
        shapes.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{text}</text>')

    def box(x: float, y: float, tall: float, name: str) -> None:
        size = f'width="{column - 2}" height="{tall:.0f}"'
        shapes.append(f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{COLOURS[name]}"/>')

    for percent in range(0, 101, 25):
        y = bottom - height * percent // 100
        shapes.append(f'<path d="M{left} {y}H{width}" stroke="#ddd"/>')
        label(left - 6, y + 4, "end", f"{percent}%")
    for position, name in enumerate(names):
        box(left + legend * position, 4, column - 2, name)
        label(left + legend * position + column + 2, 14, "start", CONTENDERS[name].title)
    for position, model in enumerate(models):
        start = left + gap / 2 + group * position
        label(start + (group - gap) / 2, bottom + 16, "middle", model)
        for offset, name in enumerate(names):
            if (entry := results.find(model, name)) and not entry.problem:
                tall = round(height * results.share_of_peak(entry))
                box(start + column * offset, bottom - tall, tall, name)
    frame = f'width="{width}" height="{bottom + 24}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
