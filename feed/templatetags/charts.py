"""A post's likes and views over time, as SVG that needs no stylesheet and no script."""

from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from engagement import history
from feed.posts import text

register = template.Library()

# In pixels. Widths are percentages, so the chart stretches and its lettering does not.
BASELINE, TALLEST = 92, 64
COLOURS = {"like": "#dc5a3a", "view": "#3d8f83"}


@register.simple_tag
def post_chart(post_id: int) -> SafeString:
    """For the site and the admin. The caller has checked that the reader may see this."""
    spans = [
        _span("Last 48 hours", "Hour", history.by_hour(post_id, 48), "%a %H:%M"),
        _span("Last 30 days", "Day", history.by_day(post_id, 30), "%-d %b"),
    ]
    return SafeString(render_to_string("parts/charts.html", {"spans": spans}))


def _span(title: str, unit: str, periods: list[history.Period], when: str) -> dict[str, Any]:
    labels = [period.start.strftime(when) for period in periods]
    likes, views = [period.likes for period in periods], [period.views for period in periods]
    rows = [row for row in zip(labels, likes, views, strict=True) if row[1] or row[2]]
    return {
        "title": title,
        "unit": unit,
        "labels": {"first": labels[0], "middle": labels[len(labels) // 2], "last": labels[-1]},
        "charts": [_chart("like", labels, likes), _chart("view", labels, views)] if rows else [],
        "rows": rows[::-1],
    }


def _chart(name: str, labels: list[str], numbers: list[int]) -> dict[str, Any]:
    peak, step = max(numbers), 100 / len(numbers)
    bars = []
    for place, (label, number) in enumerate(zip(labels, numbers, strict=True)):
        if number:
            height = max(round(TALLEST * number / peak), 2)
            bars.append(
                {
                    "x": f"{(place + 0.1) * step:.2f}%",
                    "width": f"{0.8 * step:.2f}%",
                    "y": BASELINE - height,
                    "height": height,
                    "title": f"{label} UTC: {_counted(number, name)}",
                }
            )
    return {
        "total": _counted(sum(numbers), name),
        "peak": peak,
        "colour": COLOURS[name],
        "bars": bars,
    }


def _counted(number: int, name: str) -> str:
    return f"{number:,} {text.noun(number, name)}"
