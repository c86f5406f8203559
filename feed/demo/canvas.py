"""Smooth shapes on Pillow. Coordinates are hundredths of the picture's width."""

import io
from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFilter, ImageOps

from feed.images.cleaning import Cleaned

Point = tuple[float, float]
# Pillow does not smooth edges, so a picture is drawn this many times too large.
OVERSAMPLING = 2


class Canvas:
    def __init__(self, size: tuple[int, int], top: str, bottom: str) -> None:
        """It starts as a gradient between two colours."""
        width, height = (side * OVERSAMPLING for side in size)
        column = ImageOps.colorize(Image.linear_gradient("L"), top, bottom).resize((1, height))
        self.image = column.resize((width, height), Image.Resampling.NEAREST)
        self.unit = width / 100
        self.height = height / self.unit
        self._draw = ImageDraw.Draw(self.image, "RGBA")

    def disc(self, colour: str, x: float, y: float, radius: float, tall: float = 1) -> None:
        corners = [(x - radius, y - radius * tall), (x + radius, y + radius * tall)]
        self._draw.ellipse(self._pixels(corners), colour)

    def shape(self, colour: str, *points: Point) -> None:
        self._draw.polygon(self._pixels(points), colour)

    def box(self, colour: str, left: float, top: float, right: float, bottom: float) -> None:
        self.shape(colour, (left, top), (right, top), (right, bottom), (left, bottom))

    def line(self, colour: str, width: float, *points: Point) -> None:
        self._draw.line(self._pixels(points), colour, round(width * self.unit))
        for x, y in points:
            self.disc(colour, x, y, width / 2)

    def blur(self, radius: float) -> None:
        """Soften all that has been drawn so far."""
        small = self.image.reduce(4).filter(ImageFilter.GaussianBlur(radius * self.unit / 4))
        self.image.paste(small.resize(self.image.size, Image.Resampling.BILINEAR))

    def encode(self, thumbnail_side: int) -> Cleaned:
        full = self.image.reduce(OVERSAMPLING)
        thumbnail = ImageOps.contain(full, (thumbnail_side, thumbnail_side))
        return Cleaned(*full.size, _webp(full), _webp(thumbnail))

    def _pixels(self, points: Iterable[Point]) -> list[Point]:
        return [(x * self.unit, y * self.unit) for x, y in points]


def _webp(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "WEBP", quality=90, method=0)
    return file.getvalue()
