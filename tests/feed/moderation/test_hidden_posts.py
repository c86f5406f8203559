"""Walks the URLconf, so a new route is checked without anyone having to remember it."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from engagement import counts, likes
from engagement.models import View
from feed.accounts import follows
from feed.models import Post, Source
from feed.moderation.models import Report
from ranking.trending import trending
from tests import factories
from tests.feed.moderation import staff

pytestmark = pytest.mark.django_db(transaction=True)

# No page has these by chance, and the searches below ask for neither.
POST_ID = 987_654_321
SECRET = "xylophagous"


def routes(patterns=None, prefix=""):
    """Each route outside the admin, as a template such as "/posts/%(post_id)s/"."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if not isinstance(entry, URLResolver):
            yield "/" + normalize(regex)[0][0]
        elif entry.app_name != "admin":
            yield from routes(entry.url_patterns, regex)


@pytest.fixture
def post():
    """A post that is in every list: recent, followed, liked, trending, imported and cached."""
    post = factories.post(
        pk=POST_ID,
        title=f"Beetles are {SECRET}",
        body=f"Most beetles are {SECRET}.",
        source=Source.objects.create(name="forum"),
        tags=["beetles"],
        external_id="old-1",
    )
    factories.likes(post, 10)
    counts.refresh()
    trending.recompute()
    return post


@pytest.fixture
def readers(post):
    reader, moderator = factories.user(), staff.moderator()
    follows.add(follower_id=reader.pk, followed_id=post.author_id)
    likes.add(user_id=reader.pk, post_id=post.pk)
    return {
        "guest": Client(headers={"User-Agent": factories.BROWSER}),
        "reader": staff.signed_in(reader),
        "token": Client(headers=factories.bearer(reader, service=True)),
        "author": staff.signed_in(post.author),
        "moderator": staff.signed_in(moderator),
    }


def addresses(post):
    """A KeyError here means that a route has a new kind of part: say how to fill it in."""
    parts = {
        "id": post.pk,
        "post_id": post.pk,
        "username": post.author.username,
        "source": post.source_id,
        "external_id": post.external_id,
        "name": "shop",
        "tag": "beetles",
        "key": "0" * 32,
        "code": "x",
        "digits": "000000",
        "section": "posts",
        "number": 0,
        "token_id": 1,
        "uidb64": "x",
        "token": "x",
    }
    return [route % parts for route in routes()]


def sightings(post, readers):
    """The addresses whose answer gives the post away: by its text, or by an id not asked for."""
    queries = [
        {},
        {"q": "beetles"},
        {"q": "beetles", "sort": "newest"},
        {"posts": post.pk},
        {"author": post.author.username},
        {"external_id": post.external_id},
    ]
    seen = set()
    for address in addresses(post):
        for query in queries[: 1 if str(post.pk) in address else None]:
            for client in readers.values():
                response = client.get(address, query)
                assert response.status_code < 500, address
                text = response.text + response.get("Location", "")
                if str(post.pk) in address:
                    shown = response.status_code == 200
                else:
                    shown = str(post.pk) in re.sub(rf"posts(=|%3D){post.pk}", "", text)
                if shown or SECRET in text:
                    seen.add(address)
    return seen


def test_a_hidden_post_appears_on_no_public_route(post, readers):
    before = sightings(post, readers)
    # The walk can see: every kind of place shows the post while it is visible.
    assert before >= {
        "/",
        "/following/",
        "/trending/",
        "/search/",
        "/liked/",
        "/feed.atom",
        "/tags/beetles/feed.atom",
        f"/posts/{post.pk}/",
        f"/users/{post.author.username}/",
        "/from/forum/posts/old-1/",
        *(f"/api/v1/{name}/" for name in ("posts", "following", "trending", "search", "counts")),
        f"/api/v1/posts/{post.pk}/likes/",
    }

    staff.decide(readers["moderator"], "hide", post)
    author = {"author": readers.pop("author")}
    assert sightings(post, readers) == set()
    # Its author is told which post was hidden.
    assert sightings(post, author) == {"/notifications/", "/api/v1/notifications/"}


@pytest.mark.parametrize("kind", ["hide", "suspend", "delete-post"])
def test_a_post_out_of_sight_takes_no_likes_views_reports_or_edits(post, readers, kind):
    staff.decide(readers["moderator"], kind, post.author if kind == "suspend" else post)
    likers, newcomer = set(post.likes.values_list("pk")), factories.user()
    events = [
        {"type": name, "user": newcomer.username, "post": post.pk} for name in ("like", "view")
    ]
    form = {"reason": "Spam", "body": "Changed", "liked": "true"}

    for client in [*readers.values(), staff.signed_in(newcomer)]:
        client.post("/api/v1/views/", {"posts": [post.pk]}, content_type="application/json")
        client.post("/api/v1/events/", {"events": events}, content_type="application/json")
        for address in (address for address in addresses(post) if str(post.pk) in address):
            assert client.post(address, form).status_code >= 300, address
            for send in (client.post, client.patch, client.delete):
                assert send(address, form, content_type="application/json").status_code >= 300

    assert set(post.likes.values_list("pk")) == likers
    assert (View.objects.count(), Report.objects.count()) == (0, 0)
    assert SECRET in Post.objects.get(pk=post.pk).body


def test_a_restored_post_is_back_with_its_likes(post, readers):
    staff.decide(readers["moderator"], "hide", post)
    staff.decide(readers["moderator"], "restore", post)

    assert readers["guest"].get(f"/api/v1/posts/{post.pk}/").json()["like_count"] == 11
    assert SECRET in readers["guest"].get("/trending/").text
