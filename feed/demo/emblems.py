"""The demo's avatars: a sign for each topic, in white on its colour."""

import math

from feed.demo.canvas import Canvas
from feed.images.cleaning import Cleaned
from feed.images.encoder import AVATAR_SIDE, AVATAR_THUMBNAIL_SIDE

WHITE = "#fffaf0"
COLOURS = {
    "you": "#d6456b",
    "library": "#8a4f7d",
    "kitchen": "#d9662b",
    "garden": "#3f8f55",
    "cycling": "#1f8a8a",
    "travel": "#3b74b8",
    "code": "#414b5e",
    "sky": "#2d2f6b",
    "music": "#7048b6",
    "pets": "#a86a32",
    "home": "#b5493f",
    "languages": "#2a7fa0",
    "deals": "#c99400",
}


def draw(topic: str) -> Cleaned:
    ground = COLOURS[topic]
    canvas = Canvas((AVATAR_SIDE, AVATAR_SIDE), ground, ground)
    disc, shape, line, box = canvas.disc, canvas.shape, canvas.line, canvas.box
    match topic:
        case "you":
            disc(WHITE, 39, 43, 14)
            disc(WHITE, 61, 43, 14)
            shape(WHITE, (29, 52.8), (50, 43), (71, 52.8), (50, 74))
        case "library":
            shape(WHITE, (24, 31), (48, 37), (48, 72), (24, 66))
            shape(WHITE, (76, 31), (52, 37), (52, 72), (76, 66))
        case "kitchen":
            disc(WHITE, 50, 50, 26)
            box(ground, 0, 0, 100, 50)
            for x in (39, 50, 61):
                line(WHITE, 3.5, *((x + 2 * math.sin(y / 2.5), y) for y in range(26, 43)))
        case "garden":
            disc(WHITE, 50, 45, 17, tall=1.4)
            line(ground, 3, (50, 36), (50, 68))
            line(ground, 3, (42, 46), (50, 54), (58, 46))
            line(WHITE, 3, (50, 68), (50, 79))
        case "cycling":
            for x in (32, 68):
                disc(WHITE, x, 58, 14)
                disc(ground, x, 58, 10.5)
            line(WHITE, 3.2, (62, 41), (42, 41), (32, 58), (50, 58), (62, 41))
            line(WHITE, 3.2, (68, 58), (60, 33), (66, 33))
            line(WHITE, 3.2, (50, 58), (40, 35), (35, 35))
        case "travel":
            shape(WHITE, (21, 68), (43, 30), (56, 53), (63, 43), (79, 68))
            disc(WHITE, 66, 30, 5)
        case "code":
            line(WHITE, 5.5, (36, 37), (23, 50), (36, 63))
            line(WHITE, 5.5, (64, 37), (77, 50), (64, 63))
            line(WHITE, 5.5, (55, 32), (45, 68))
        case "sky":
            disc(WHITE, 49, 51, 25)
            disc(ground, 61, 42, 21)
            disc(WHITE, 66, 41, 3)
        case "music":
            disc(WHITE, 35, 67, 9, tall=0.8)
            disc(WHITE, 61, 62, 9, tall=0.8)
            line(WHITE, 4, (42, 66), (42, 32), (68, 27), (68, 61))
        case "pets":
            disc(WHITE, 50, 61, 15, tall=0.8)
            for x, y in ((29, 47), (42, 35), (58, 35), (71, 47)):
                disc(WHITE, x, y, 6, tall=1.3)
        case "home":
            shape(WHITE, (22, 50), (50, 24), (78, 50))
            box(WHITE, 30, 49, 70, 73)
            box(ground, 44, 56, 56, 74)
        case "languages":
            disc(WHITE, 50, 47, 27, tall=0.75)
            shape(WHITE, (35, 60), (31, 76), (50, 64))
            for x in (38, 50, 62):
                disc(ground, x, 47, 3.5)
        case "deals":
            shape(WHITE, (22, 50), (38, 32), (75, 32), (75, 68), (38, 68))
            disc(ground, 38, 50, 4)
    return canvas.encode(AVATAR_THUMBNAIL_SIDE)
