"""The pictures in the demo's posts. The same name always gives the same picture."""

import functools
import math
from collections.abc import Callable
from random import Random

from feed.demo.canvas import Canvas, Point
from feed.images.cleaning import Cleaned
from feed.images.encoder import THUMBNAIL_SIDE

WIDE, TALL, SQUARE = (1080, 720), (800, 1000), (800, 800)


def draw(name: str) -> Cleaned:
    return SCENES[name](Random(name)).encode(THUMBNAIL_SIDE)


def _ridge(canvas: Canvas, chance: Random, colour: str, level: float, rise: float) -> None:
    """Fill below a skyline, which is the more jagged the more it rises."""
    waves = [(chance.uniform(0.05, 0.08) * 2.1**n, chance.uniform(0, 6), 0.5**n) for n in range(5)]
    waves = waves if rise > 4 else waves[:2]
    skyline = [
        (x / 2, level + rise * sum(size * math.sin(x / 2 * k + at) for k, at, size in waves))
        for x in range(201)
    ]
    canvas.shape(colour, *skyline, (100, canvas.height), (0, canvas.height))


def _stars(canvas: Canvas, chance: Random, above: float) -> None:
    for _ in range(110):
        x, y = chance.uniform(0, 100), chance.uniform(0, above)
        canvas.disc(f"#ffffff{chance.randint(70, 255):02x}", x, y, chance.uniform(0.07, 0.22))


def _glow(canvas: Canvas, colour: str, x: float, y: float, radius: float) -> None:
    canvas.disc(f"{colour}70", x, y, radius * 1.7)
    canvas.blur(radius / 2)
    canvas.disc(colour, x, y, radius)


def _firs(canvas: Canvas, chance: Random, colour: str) -> None:
    for x in range(0, 104, 4):
        # They are tallest at the edges, and frame the view.
        height = chance.uniform(4, 8) + (x - 50) ** 2 / 170
        for tier in range(4):
            top, half = canvas.height - height * (1 - tier / 5), height * (0.11 + tier * 0.045)
            foot = top + height * 0.42
            canvas.shape(colour, (x, top), (x + half, foot), (x - half, foot))


def _landscape(
    chance: Random, *, sky: str, sun: Point, light: str, land: str, rise: float, night: bool = False
) -> Canvas:
    canvas = Canvas(WIDE, *sky.split())
    _glow(canvas, light, *sun, 4 if night else 6)
    if night:
        _stars(canvas, chance, 36)
    *ridges, trees = land.split()
    for nth, colour in enumerate(ridges):
        _ridge(canvas, chance, colour, 35 + 8 * nth, rise * 0.8**nth)
    _firs(canvas, chance, trees)
    return canvas


def _dinghy(chance: Random) -> Canvas:
    canvas = Canvas(WIDE, "#8fc4e3", "#fff0d4")
    _glow(canvas, "#fff8e0", 80, 14, 5)
    _ridge(canvas, chance, "#9bb9bd", 39, 3)
    _ridge(canvas, chance, "#76a09c", 44, 2)
    canvas.box("#4a8fb0", 0, 46, 100, 70)
    canvas.line("#5b3a24", 0.7, (45, 9), (45, 52))
    canvas.shape("#fffaf0", (46, 10), (46, 48), (67, 48))
    canvas.shape("#d9573f", (44, 15), (44, 48), (28, 48))
    canvas.shape("#d9573f", (45, 6.5), (45, 9.5), (50, 8))
    canvas.shape("#96592f", (26, 50), (68, 51), (66, 57), (34, 57))
    canvas.line("#fffaf0", 0.6, (26.3, 50.2), (68, 51.2))
    canvas.shape("#2c6a8a90", (34, 57), (66, 57), (62, 60), (39, 60))
    for _ in range(36):
        x, y = chance.uniform(0, 96), chance.uniform(47, 66)
        if not (20 < x < 69 and y < 58):
            canvas.line("#9ccbe0", 0.25, (x, y), (x + chance.uniform(2, 6), y))
    return canvas


def _eclipse(chance: Random, *, face: str, shadow: float) -> Canvas:
    canvas = Canvas(SQUARE, "#090d24", "#1b2148")
    _glow(canvas, face, 50, 50, 22)
    _stars(canvas, chance, 100)
    canvas.disc(face, 50, 50, 27)
    for x, y, radius in ((41, 39, 7), (55, 36, 4.5), (62, 47, 5), (37, 54, 5), (52, 66, 2.5)):
        canvas.disc("#00000020", x, y, radius)
    # The Earth's shadow has a soft edge, so it is laid on in thin layers.
    for layer in range(14 if shadow else 0):
        reach = shadow + layer * 0.7
        rim = [(50 + 27 * math.cos(n / 40), 50 + 27 * math.sin(n / 40)) for n in range(252)]
        edge = [(min(x, 23 + reach - (y - 50) ** 2 / 110), y) for x, y in rim]
        inside = [(x, y) for x, y in edge if math.hypot(x - 50, y - 50) < 27.05]
        canvas.shape("#2a0e1428", *inside)
    return canvas


def _aurora(chance: Random) -> Canvas:
    canvas = Canvas(TALL, "#070d2b", "#123f52")
    for level, phase in ((48, 0), (78, 2.4)):
        for step in range(100):
            foot = level + 11 * math.sin(step / 15 + phase) - step / 7
            height = chance.uniform(20, 36)
            canvas.box("#b05ce040", step, foot - height * 1.3, step + 1, foot - height * 0.6)
            for share in (0.9, 0.55, 0.3, 0.15):
                canvas.box("#52f5a848", step, foot - height * share, step + 1, foot)
    canvas.blur(1.1)
    _stars(canvas, chance, 95)
    _ridge(canvas, chance, "#0f2c40", 101, 5)
    _ridge(canvas, chance, "#091c2e", 113, 3)
    _firs(canvas, chance, "#040b18")
    return canvas


def _leaf(canvas: Canvas, colour: str, x: float, y: float, length: float, angle: float) -> None:
    half = [(n / 20 * length, math.sin(n / 20 * math.pi) * length / 4) for n in range(21)]
    outline = [*half, *((along, -across) for along, across in reversed(half))]
    cos, sin = math.cos(angle), math.sin(angle)
    canvas.shape(colour, *((x + a * cos - b * sin, y + a * sin + b * cos) for a, b in outline))


def _pears(chance: Random) -> Canvas:
    canvas = Canvas(WIDE, "#cfe8e6", "#e9f2cf")
    for _ in range(24):
        canvas.disc("#8fbf7a50", chance.uniform(0, 100), chance.uniform(0, 66), 8)
    canvas.blur(2)
    branch = [(x, 19 - x / 14 + 3 * math.sin(x / 16)) for x in range(-2, 103)]
    for nth, (x, y) in enumerate(branch[::5]):
        angle = chance.uniform(0.4, 1.2) * (-1) ** nth
        _leaf(canvas, chance.choice(["#3f7d45", "#579650", "#6fa85a"]), x, y, 13, angle)
    canvas.line("#6b4a32", 1.8, *branch)
    for x, y in (branch[26], branch[53], branch[79]):
        canvas.line("#6b4a32", 0.7, (x, y), (x + 0.6, y + 6), (x, y + 12))
        for step in range(41):
            swell = (1 - math.cos(step / 40 * math.pi)) / 2
            canvas.disc("#d9bc45", x, y + 13.5 + step * 0.36, 3.6 + 5.2 * swell**1.6)
        canvas.disc("#e08a3c55", x + 2.6, y + 29, 5)
        canvas.disc("#ffffff60", x - 4.6, y + 26.5, 1, tall=2.4)
    return canvas


def _meadow(chance: Random, *, petals: str, bee: bool) -> Canvas:
    canvas = Canvas(SQUARE, "#a9d6ee", "#fdf6d8")
    _ridge(canvas, chance, "#b3d08c", 58, 3)
    _ridge(canvas, chance, "#86b86a", 72, 3)
    for _ in range(160):
        x, green = chance.uniform(0, 100), chance.choice(["#4f8f4a", "#66a355", "#3f7a44"])
        canvas.shape(
            green, (x, 100), (x + chance.uniform(-5, 5), chance.uniform(68, 88)), (x + 2, 100)
        )
    for nth in range(11):
        x, y = 6 + nth * 8.8, chance.uniform(44, 58) + nth % 2 * 22
        size, colour = chance.uniform(5.5, 7.5), chance.choice(petals.split())
        canvas.line("#3f7a44", 0.7, (x, y), (x + 1, y + 14), (x, 100))
        for petal in range(10):
            _leaf(canvas, colour, x, y, size, petal * math.pi / 5)
        canvas.disc("#f0b429", x, y, size / 3.6)
    if bee:
        canvas.disc("#ffffffb0", 54, 19, 2.6, tall=1.6)
        canvas.disc("#ffffffb0", 58, 19.5, 2.2, tall=1.6)
        canvas.disc("#f0b429", 56, 26, 7, tall=0.65)
        for x, half in ((54.5, 3.6), (58.5, 3.3)):
            canvas.line("#33281e", 1.8, (x, 26 - half), (x, 26 + half))
        canvas.disc("#33281e", 48.5, 26, 2.8)
    return canvas


SCENES: dict[str, Callable[[Random], Canvas]] = {
    "dusk": functools.partial(
        _landscape,
        sky="#5b4b8a #ffb870",
        sun=(68, 30),
        light="#ffe2a8",
        land="#b06a80 #84507a #573a68 #2b2145",
        rise=3,
    ),
    "night": functools.partial(
        _landscape,
        sky="#0a1030 #35508a",
        sun=(27, 14),
        light="#f2f0dc",
        land="#34477a #243460 #172245 #0a0f24",
        rise=5,
        night=True,
    ),
    "dawn": functools.partial(
        _landscape,
        sky="#8fa8d8 #ffd9b8",
        sun=(36, 24),
        light="#fff4d6",
        land="#d9a8b8 #9b8fb8 #62709e #2f4468",
        rise=7,
    ),
    "morning": functools.partial(
        _landscape,
        sky="#6db6e8 #f2fae8",
        sun=(76, 13),
        light="#fffbe6",
        land="#9cc4c4 #7fb581 #57995a #25603f",
        rise=3.5,
    ),
    "full moon": functools.partial(_eclipse, face="#e8e6dc", shadow=0),
    "partial eclipse": functools.partial(_eclipse, face="#e8dccb", shadow=26),
    "total eclipse": functools.partial(_eclipse, face="#c2542f", shadow=0),
    "daisies": functools.partial(_meadow, petals="#ffffff", bee=False),
    "bee": functools.partial(_meadow, petals="#9b6fd0 #e86f9a #6f8fe0", bee=True),
    "aurora": _aurora,
    "dinghy": _dinghy,
    "pears": _pears,
}
