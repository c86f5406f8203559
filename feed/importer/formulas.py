"""Preventing CSV injection: text that a spreadsheet would run gets a leading apostrophe."""

from feed.stats.spreadsheets import RISKY_START

_PATTERN = RISKY_START.replace("'", "''")


def escape(expression: str) -> str:
    """SQL for the text of `expression`, made safe to open."""
    return f"CASE WHEN {expression} ~ '{_PATTERN}' THEN '''' || {expression} ELSE {expression} END"


def unescape(text: str) -> str:
    return text.removeprefix("'")
