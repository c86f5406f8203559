"""Shades of an accent colour that can be read, as text and behind a button's label."""

import colorsys

DEFAULT = "#17594c"
# The backgrounds in site.css on which an accent is hardest to read.
LIGHT_WASH, DARK_WASH = "#f0ebe0", "#252c2a"
# WCAG asks for 4.5. The rest allows for a button that brightens under the pointer.
MIN_CONTRAST = 5

STYLESHEET = """\
:root {{ --accent: {light}; --mark: var(--wash); }}
@media (prefers-color-scheme: dark) {{ :root {{ --accent: {dark}; }} }}
"""


def stylesheet(accent: str) -> str:
    return STYLESHEET.format(light=readable(accent, LIGHT_WASH), dark=readable(accent, DARK_WASH))


def readable(colour: str, background: str) -> str:
    """The colour, made only as much darker or lighter as this background needs."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*_channels(colour))
    step = -0.01 if _luminance(background) > 0.5 else 0.01
    while contrast(colour, background) < MIN_CONTRAST:
        lightness += step
        channels = colorsys.hls_to_rgb(hue, lightness, saturation)
        colour = "#" + bytes(round(255 * channel) for channel in channels).hex()
    return colour


def contrast(one: str, other: str) -> float:
    """WCAG 2's ratio, from 1 to 21."""
    darker, lighter = sorted([_luminance(one), _luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: str) -> float:
    red, green, blue = (
        value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        for value in _channels(colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _channels(colour: str) -> list[float]:
    return [value / 255 for value in bytes.fromhex(colour[1:])]
