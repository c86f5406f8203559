"""What the benchmark prints: Markdown tables, and one chart."""

from html import escape
from typing import NamedTuple

from tests.bench.load import Figure


class Row(NamedTuple):
    path: str
    unit: str
    ours: Figure
    against: str
    theirs: Figure
    must: float | None = None
    aim: float | None = None

    @property
    def ratio(self):
        return self.ours.median / self.theirs.median

    @property
    def is_time(self):
        return self.unit in ("ms", "s")

    @property
    def is_headline(self):
        """Whether it sets a rate against one of the usual Django ways."""
        return not self.is_time and (self.must or 0) > 1

    def cells(self):
        verdict = ""
        if self.must:
            sign = -1 if self.is_time else 1
            met = [sign * self.ratio >= sign * bar for bar in (self.must, self.aim)]
            verdict = ["**short**", "must", "aim"][sum(met)]
        bars = f"{'≤' if self.is_time else '≥'} {self.must:g}, {self.aim:g}" if self.must else ""
        theirs = f"{self.against}: {self.theirs}"
        return [f"{self.path}, {self.unit}", self.ours, theirs, f"{self.ratio:.2f}", bars, verdict]


HEADINGS = ["Path", "Tallyfeed", "Against", "Ratio", "Must, aim", "Meets"]


def line(cells):
    return f"| {' | '.join(map(str, cells))} |"


def table(headings, rows):
    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)]) + "\n"


def chart(rows):
    """An SVG with a pair of bars for each row, scaled to Tallyfeed's."""
    left, width, step = 250, 380, 46
    parts = []
    for place, row in enumerate(rows):
        top = 14 + place * step
        parts.append(f'<text x="10" y="{top + 13}" font-weight="600">{escape(row.path)}</text>')
        parts.append(f'<text x="10" y="{top + 29}" fill="#666">{escape(row.unit)}</text>')
        ours = f"{row.ours.median:,.0f}, {row.ratio:.1f} times as many"
        theirs = f"{row.theirs.median:,.0f}, {row.against}"
        for y, length, colour, label in (
            (top, width, "#0b7a6b", ours),
            (top + 17, width / row.ratio, "#b0b0b0", theirs),
        ):
            parts.append(
                f'<rect x="{left}" y="{y}" width="{length:.0f}" height="15" fill="{colour}"/>'
                f'<text x="{left + length + 6:.0f}" y="{y + 12}">{escape(label)}</text>'
            )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {len(rows) * step + 16}"'
        ' font-family="sans-serif" font-size="13" fill="#222">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
