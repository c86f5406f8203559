import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feed.importer import markup
from feed.posts import excerpts, rendering

U = "https://example.org"


def rendered(source, **options):
    body = markup.to_markdown(source, **options)
    return rendering.render(title="", body=body, format="markdown", author_id=None)


def shown(source, **options):
    """What a reader gets, without the attributes that every post has."""
    text = rendered(source, **options).html.replace(' dir="auto"', "")
    return text.replace(' rel="nofollow ugc noreferrer"', "")


@pytest.mark.parametrize(
    "source",
    [
        f'<p>Hello <a href="{U}/a_(b)?c=1&amp;copy=2" title="A &quot;b&quot;">there</a></p>',
        f'<p>Wow!<a href="{U}/x)y">[1]</a></p>',
        f'<p><a href="{U}/~a_b_/#c">{U}/~a_b_/#c</a></p>',
        "<p>Some <strong>bold, <em>slanted</em></strong> and <s>struck</s> words<br>below</p>",
        "<ul><li>One<ul><li>Inner</li></ul></li></ul>",
        '<ol start="3"><li>Three</li><li>Four</li></ol>',
        "<ul><li><p>One</p><ul><li>Inner</li></ul><p>After</p></li></ul>",
        "<blockquote><p>Outer</p><blockquote><p>Inner</p></blockquote></blockquote><p>After</p>",
        "<pre><code>  if a &lt; b:\n\n      *c* = '```'\n```\n#tag</code></pre>",
        "<ul><li><p>Run</p><pre><code>a\n  b</code></pre></li></ul>",
        "<p>Type <code>`a` *b* &lt;c&gt;</code> here</p>",
        "<p>1. No list<br>- nor this<br>+ nor this<br>&gt; no quote<br>===</p><p># No heading</p>",
        "<p>2*3*4 _a_ __b__ ~~c~~ &lt;b&gt; [d](e) `f` \\* &amp;amp; C# #1 #hops @ada \uff03x</p>",
    ],
)
def test_what_markdown_can_say_is_shown_as_it_was(source):
    assert shown(source) == source
    assert rendered(source).tags == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f'<img src="{U}/a.png" alt="A *cat*">', f'<a href="{U}/a.png">Image: A *cat*</a>'),
        ('<img src="//example.org/a.png">', f'<a href="{U}/a.png">Image</a>'),
        (f'<a href="{U}/big.jpg"><img src="{U}/s.jpg"></a>', f'<a href="{U}/big.jpg">Image</a>'),
        (
            f'<a href="{U}/page"><img src="{U}/s.jpg"></a>',
            f'<a href="{U}/page">Image</a> (<a href="{U}/s.jpg">image</a>)',
        ),
        (f'<iframe src="{U}/v"></iframe>', f'<a href="{U}/v">Embedded page</a>'),
        (f'<video><source src="{U}/v.mp4"></video>', f'<a href="{U}/v.mp4">Video</a>'),
        ('<a href="../b c">Up</a>', f'<a href="{U}/b%20c">Up</a>'),
        (f"See {U}/@a/~b_/#c.", f'See <a href="{U}/@a/~b_/#c">{U}/@a/~b_/#c</a>.'),
        ('<a href="javascript:x()">Go</a><script>x()</script><style>p{}</style>', "Go"),
        ('<a href="ftp://example.org/f">File</a>', "File (ftp://example.org/f)"),
        ("10<sup>3</sup> of CO<sub>2</sub> on the 1<sup>st</sup>", "10³ of CO₂ on the 1st"),
        ("<b>Note:</b>text <i>a</i><i>b</i>", "Note:text <em>ab</em>"),
        ("<b>a.</b><i>b</i>", "a.b"),
        ("<b>Bold </b>text\nruns on", "<strong>Bold</strong> text runs on"),
        (
            "<table><tr><th>Hop<th>Acid<tr><td>Citra<td>12</table>",
            "<strong>Hop</strong> | <strong>Acid</strong><br>Citra | 12",
        ),
        ("<div>" * 5000 + "*Deep*", "*Deep*"),
    ],
    ids=lambda value: value[:30],
)
def test_the_rest_keeps_its_words_and_addresses(source, expected):
    assert shown(source, base=f"{U}/a/post") == f"<p>{expected}</p>"


def test_lists_and_paragraphs_that_were_left_open_end_as_in_a_browser():
    assert shown("<p>a<p>b<ul><li>c<li>d") == "<p>a</p><p>b</p><ul><li>c</li><li>d</li></ul>"


words = st.text(st.sampled_from('a1 \n*_`~\\[]()<>&#@!;.-+=|:"é'), min_size=1, max_size=6)
TAGS = ["p", "b", "i", "s", "code", "pre", "blockquote", "h2", "li", f'a href="{U}"']
trees = st.recursive(
    words.map(lambda text: (html.escape(text), text)),
    lambda inner: st.builds(
        lambda tag, parts: (
            f"<{tag}>{''.join(part for part, _ in parts)}</{tag.split()[0]}>",
            "".join(text for _, text in parts),
        ),
        st.sampled_from(TAGS),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=6,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(trees)
def test_a_reader_sees_the_same_characters_and_no_tag(tree):
    source, text = tree
    result = rendered(source)
    assert "".join(excerpts.words(result.html).replace(U, "").split()) == "".join(text.split())
    assert result.tags == []


def test_a_title_loses_only_its_paired_tags():
    title = "<em>Tea <b>&amp;</b></em> cake: is a<b in List<T>?"
    assert markup.to_title(title) == "Tea & cake: is a<b in List<T>?"
