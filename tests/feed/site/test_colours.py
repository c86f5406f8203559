from pathlib import Path

import pytest
from django.contrib.staticfiles import finders
from hypothesis import example, given
from hypothesis import strategies as st

from feed.site import colours

LIGHT = ["#faf7f1", "#fffefb", colours.LIGHT_WASH]
DARK = ["#141817", "#1b201f", "#10201c", colours.DARK_WASH]


def test_contrast_is_wcags():
    assert colours.contrast("#000000", "#ffffff") == pytest.approx(21)
    assert colours.contrast("#ffffff", "#767676") == pytest.approx(4.54, abs=0.01)


@given(st.binary(min_size=3, max_size=3))
@example(b"\xff\xff\xff")
@example(b"\xff\xff\x00")
@example(b"\x00\x00\xff")
def test_any_accent_can_be_read_on_every_background(channels):
    for backgrounds in (LIGHT, DARK):
        shade = colours.readable(f"#{channels.hex()}", backgrounds[-1])
        assert all(colours.contrast(shade, background) >= 4.5 for background in backgrounds)


def test_a_colour_that_can_be_read_is_left_alone():
    assert colours.readable("#5f3dc4", colours.LIGHT_WASH) == "#5f3dc4"


def test_the_backgrounds_are_those_of_the_stylesheet():
    stylesheet = Path(finders.find("feed/site.css")).read_text()
    assert all(colour in stylesheet for colour in [*LIGHT, *DARK, colours.DEFAULT])
