import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from feed import characters

WHOLE = ["🇯🇵", "👩‍👩‍👧‍👦", "👍🏽", "1️⃣", "e\u0301", "\u1112\u1161\u11ab", "कि", "あ", "a", " "]


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "\u3164",
        "\u200b\u200d",
        "\u2800",
        "\uffa0\u115f",
        "\ufe0f\u0301",
        "\U000e0041\xad",
    ],
)
def test_text_that_shows_nothing_is_blank(text):
    assert characters.is_blank(text)


@pytest.mark.parametrize("text", [*WHOLE[:-1], ".", "\u200b0", "⠁", "❤️"])
def test_one_visible_character_is_not_blank(text):
    assert not characters.is_blank(text)


def test_texts_that_look_alike_have_the_same_visible_characters():
    assert characters.visible("@\u200bbo\u3164ss  x") == "@boss x"


@given(st.lists(st.tuples(st.sampled_from(WHOLE), st.integers(1, 70))), st.integers(0, 300))
def test_a_start_is_as_many_whole_characters_as_fit(runs, length):
    text = "".join(character * count for character, count in runs[:6])
    expected = ""
    for character in regex.findall(r"\X", text):
        if len(expected + character) > length:
            break
        expected += character
    assert characters.start(text, length) == expected
