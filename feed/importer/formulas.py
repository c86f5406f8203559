"""Preventing CSV injection: text that a spreadsheet would run gets a leading apostrophe."""

# A spreadsheet may skip white space, or narrow a full-width sign. Text that starts with an
# apostrophe gets another, so that taking one off always gives the text back.
RISKY_START = r"^[''=+@\s\uff1d\uff0b\uff0d\uff20-]"


def escape(expression: str) -> str:
    """SQL for the text of `expression`, made safe to open."""
    return (
        f"CASE WHEN {expression} ~ '{RISKY_START}' THEN '''' || {expression} ELSE {expression} END"
    )


def unescape(text: str) -> str:
    return text.removeprefix("'")
