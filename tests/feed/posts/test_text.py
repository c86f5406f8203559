from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feed.posts import cards, excerpts, posts, rendering, text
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


ADDRESS = "https://example.org/a"


@pytest.mark.parametrize("format", ["plain", "markdown"])
@pytest.mark.parametrize(
    ("before", "address", "after"),
    [
        *[(before, ADDRESS, "") for before in ("Look...", "见", "👉", "see:", "[url=")],
        *[
            ("", ADDRESS, after)
            for after in ("،", "؟", "।", "…", "...", ":", "[1]", "\u200c", "。好")
        ],
        *[
            ("", ADDRESS, after)
            for after in ("—it", "\u2013it", "🎉", "🇯🇵", "1️⃣", "→b", "™", "\u3164")
        ],
        *[(pair[0], ADDRESS, pair[1] + "and") for pair in ("«»", "()", "„“", "「」", "[]", "{}")],
        *[(mark, ADDRESS, mark) for mark in ("_", "**", "~~", "'", "|")],
        ("[url]", ADDRESS, "[/url]"),
        *[
            ("", "https://example.org", after)
            for after in ("에서", "です", "的", "ครับ", "和b.cn", "\u2019s")
        ],
        ("", "https://example.org", "-based"),
        ("", "https://my_site.my-host.xn--p1ai", "."),
        ("", "http://web.my-cluster:8000", ""),
        ("", "http://localhost:8000", "에서"),
        ("", "www.example.org", "👈"),
        ("Look...", "www.example.org", "을/를"),
        *[
            ("", ADDRESS + path, "")
            for path in ("/l\u2019été", "/می\u200cخورم", "/_b_/*c*/d_", "?b[0]")
        ],
        *[
            ("", ADDRESS + path, ".")
            for path in ("/Bose\u2013Einstein", "/ダ・ヴィンチ", "/1,2", "#b")
        ],
        ("", f"https://web.archive.org/web/2020/{ADDRESS}?to={ADDRESS}", ""),
        *[("", f"https://{host}/", "") for host in ("пример.рф", "www.abc한국.kr", "a.münchen.de")],
        ("", "http://[::1]:8000/a", ""),
    ],
)
def test_a_link_is_the_whole_address_and_nothing_else(before, address, after, format):
    html = rendering.render(
        title="", body=before + address + after, format=format, author_id=None
    ).html
    href = f"https://{address}" if address.startswith("www.") else address
    assert [link["href"] for link in Document(html).find("a")] == [href]
    assert f">{address}</a>" in html


@pytest.mark.parametrize("separator", [",", ";", "|", "、", ")(", "."])
def test_addresses_with_no_space_between_them_are_two_links(separator):
    assert links(ADDRESS + separator + ADDRESS) == [ADDRESS, ADDRESS]


@pytest.mark.parametrize(
    "words",
    ["https://bank.example@other.example", "https://me:secret@a.example", ADDRESS + "a" * 4000],
)
def test_an_address_that_could_only_be_linked_in_part_stays_text(words):
    assert links(words) == []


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
    excerpt = excerpts.of_text(words, characters)
    assert excerpt == words or (excerpt.endswith("…") and words.startswith(excerpt.rstrip(" …")))
    assert len(excerpt) <= characters + 2
    assert excerpt == excerpts.of_text(words[: characters + 1], characters)


def card(user, **fields):
    return cards.for_post(posts.create(author_id=user.pk, **fields).pk, reader_id=None)


def test_a_headline_and_a_summary_have_no_markdown_marks(user):
    body = "# A *b*c\n> [d](https://a.b) & `<e>`\n\n- f\n  - g\nh"
    shown = card(user, body=body, format="markdown")
    assert text.headline(shown) == text.summary(shown) == "A bc d & <e> f g h"
    assert text.headline(replace(shown, title="*Mine*")) == "*Mine*"


def test_a_headline_ends_in_a_whole_character(user):
    assert text.headline(card(user, body="あ" * 79 + "🇯🇵")) == "あ" * 79 + "…"


def test_a_post_of_only_images_is_called_by_what_they_show(user):
    image = cards.Picture("", "", 1, 1, "", 1)
    empty = replace(card(user, body="a"), html="", images=(image, image))
    assert text.headline(empty) == f"2 images by @{user.username}"
    assert text.headline(replace(empty, images=(image, replace(image, alt="A lake")))) == "A lake"


@pytest.mark.parametrize(
    ("number", "expected"),
    [(999, "999"), (1_000, "1K"), (1_299, "1.2K"), (999_999, "999K"), (1_204_591, "1.2M")],
)
def test_short_numbers_round_down(number, expected):
    assert text.short_number(number) == expected


def test_a_noun_agrees_with_its_number():
    assert [text.noun(2, each) for each in ("like", "reply", "day")] == ["likes", "replies", "days"]
    assert text.noun(1, "reply") == "reply"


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
