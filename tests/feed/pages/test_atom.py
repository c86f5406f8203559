from xml.etree import ElementTree

import pytest
from django.utils import timezone

from feed.images.models import Image
from feed.models import MAX_BODY, Post, User
from feed.posts import lists, posts, unrendered
from tests import factories
from tests.feed.pages.markup import Document
from tests.feed.posts.test_rendering import assert_well_formed

ATOM = "{http://www.w3.org/2005/Atom}"


def bodies(response):
    entries = ElementTree.fromstring(response.content).iter(f"{ATOM}entry")
    return [entry.findtext(f"{ATOM}summary") for entry in entries]


def write(user, body, **fields):
    return posts.create(author_id=user.pk, body=body, **fields)


@pytest.mark.parametrize("format", ["plain", "markdown"])
def test_an_entry_keeps_its_line_breaks(client, user, format):
    write(user, "eggs\nmilk", format=format)
    assert bodies(client.get("/feed.atom")) == ['<p dir="auto">eggs<br>milk</p>']


@pytest.mark.parametrize("site", ["", "https://site.example"])
def test_links_and_images_are_absolute(client, user, settings, site):
    settings.SITE_URL, origin = site, site or "http://testserver"
    image = Image.objects.create(owner=user, key="a" * 32, width=4, height=3)
    write(user, "#a [b](/c)", format="markdown", images=[{"id": image.pk, "alt": 'A "lake"'}])
    [body] = map(Document, bodies(client.get("/feed.atom")))
    assert [link["href"] for link in body.find("a")] == [f"{origin}/tags/a/", f"{origin}/c"]
    [shown] = body.find("img", alt='A "lake"', width="4", height="3")
    assert shown["src"].startswith(f"{origin}/images/")


def test_a_tag_has_a_feed_in_any_letter_case(client, user):
    tagged = write(user, "#Чай")
    write(user, "Чай")
    assert [Document(body).text for body in bodies(client.get("/tags/ЧАЙ/feed.atom"))] == [
        tagged.body
    ]
    assert client.get("/tags/%00/feed.atom").status_code == 404


@pytest.mark.parametrize("stored", [True, False])
def test_long_posts_stay_whole_while_the_feed_has_room(client, user, stored):
    texts = [("word " * 6000)[:size] + "." for size in [MAX_BODY - 1] * 4 + [8_000] * 16]
    for body in reversed(texts):
        factories.post(user, body=body)
    if stored:
        unrendered.render()
    assert [Document(body).text for body in bodies(client.get("/feed.atom"))] == texts


@pytest.mark.parametrize("filler", ["www.a ", "'", "a\n\n", "🇯🇵", "\xa0", "&"])
def test_only_the_largest_posts_are_cut_and_they_link_to_the_rest(client, user, filler):
    ordinary = write(user, "word " * 1000)
    for _ in range(19):
        last = factories.post(user, body=(filler * MAX_BODY)[:MAX_BODY])
    unrendered.render()
    feed = client.get("/feed.atom")
    first, *others, oldest = bodies(feed)
    assert len(others) == 18
    assert len(feed.content) < lists.MAX_PAGE_BYTES
    assert oldest == ordinary.html
    assert_well_formed(first)
    shown = Document(first)
    assert shown.find("a")[-1]["href"] == f"http://testserver/posts/{last.pk}/"
    assert set(shown.text.removesuffix("…Read the rest")) <= {*filler, " "}
    assert shown.text.count("🇯") == shown.text.count("🇵")


def test_only_so_much_markdown_is_rendered_for_one_request(client, user):
    for _ in range(2):
        factories.post(user, body="word " * 4000 + "*end*", format="markdown")
    assert [Document(body).text[-3:] for body in bodies(client.get("/feed.atom"))] == ["end", "d …"]


VALIDATORS = [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
CHANGES = {
    "new": lambda post: write(post.author, "Another"),
    "edited": lambda post: posts.rewrite(post_id=post.pk, body=post.body + "!"),
    "edited in SQL": lambda post: Post.objects.update(body=post.body + "!"),
    "deleted": lambda post: posts.delete_many([post.pk]),
    "all hidden": lambda post: Post.objects.update(hidden_at=timezone.now()),
    "renamed": lambda post: User.objects.update(display_name="Another"),
}


@pytest.mark.parametrize(("given", "asked"), VALIDATORS)
@pytest.mark.parametrize("change", CHANGES)
def test_a_feed_is_not_modified_until_anything_in_it_is(client, user, given, asked, change):
    post = write(user, "word " * 200)
    write(user, "The latest")
    for status in (304, 200):
        headers = {asked: client.get("/feed.atom")[given]}
        if status == 200:
            CHANGES[change](post)
        assert client.get("/feed.atom", headers=headers).status_code == status


def test_without_redis_only_the_etag_is_trusted(client, post, redis_down):
    feed = client.get("/feed.atom", headers={"If-Modified-Since": "Fri, 01 Jan 2100 00:00:00 GMT"})
    assert (feed.status_code, feed.get("Last-Modified")) == (200, None)
    assert client.get("/feed.atom", headers={"If-None-Match": feed["ETag"]}).status_code == 304


def test_a_made_up_tag_leaves_nothing_in_redis(client, db, redis):
    etag = client.get("/tags/unused/feed.atom")["ETag"]
    assert client.get("/tags/unused/feed.atom", headers={"If-None-Match": etag}).status_code == 304
    assert redis.keys("*atom*") == []
