"""Nothing of a source shows in the community or in another source, on any route that there is."""

import html
import itertools
import re
from urllib.parse import quote

import pytest
from django.contrib.auth import authenticate
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from engagement import counts
from engagement.models import Like, View
from engagement.storage import batches, sql
from feed import profiles
from feed.accounts import accounts, totals
from feed.joining import mailings
from feed.models import Follow, Mute, Post, User
from feed.moderation import bursts
from feed.moderation.models import Report
from feed.notifications import delivery
from feed.notifications.models import Notification
from feed.pages import sitemap
from feed.posts import unrendered
from feed.sources import items, readers, sources
from ranking import tasks, top
from ranking.search import indexing
from tests import factories
from tests.feed.api.client import Api, error
from tests.feed.sources.backend import Backend, like
from tests.feed.stats import steps as stats

pytestmark = pytest.mark.django_db

# No request has these, so an answer that does has read them. Readers' usernames start with ~.
SECRETS = re.compile(r"(?i)zebra|\b7,?351\b|\b7\.3K|~source\.|~[0-9a-f]{8}-")
# The pages where an operator manages sources.
OWN_PAGES = re.compile(r"admin/(feed/source|stats/shop)/")


@pytest.fixture
def item(shop, model):
    """A busy item that is much like a post of the community's, after every job has seen both."""
    member = factories.user("ada")
    factories.likes(factories.post(member, title="Green tea", body="A #tea for @ada"), 3)
    described = {
        "title": "Green tea zebra",
        "body": "A zebra #tea for @ada",
        "tags": ["tea", "zebra"],
    }
    shop.save({"id": "mug", "url": "https://zebra.test/", **described})
    shop.send(*(like("mug", name) for name in ["bob", *(f"zebra{n}" for n in range(40))]))
    item = Post.objects.get(external_id="mug")
    factories.views(item, 7351, signed_in=True)
    for job in (unrendered.render, counts.refresh, totals.refresh, delivery.deliver):
        job()
    indexing.work(60)
    top.update(60)
    tasks.trend()
    bursts.search()
    stats.settle()
    return item


def patterns(resolver, prefix=""):
    for entry in resolver.url_patterns:
        pattern = prefix + entry.pattern.regex.pattern.removeprefix("^")
        yield from patterns(entry, pattern) if isinstance(entry, URLResolver) else [pattern]


def paths(values):
    """Each route, with each of the values that its parameters could take."""
    for pattern in patterns(get_resolver()):
        template, names = normalize(pattern)[0]
        for chosen in itertools.product(*(values.get(name, ["1"]) for name in names)):
            if not OWN_PAGES.match(path := template % dict(zip(names, chosen, strict=True))):
                yield f"/{quote(path)}"


def test_no_route_shows_or_changes_anything_of_a_source(item, settings):
    settings.RATE_LIMIT_SCALE = 100
    reader, post = User.objects.get(external_id="bob"), Post.objects.get(unlisted=False)
    values = dict.fromkeys(["id", "post_id"], (item.pk, post.pk)) | {
        "object_id": [item.pk, reader.pk],
        "username": [reader.username, "ada"],
        "tag": ["tea", "shop/tea"],
        "source": ["shop"],
        "external_id": ["mug", "bob"],
        "name": ["blog"],
        "app_label": ["feed"],
        "section": ["posts", "users"],
        "number": [item.pk // sitemap.IDS_PER_PART, reader.pk // sitemap.IDS_PER_PART],
    }
    queries = [
        "",
        f"q=tea&tag=tea&by=views&posts={item.pk}&item=mug&reader=bob",
        f"post={item.pk}&ids={item.pk}",
        f"account={reader.pk}&author={reader.pk}",
        "q=~&source=shop&external_id=mug&period=all",
    ]
    owner = Client()
    owner.force_login(factories.user(is_staff=True, is_superuser=True))
    callers = {"admin/": [owner], "api/v1/sources/": [Client(headers=factories.key("blog"))]}
    before, shown, leaks = list(Post.objects.filter(unlisted=True).values()), 0, []

    for path in sorted(set(paths(values))):
        clients = next((c for p, c in callers.items() if path[1:].startswith(p)), [Client(), owner])
        for client, query in itertools.product(clients, queries):
            answer = client.get(f"{path}?{query}")
            del answer.headers["Content-Length"]  # It could be the secret number by chance.
            text = f"{answer.headers}{answer.getvalue().decode(errors='replace')}"
            text = html.unescape(text).replace(path, "").replace(quote(path), "")
            shown += answer.status_code == 200
            if found := SECRETS.search(text):
                leaks.append((path, query, found[0]))
            if answer.status_code not in (200, 400):
                break
        if re.match(rf"(/api/v1)?/(posts/{item.pk}|users/~[^/]*)/", path):
            assert owner.get(path).status_code in (404, 405), path
            body = {"reason": "Spam", "body": "Mine"}
            owner.post(path, body)
            for method in (owner.post, owner.patch, owner.delete):
                method(path, body, content_type="application/json")

    assert leaks == []
    assert shown > 200
    assert list(Post.objects.filter(unlisted=True).values()) == before
    assert Like.objects.filter(post=item).count() == 41
    assert not any(model.objects.exists() for model in (Report, Follow, Mute))


def test_the_communitys_writes_cannot_reach_an_item_or_speak_for_a_reader(item):
    reader, post = User.objects.get(external_id="bob"), Post.objects.get(unlisted=False)
    backend = Api(post.author, service=True)
    batch = [
        *({"type": kind, "post": item.pk, "user": "ada"} for kind in ("like", "view")),
        *({"type": "like", "post": post.pk, "user": name} for name in (reader.username, "bob")),
    ]

    assert len(backend.post("events/", {"events": batch}).json()["rejected"]) == len(batch)
    assert backend.view(item) == 0
    assert backend.post("posts/", {"body": "Hello", "reply_to": item.pk}).status_code in (400, 404)
    assert "mention" not in backend.post("posts/", {"body": f"@{reader.username}"}).json()["html"]
    assert View.objects.count() == 7351


def test_a_reader_is_no_member(item):
    reader = User.objects.get(external_id="bob")
    User.objects.filter(pk=reader.pk).update(email="bob@example.com", display_name="Bob")

    for name in (reader.username, sources.author_name("shop"), "bob@example.com"):
        assert not accounts.known_as(name)
        assert accounts.find(name) is authenticate(username=name, password="!") is None
        for command in ("token", "changepassword"):
            with pytest.raises(CommandError):
                call_command(command, name)
    assert accounts.get(reader.pk) is None
    assert not mailings.waiting()
    assert [len(profiles.search(q, reader_id=None).profiles) for q in ("~", "Bob", "@")] == [
        0,
        0,
        4,
    ]
    assert [line.recipient.username for line in Notification.objects.all()] == ["ada"]
    assert not bursts.listed().filter(post=item)


ROWS_READ = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ %(of)s"


def test_the_communitys_lists_do_not_step_over_a_large_source(client):
    size = 3000
    factories.posts(600, tags=["tea"])
    client.force_login(factories.users(600, is_staff=True, is_superuser=True)[0])
    factories.source()
    items.save("shop", [{"id": str(n), "title": "Tea", "tags": ["tea"]} for n in range(size)])
    readers.ensure("shop", [str(n) for n in range(size)])
    sql.rows("ANALYZE feed_post, feed_user, feed_taggedpost")

    def rows_read(path):
        ours = {"of": "^(feed_(post|user|taggedpost)|post_|item_|user|tagged_)"}
        [(before,)] = sql.rows(ROWS_READ, ours)
        with batches.by_index():  # As Postgres chooses once the tables are large.
            assert client.get(path).status_code == 200, path
        return sql.rows(ROWS_READ, ours)[0][0] - before

    pages = [
        "/",
        "/feed.atom",
        "/tags/tea/",
        "/sitemap.xml",
        "/admin/feed/post/",
        "/admin/feed/user/",
    ]
    pages += [f"/api/v1/posts/?tag={tag}" for tag in ("tea", "shop/tea")]
    pages += [f"/api/v1/users/?q={start}" for start in ("~", "@", "reader")]
    read = {path: rows_read(path) for path in pages}
    assert 0 < max(read.values()) < size, read


def test_the_sitemap_has_no_part_for_a_sources_rows(client, post):
    before = client.get("/sitemap.xml").content
    far = 10 * sitemap.IDS_PER_PART
    fields = {"unlisted": True, "source": factories.source()}
    factories.post(factories.user(id=post.author_id + far, **fields), id=post.pk + far, **fields)

    assert client.get("/sitemap.xml").content == before


def test_a_sources_lists_have_its_own_items_alone(item, shop):
    shop.save({"id": "pot", "title": "Green tea pot", "tags": ["Pale Ale"]})
    shop.send(like("pot", "eve"))
    Backend("blog").save({"id": "other", "title": "Green tea", "tags": ["tea"]})
    counts.refresh()
    indexing.work(60)
    top.update(60)

    assert shop.listed("trending/") == shop.listed("top/", tag="Tea") == ["mug"]
    assert shop.listed("top/") == ["mug", "pot"]
    assert shop.listed("top/", tag="Pale Ale") == ["pot"]
    assert sorted(shop.listed("search/", q="green tea")) == ["mug", "pot"]
    assert shop.listed("related/", item="pot") == ["mug"]
    assert "mug" in shop.listed("for-you/", reader="a stranger")
    assert "mug" not in shop.listed("for-you/", reader="bob")
    error(shop.get("related/", {"item": "other"}), 404)


def test_statistics_keep_each_source_and_the_community_apart(item, shop):
    def totals(client, path="stats/", **query):
        stats.settle()
        found = client.read(path, **query)["all_time"]
        return found["likes"], found["views"], found.get("signups")

    factories.reader("guest:1", guests=True)
    staff = Api(factories.user(is_staff=True))
    assert totals(staff, "site/stats/") == (3, 0, User.objects.filter(unlisted=False).count())
    assert totals(shop)[:2] == totals(shop, item="mug")[:2] == (41, 7351)
    assert totals(Backend("blog"))[:2] == (0, 0)
    error(Backend("blog").get("stats/", {"item": "mug"}), 404)

    shop.remove("readers/", "bob")
    assert totals(shop)[:2] == (40, 7351)
    shop.remove("items/", "mug")
    assert totals(shop)[:2] == (0, 0)
