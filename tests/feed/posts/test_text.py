import pytest
from hypothesis import given
from hypothesis import strategies as st

from feed.posts import text
from tests.feed.pages.markup import Document

PIECES = ["http://", "https://a.b/", "www.", "javascript:", "\n", " ", "&amp;", *"<>\"'(){}[].,a中"]
awkward_text = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def links(words):
    return [link["href"] for link in Document(text.paragraphs(words)).find("a")]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("See https://example.com/a?b=1&c=2.", ["https://example.com/a?b=1&c=2"]),
        ("(at http://example.com/Ale_(beer)), say", ["http://example.com/Ale_(beer)"]),
        ("www.example.com!", ["https://www.example.com"]),
        ("HTTPS://EXAMPLE.COM", ["HTTPS://EXAMPLE.COM"]),
        ("见https://example.com/啤酒。好", ["https://example.com/啤酒"]),
        ("“https://example.com”", ["https://example.com"]),
        ('https://example.com/"onclick="x', ["https://example.com/"]),
        ("https://example.com/\u202egpj.exe", ["https://example.com/"]),
        ("javascript:alert(1) data:text/html,x awww.nice me@www.example.com http://", []),
    ],
)
def test_web_addresses_become_links_without_the_punctuation_round_them(words, expected):
    assert links(words) == expected


@given(awkward_text)
def test_text_gains_only_paragraphs_and_web_links_and_loses_nothing(words):
    document = Document(text.paragraphs(words))
    assert "".join(document.text.split()) == "".join(words.split())
    for tag, attributes in document.elements:
        assert (tag, *attributes) in {("p", "dir"), ("br",), ("a", "href", "rel")}
        assert tag != "a" or attributes["href"].startswith(("http://", "https://"))


@pytest.mark.parametrize("filler", [")", "(", ".", "\n ", " ", "www.", "http://"])
def test_the_longest_body_of_one_awkward_character_keeps_its_text(filler):
    words = f"https://example.com/\n{'https://a.b/' + filler * 30_000}"[:30_000]
    assert "".join(Document(text.paragraphs(words)).text.split()) == "".join(words.split())


@given(awkward_text, st.integers(2, 60))
def test_an_excerpt_is_the_start_of_the_text_and_says_if_there_is_more(words, characters):
    excerpt = text.excerpt(words, characters)
    assert excerpt == words or (excerpt.endswith("…") and words.startswith(excerpt.rstrip(" …")))
    assert len(excerpt) <= characters + 2
    assert excerpt == text.excerpt(words[: characters + 1], characters)


@pytest.mark.parametrize(
    ("number", "expected"),
    [(999, "999"), (1_000, "1K"), (1_299, "1.2K"), (999_999, "999K"), (1_204_591, "1.2M")],
)
def test_short_numbers_round_down(number, expected):
    assert text.short_number(number) == expected


@pytest.mark.parametrize(
    ("username", "name", "expected"),
    [
        ("ada_l", "", "AL"),
        ("x", "Grace (B.) Hopper", "GB"),
        ("x", "نور الدين", "ن"),
        ("_", "🙂", "_"),
    ],
)
def test_an_avatar_has_initials_in_any_script(username, name, expected):
    assert text.avatar(username, name)["initials"] == expected
