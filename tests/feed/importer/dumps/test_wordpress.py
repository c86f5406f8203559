import pytest
from django.core.management import CommandError

from feed.importer import loading
from feed.models import Post, User
from tests.feed.importer.conftest import details, printed, state

HEAD = """<?xml version="1.0" encoding="UTF-8" ?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"
  xmlns:excerpt="http://wordpress.org/export/1.2/excerpt/"
  xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:wp="http://wordpress.org/export/1.2/">
<channel><title>Bread</title><wp:wxr_version>1.2</wp:wxr_version>
"""


def fields(prefix="", **values):
    return "".join(
        f"<wp:{prefix}{name}><![CDATA[{text}]]></wp:{prefix}{name}>"
        for name, text in values.items()
    )


def comment(key, **values):
    usual = {"author": "Bo", "author_email": "bo@example.org", "content": f"Comment {key}"}
    usual |= {"date_gmt": "2019-03-05 09:00:00", "approved": 1, "parent": 0, "user_id": 0}
    return f"\n<wp:comment>{fields('comment_', id=key, **usual | values)}</wp:comment>"


def item(key, *more, body="Text", title="Rye", **values):
    usual = {"post_date": "2019-03-04 12:00:00", "post_date_gmt": "2019-03-04 10:00:00"}
    usual |= {"status": "publish", "post_type": "post", "post_password": ""}
    return (
        f"\n<item><title><![CDATA[{title}]]></title><link>https://example.org/{key}/</link>"
        f"<dc:creator>ada</dc:creator><content:encoded><![CDATA[{body}]]></content:encoded>"
        f"<excerpt:encoded>Excerpt</excerpt:encoded>{fields(post_id=key, **usual | values)}"
        f"{''.join(more)}</item>"
    )


def wxr(*items):
    ada = fields("author_", id=5, login="ada", email="ada@example.org", display_name="Ada &amp; Co")
    return f"{HEAD}<wp:author>{ada}</wp:author>{''.join(items)}\n</channel></rss>\n"


@pytest.fixture
def blog(db, tmp_path):
    def load(*items, day="2024-01-31"):
        path = tmp_path / f"bread.WordPress.{day}.xml"
        path.write_text(wxr(*items))
        return loading.run(path)

    return load


def post(key):
    return Post.objects.get(source="bread", external_id=key)


def stored():
    return sorted(Post.objects.values_list("external_id", flat=True))


def test_posts_come_with_their_authors_terms_and_approved_comments(blog):
    items = [
        item(
            1,
            '<category domain="category" nicename="b">Bread &amp;amp; Butter</category>',
            '<category domain="post_tag" nicename="r">Rye, dark</category>',
            '<category domain="post_format" nicename="post-format-aside">Aside</category>',
            comment(1, content="One\ntwo"),
            comment(2, parent=1, user_id=5, type="comment"),
            comment(3, approved=0, author="Waiting"),
            comment(4, parent=3),
            comment(5, approved="spam", author="Spammer"),
            *(comment(6, type="pingback"), comment(7, type="note")),
            comment(8, author="ada", author_email="ada@example.org"),
            title="Tea &amp; <em>cake</em>",
            comment_status="closed",
        ),
        item(2, comment(9), post_type="page"),
        item(3, post_type="nav_menu_item"),
    ]
    report = blog(*items)
    first = post("1")

    assert stored() == ["1", "comment-1", "comment-2", "comment-4", "comment-8"]
    assert (first.title, first.body, first.url) == ("Tea & cake", "Text", "https://example.org/1/")
    assert (first.tags, first.created_at.hour) == (["bread-butter", "rye-dark"], 10)
    assert (first.author.display_name, bool(first.locked_at)) == ("Ada & Co", True)
    assert (post("comment-1").parent_id, post("comment-1").body) == (first.pk, "One  \ntwo")
    assert post("comment-2").parent_id == post("comment-1").pk
    assert post("comment-2").author == first.author != post("comment-8").author
    assert post("comment-4").author == post("comment-1").author
    assert (User.objects.count(), first.author.created_at) == (3, first.created_at)
    assert ("bread.WordPress.2024-01-31.xml", "11", "not stored") in [
        r[:3] for r in details(report)
    ]
    assert "Left out, as items of the type 'page': 1" in report.notes

    before = state()
    blog(*items, day="2024-06-01")
    assert state() == before


@pytest.mark.parametrize(
    "values",
    [
        *({"status": status} for status in ("draft", "future", "pending", "private", "trash")),
        *({"status": status} for status in ("", "in-progress", "approved")),
        *({"post_password": password} for password in ("secret", "null", "0", "-")),
    ],
    ids=str,
)
def test_nothing_is_stored_of_a_post_that_is_not_public_or_its_comments(blog, values):
    blog(item(1, comment(1), **values))
    assert (stored(), User.objects.get().username) == ([], "ada")


def test_a_later_export_publishes_and_withdraws_posts_with_their_comments(blog):
    blog(item(1, comment(1), status="draft"), item(2, comment(2)), item(3, comment(3, approved=0)))
    blog(item(1, comment(1)), item(2, comment(2), post_password="x"), item(3, comment(3)))
    public = Post.objects.filter(visible=True).values_list("external_id", flat=True)
    assert sorted(public) == ["1", "3", "comment-1", "comment-3"]


@pytest.mark.parametrize(
    ("body", "markdown"),
    [
        ("One\r\ntwo\r\n\r\n<ul>\n<li>a</li>\n</ul>\nThree", "One  \ntwo\n\n- a\n\nThree"),
        (
            "<pre>a\n\nb</pre>\n<a\nhref='/x'>c</a>",
            "```\na\n\nb\n```\n\n[c](https://example.org/x)",
        ),
        ("<!-- wp:paragraph -->\n<p>One\ntwo</p>\n<!-- /wp:paragraph -->", "One two"),
        (
            '[caption id="a" width="3"]<img src="/a.png" alt="" /> A loaf[/caption]',
            "[Image](https://example.org/a.png)\n\nA loaf",
        ),
        ("[embed]https://example.org/v[/embed]", "<https://example.org/v>"),
        ('[audio mp3="https://example.org/a.mp3"][/audio]', "[Audio](https://example.org/a.mp3)"),
        ('[code lang="c"]a<b && c[/code]', "```\na<b && c\n```"),
        ('[gallery ids="1,2"] [sic]', "[Gallery](https://example.org/1/)\n\n\\[sic\\]"),
        ("One\n\n<!--more-->\n\n&nbsp;\n\nTwo", "One\n\nTwo"),
        ("<code>if a:\n    b()</code>", "```\nif a:\n    b()\n```"),
        ("[php]<?php f(&current); a &lt; b[/php]", "```\n<?php f(&current); a < b\n```"),
        ("[code][embed]a[/embed] [gallery][/code]", "```\n[embed]a[/embed] [gallery]\n```"),
        ("[[gallery]] <code>[gallery]</code> [c]", "\\[gallery\\] `[gallery]` \\[c\\]"),
        (
            '[caption id="a" caption="A loaf"]<img src="/a.png">[/caption]',
            "[Image](https://example.org/a.png)\n\nA loaf",
        ),
        ("[caption]A[/caption] b [caption]<img>[/caption]", "A\n\nb\n\nImage"),
        (
            '[video poster="https://example.org/p.jpg" mp4="/v.mp4"][/video]',
            "[Video](https://example.org/v.mp4)",
        ),
        ('<a href="/a.png"><img src="/s.png"></a>Rye', "[Image](https://example.org/a.png) Rye"),
        ('<object><embed src="/v"></embed></object>', "[Embedded page](https://example.org/v)"),
        pytest.param("[caption]<img> " * 1000, ("\\[caption\\]Image " * 1000).strip(), id="open"),
    ],
)
def test_content_is_read_as_wordpress_shows_it(blog, body, markdown):
    blog(item(1, body=body))
    assert post("1").body == markdown


def test_a_reply_to_a_comment_that_is_not_in_the_export_stays_in_its_thread(blog):
    blog(item(1, comment(2, parent=1), comment(3, type="pingback"), comment(4, parent=3)))
    assert post("comment-2").parent_id == post("comment-4").parent_id == post("1").pk


def test_a_guest_gets_no_name_of_an_author_or_the_staff(blog):
    names = ["admin", "eve", "BO@example.org", "\u674e"]
    comments = (comment(key, author=name) for key, name in enumerate(names, 1))
    blog(item(1, *comments), item(2).replace(">ada<", ">eve<"))
    assert sorted(User.objects.values_list("username", "display_name")) == [
        ("ada", "Ada & Co"),
        ("eve", "eve"),
        ("guest", "\u674e"),
        ("guest_BO", "BO"),
        ("guest_admin", "admin"),
        ("guest_eve", "eve"),
    ]


def test_php_warnings_ahead_of_the_export_are_counted_and_keep_its_line_numbers(db, folder):
    warning = "<br />\n<b>Warning</b>: Undefined array key in <b>a.php</b><br />\n"
    text = "\ufeff" + warning + wxr(item(1, body="<pre><?xml version</pre>"))
    report = loading.run(folder("bread", blog_xml=text))
    assert stored() == ["1"]
    assert f"Left out, as bytes of other output ahead of the XML: {len(warning)}" in report.notes
    with pytest.raises(CommandError, match="line 9: the file is cut short"):
        printed("import_data", folder("bread", blog_xml=text[:-30]))


def test_a_post_without_a_time_in_utc_has_the_blogs_own(blog):
    blog(item(1, post_date_gmt="0000-00-00 00:00:00"))
    assert post("1").created_at.hour == 12


def test_an_author_who_is_not_listed_is_not_taken_for_a_guest_of_that_name(blog):
    blog(item(1, comment(1, author="eve")).replace(">ada<", ">eve<"))
    assert (post("1").author.username, post("1").author.email) == ("eve", "")


def test_an_export_may_be_a_folder_of_parts_in_an_older_version(db, folder):
    older = wxr(item(2)).replace("export/1.2", "export/1.0")
    loading.run(folder("bread", posts_xml=wxr(item(1)), more_xml=older))
    assert (stored(), User.objects.count()) == (["1", "2"], 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (wxr(item(1), item(2))[:-60], r"blog\.xml, line 8: the file is cut short"),
        ("<rss><channel><item/></channel></rss>", "is an RSS feed, which is not read"),
        ("<feed/>", "it starts with <feed>"),
    ],
    ids=["cut", "rss", "atom"],
)
def test_what_is_no_whole_export_is_refused(db, folder, text, message):
    with pytest.raises(CommandError, match=message):
        printed("import_data", folder(blog_xml=text) / "blog.xml")
    assert not User.objects.exists()
