import re

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from feed.models import MAX_BODY, Mute
from feed.posts import links, markdown, mentions, rendering, tags
from tests import factories
from tests.bench.rendering import TEXTS
from tests.feed.pages.markup import Document

either_format = pytest.mark.parametrize("format", ["plain", "markdown"])


def render(body, format="markdown", title="", author_id=None):
    return rendering.render(title=title, body=body, format=format, author_id=author_id)


def bare(html):
    return html.replace(' dir="auto"', "").replace(f' rel="{links.REL}"', "")


def hrefs(html):
    return [link["href"] for link in Document(html).find("a")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "*a* **b** ~~c~~ `<d>`",
            "<p><em>a</em> <strong>b</strong> <s>c</s> <code>&lt;d&gt;</code></p>",
        ),
        ("eggs\nmilk", "<p>eggs<br>milk</p>"),
        ("3. a\n4. b\n   - c", '<ol start="3"><li>a</li><li>b<ul><li>c</li></ul></li></ol>'),
        ("> a\n> b\nc", "<blockquote><p>a<br>b</p></blockquote><p>c</p>"),
        ("```py\na\n  www.b.c\n```", "<pre><code>a\n  www.b.c</code></pre>"),
        ("# a\nb\n--\n##### c", "<h3>a</h3><h4>b</h4><h6>c</h6>"),
        ("<b onclick=a>b</b><!-- c -->", "<p>&lt;b onclick=a&gt;b&lt;/b&gt;&lt;!-- c --&gt;</p>"),
        (
            "[a](www.b.c) <d@e.f>",
            '<p><a href="https://www.b.c">a</a> <a href="mailto:d@e.f">d@e.f</a></p>',
        ),
        ("![a](http://b.c/d.png)!", '<p><a href="http://b.c/d.png">a</a>!</p>'),
        ("![](http://b.c)", '<p><a href="http://b.c">http://b.c</a></p>'),
        ("[![a](http://b.c)](http://d.e)", '<p><a href="http://d.e">a</a></p>'),
        ("[http://a.b #c](http://d.e)", '<p><a href="http://d.e">http://a.b #c</a></p>'),
        ("[a](javascript:b) [c](//d.e)", "<p>[a](javascript:b) [c](//d.e)</p>"),
        (r"www.a.b/c\_d_e f\_", '<p><a href="https://www.a.b/c_d_e">www.a.b/c_d_e</a> f_</p>'),
        (">", "<p>&gt;</p>"),
        ("[a]: http://b.c", '<p>[a]: <a href="http://b.c">http://b.c</a></p>'),
    ],
)
def test_markdown_is_formatted(body, expected):
    assert bare(render(body).html) == expected


def test_a_plain_post_keeps_its_marks_and_its_line_breaks():
    assert (
        bare(render("# *a*\n- &amp;\n\nb", "plain").html) == "<p># *a*<br>- &amp;amp;</p><p>b</p>"
    )


def test_a_block_has_its_own_direction_or_gives_it_to_the_block_that_it_opens():
    elements = Document(render("a\n\n> ب\n>\n> c\n\n- د\n- e").html).elements
    assert [tag + "*" * ("dir" in attributes) for tag, attributes in elements] == [
        *("p*", "blockquote*", "p", "p*", "ul*", "li", "li*")
    ]


@pytest.mark.parametrize("marks", [">", "- ", "> 1. ", "[", "![", "*"])
def test_deep_nesting_is_bounded_and_loses_no_words(marks):
    document = Document(render(f"{marks * 200}deep{marks * 200}\n\nlast").html)
    assert "deep" in document.text
    assert document.text.endswith("last")
    assert len(document.elements) < 2 * markdown.MAX_LEVEL


def test_markdown_that_takes_too_many_steps_is_shown_as_typed():
    assert render("[" * MAX_BODY + "*a*") == render("[" * MAX_BODY + "*a*", "plain")
    assert len(Document(render("- item\n" * (MAX_BODY // 7)).html).find("li")) == MAX_BODY // 7


def test_no_text_multiplies_its_size():
    for name, build in TEXTS.items():
        assert len(render(build(2_000)).html) < 25 * 2_000, name


PIECES = [
    *("javascript:", "JaVa\tScript:", "java&#x73;cript:", "&#1;", "data:text/html,", "vbscript:"),
    *(
        "<script>",
        "<img src=http://a.b onerror=c>",
        "<svg/onload=a>",
        "</a>",
        "<!--",
        '" onclick="',
    ),
    *(
        "[a](",
        "![a](",
        "[a]: ",
        "[a]",
        "![a]",
        "](",
        "](/a)",
        "](http://a.b)",
        ' "t")',
        "```",
        "    ",
    ),
    *(
        "http://a.b/",
        "www.",
        "//",
        "mailto:",
        "#a",
        "@a",
        "- ",
        "1. ",
        "# ",
        "\n\n",
        "&quot;",
        "**",
    ),
    *"<>\"'`\\[]()*_~!/\n a\u202e",
    "word " * 30,
]
ALLOWED = {
    "a": {"href", "rel", "title", "class"},
    "ol": {"start", "dir"},
    **dict.fromkeys(
        ("p", "pre", "blockquote", "ul", "li", "h3", "h4", "h5", "h6"), frozenset({"dir"})
    ),
    **dict.fromkeys(("br", "hr", "em", "strong", "s", "code"), frozenset()),
}


def assert_well_formed(html):
    opened = []
    for closes, tag in re.findall(r"<(/?)(\w+)", html):
        if closes:
            assert opened.pop() == tag
        elif tag not in {"br", "hr"}:
            opened.append(tag)
    assert not opened


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=3, max_size=60).map("".join)
)
def test_no_markdown_yields_script_a_handler_an_unsafe_link_or_an_image(body):
    rendered = render(body)
    for html in rendered.html, rendered.excerpt_html:
        assert_well_formed(html)
        for tag, attributes in Document(html).elements:
            assert attributes.keys() <= ALLOWED[tag]
            if href := attributes.get("href"):
                assert re.match(r"(?i)https?://|mailto:|/(?![/\\\s])", href)
                assert attributes.get("rel") == links.REL or href.startswith("/tags/")


WORDS = [
    "word ",
    "あ" * 70,
    "🇯🇵" * 20,
    "**bold words here** ",
    "`a <b>` ",
    "&",
    "\n",
    "\n\n",
    "\n- ",
]
LINKS = ["https://example.org/" + "a" * 60 + " ", "[some *more* words](http://a.b) ", " #tag "]


@either_format
@given(st.lists(st.sampled_from([*WORDS, *LINKS, "\n> "]), min_size=10, max_size=50).map("".join))
def test_an_excerpt_is_a_start_with_whole_links_and_characters(format, body):
    whole, excerpt, *_ = render(body, format)
    shown = Document(excerpt or whole).text
    assert len(shown) <= 422
    assert shown.endswith("…") == bool(excerpt)
    assert Document(whole).text.startswith(shown.rstrip(" …"))
    assert shown.count("🇯") == shown.count("🇵")
    assert set(re.findall("<a .*?</a>", excerpt.replace("'", "&#x27;"))) <= set(
        re.findall("<a .*?</a>", whole)
    )
    assert_well_formed(excerpt)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("あ" * 419 + "🇯🇵", f"<p>{'あ' * 419}…</p>"),
        ("あ" * 418 + "🇯🇵", ""),
        (f"**{'word ' * 90}end**", f"<p><strong>{'word ' * 84}…</strong></p>"),
        (f"{'a' * 410} https://example.org/a b", f"<p>{'a' * 410} …</p>"),
        (f"[{'word ' * 90}](http://a.b)", f"<p>{'word ' * 84}…</p>"),
        ("https://example.org/" + "a" * 500, ""),
        ("- a\n" * 8, ""),
        ("- a\n" * 9, f"<ul>{'<li>a</li>' * 7}<li>a …</li></ul>"),
        ("    a\n" * 9, "<pre><code>" + "a\n" * 7 + "a …</code></pre>"),
    ],
    ids=range(9),
)
def test_where_an_excerpt_ends(body, expected):
    assert bare(render(body).excerpt_html) == expected


@either_format
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("#Tea, (#TEA) #a_b. #2024年 #_c_", ["tea", "a_b", "2024年", "_c_"]),
        (
            "#हिन्दी #ภาษาไทย #می\u200cروم \uff03日本語。#Чай",
            ["हिन्दी", "ภาษาไทย", "می\u200cروم", "日本語", "чай"],
        ),
        ("#123 C# C#m &#39; &#x27; &amp;#x27; ## #️⃣ #\u3164 #_", []),
        ("Tea &amp; #cake", ["cake"]),
        ("https://a.b/c#d https://a.b/?c,#e example.org/#f", []),
        (f"#{'a' * 64} #{'b' * 65} #\ufdfa", ["a" * 64]),
    ],
)
def test_tags_are_found_in_any_script(body, expected, format):
    assert render(body, format).tags == expected


def test_code_links_and_escapes_hold_no_tags():
    assert render("`#a` [#b](/c) \\#d *#e*\n\n    #f").tags == ["e"]


def test_a_tag_links_to_its_page_and_the_title_has_tags_too(settings):
    settings.SITE_URL = "https://site.example"
    rendered = render("#Été [a](/posts/1/)", title="#First https://a.b/#c")
    assert rendered.tags == ["first", "été"]
    assert hrefs(rendered.html) == [
        "https://site.example/tags/%C3%A9t%C3%A9/",
        "https://site.example/posts/1/",
    ]


def test_tags_past_the_limit_stay_text():
    rendered = render(" ".join(f"#t{number}" for number in range(100)))
    assert len(rendered.tags) == len(hrefs(rendered.html)) == tags.MAX_PER_POST


@pytest.mark.parametrize(
    "spellings",
    [
        "Straße STRASSE",
        "\u0131ş\u0131k IŞIK",
        "İzmir izmir",
        "ΟΔΟΣ οδος",
        "é E\u0301",
        "\uff21b #aB",
        "\u210c h",
    ],
)
def test_spellings_of_one_tag_have_one_key_which_is_its_own(spellings):
    [key] = {tags.key(each) for each in spellings.split()}
    assert tags.key(key) == key


@either_format
def test_names_of_active_accounts_link_in_one_query(user, format, django_assert_num_queries):
    named = [factories.user(username=name) for name in ("Ada", "b.c", "_d_")]
    factories.user(username="gone", suspended_at=timezone.now())
    factories.user(username="ada.")
    with django_assert_num_queries(1):
        rendered = render("@ADA. (@b.c) @_d_ @gone @nobody 你好@ada님", format, author_id=user.pk)
    assert rendered.mentioned == [account.pk for account in named]
    assert hrefs(rendered.html) == ["/users/Ada/", "/users/b.c/", "/users/_d_/", "/users/Ada/"]
    assert Document(rendered.html).text.startswith("@ADA. (@b.c) @_d_ @gone")


def test_addresses_and_code_mention_nobody(user, django_assert_num_queries):
    body = "me@ada é@ada @ada@a.b `@ada` \\@ada a.b/@ada http://a.b/?@ada [@ada](/a) @adaé"
    with django_assert_num_queries(0):
        assert render(body, author_id=user.pk).mentioned == []


def test_someone_who_blocks_the_author_is_linked_but_not_mentioned(user):
    blocker, muter = factories.users(2)
    Mute.objects.create(user=blocker, target=user, kind="block")
    Mute.objects.create(user=muter, target=user, kind="mute")
    rendered = render(f"@{blocker.username} @{muter.username}", author_id=user.pk)
    assert (rendered.mentioned, len(hrefs(rendered.html))) == ([muter.pk], 2)


def test_names_past_the_limit_stay_text(user):
    named = factories.users(mentions.MAX_PER_POST + 1)
    rendered = render(" ".join(f"@{each.username}" for each in named), author_id=user.pk)
    assert rendered.mentioned == [each.pk for each in named[:-1]]
    assert len(hrefs(rendered.html)) == mentions.MAX_PER_POST
