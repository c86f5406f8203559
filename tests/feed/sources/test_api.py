import io

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from feed.api.sources import SourceViewSet
from feed.api.urls import router
from feed.models import Post, Source
from feed.sources import items, keys, sources
from feed.sources.models import Key
from ranking.trending import trending
from tests import factories
from tests.feed.api.client import Api, error
from tests.feed.sources.backend import Backend, like, view

pytestmark = pytest.mark.django_db

KEYED = [
    (method, str(route.pattern).replace("<str:name>", "shop"))
    for route in router.urls
    if route.callback.cls is SourceViewSet
    for method in list(route.callback.actions)
    if method != "head"
]


def source(*arguments):
    call_command("source", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue().splitlines()


def test_only_the_sources_own_key_opens_its_routes(shop, user):
    shop.send(like("mug", "ada"))
    revoked = Api(headers=factories.key("shop"))
    assert keys.revoke(source="shop", key_id=Key.objects.latest("pk").pk)
    callers = dict.fromkeys([Api(), Api(user), Api(user, service=True), revoked], 401)
    callers[Api(headers=factories.key("blog"))] = 403
    body = {"events": [like("mug", "bob")], "items": [{"id": "pot"}]}

    for caller, status in callers.items():
        for method, path in KEYED:
            data = body if method == "post" else None
            error(caller.request(method, f"{path}?id=mug&item=mug&q=mug", data), status)

    assert len(KEYED) >= 6
    assert (shop.counts("mug"), Post.objects.count()) == ((1, 0, False), 1)


def test_a_key_does_nothing_in_the_community(shop, post):
    backend = Api(headers=shop.headers)
    for path in ("events/", "posts/", f"posts/{post.pk}/like/", "views/"):
        assert "only under" in error(backend.post(path, {}), 401)["message"]


def test_items_are_created_and_then_changed_field_by_field(shop):
    mug = {"id": "mug", "title": "A\nmug", "body": "Blue", "url": "https://shop.test/mug"}
    mug |= {"tags": ["Pale Ale", "pale-ale", "C++"], "created_at": "2020-03-01T12:00:00+01:00"}
    assert shop.save(mug, {"id": "pot"}) == {"created": 2, "updated": 0, "unchanged": 0}
    shop.send(like("mug", "ada"))

    assert shop.save(mug, {"id": "pot"}) == {"created": 0, "updated": 0, "unchanged": 2}
    assert shop.save({"id": "mug", "body": "Red"}, {"id": "mug", "url": ""})["updated"] == 1

    item = Post.objects.get(external_id="mug")
    assert (item.title, item.body, item.url) == ("A mug", "Red", "")
    assert (item.tags, item.created_at.hour) == (["pale-ale", "c++"], 11)
    assert shop.counts("mug") == (1, 0, False)


@pytest.mark.parametrize(
    "bad",
    [
        *({"id": value} for value in ("", 7, "a" * 201, "\0")),
        *({"url": url} for url in ("javascript:alert(1)", "data:,a", "/mug", "ftp://shop.test/")),
        {"url": "https://shop.test/" + "a" * 2000},
        {"title": "a" * 301},
        {"body": "a" * 30_001},
        {"body": "\0"},
        *({"tags": value} for value in ("mugs", ["!"], [7], ["a" * 65], ["a"] * 31)),
        *({"created_at": value} for value in ("soon", "9999-01-01", 7)),
    ],
)
def test_a_bad_item_is_named_and_nothing_is_saved(shop, bad):
    refusal = error(shop.post("items/", {"items": [{"id": "pot"}, {"id": "mug"} | bad]}), 400)
    assert refusal["message"].startswith(f"items: 1: {next(iter(bad))}: ")
    assert not Post.objects.exists()


def test_much_text_is_saved_in_steps_and_each_item_is_counted_once(shop, monkeypatch):
    monkeypatch.setattr(items, "STEP_CHARACTERS", 10)
    shop.save({"id": "0", "body": "Mug no 0"}, {"id": "1"})
    batch = [{"id": str(n), "body": f"Mug no {n}"} for n in range(5)]
    with CaptureQueriesContext(connection) as queries:
        saved = shop.save(*batch, {"id": "4", "title": "Last"})
    assert saved == {"created": 3, "updated": 1, "unchanged": 1}
    assert sum("INSERT INTO feed_post" in query["sql"] for query in queries) > 1
    assert sorted(Post.objects.values_list("body", flat=True)) == [each["body"] for each in batch]


def test_a_full_batch_of_the_longest_ids_fits_in_a_body(shop):
    longest = "😀" * 200
    assert shop.send(*[like(longest, longest, timezone.now())] * 1000)["changed"] == 1
    assert shop.counts(longest, longest) == (1, 0, True)


@pytest.mark.parametrize("path", ["items/", "events/"])
def test_a_body_past_the_limit_is_refused(shop, path):
    assert "5,242,880 bytes" in error(shop.post(path, {"items": "a" * 5 * 2**20}), 413)["message"]


@pytest.mark.parametrize("path", ["items/", "readers/"])
@pytest.mark.parametrize("query", ["", "?id=", "?id=%00", "?id=a&id=b"])
def test_a_deletion_needs_one_id(shop, path, query):
    assert error(shop.delete(path + query), 400)["fields"].keys() == {"id"}


def test_relayed_viewers_alone_make_an_item_trend_in_its_own_source(shop):
    shop.save({"id": "mug", "url": "https://shop.test/mug"})
    shop.send(*(view("mug", f"viewer {n}") for n in range(500)))
    shop.send(*(like("pot", reader) for reader in "abc"))
    shop.send(*(like("old", str(n), timezone.now().replace(2020, 1, 1)) for n in range(50)))
    trending.recompute()

    cards = shop.read("trending/", reader="a")["results"]
    assert [(card["external_id"], card["liked"]) for card in cards] == [
        ("mug", False),
        ("pot", True),
    ]
    assert cards[0]["url"] == "https://shop.test/mug"
    assert Backend("blog").listed("trending/") == Api().ids("trending/") == []


def test_the_command_prints_a_key_last_and_only_once():
    key = source("shop", "--origin", "HTTPS://Shop.test:443/", "--guest-likes")[-1]
    assert keys.find(key) == "shop"
    assert key not in str(Key.objects.values().get())

    assert key not in "".join(source("shop"))
    made = sources.find("shop")
    assert (made.origins, made.guest_likes, Key.objects.count()) == (["https://shop.test"], True, 1)
    assert source("shop", "--secret")[-1] == made.secret


def test_the_command_changes_only_what_it_is_given():
    old = source("shop", "--origin", "https://a.test", "--guest-likes")[-1]
    source("shop", "--origin", "http://[::1]:4000", "--origin", "https://b\xfccher.test")
    assert sources.find("shop").origins == ["http://[::1]:4000", "https://xn--bcher-kva.test"]
    assert sources.find("shop").guest_likes

    new = source("shop", "--new-key", "--revoke", Key.objects.get().pk)[-1]
    source("shop", "--no-origins", "--no-guest-likes")

    assert (keys.find(old), keys.find(new)) == (None, "shop")
    assert Source.objects.values_list("origins", "guest_likes").get() == ([], False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["forum"], "imported community"),
        *(([name], "name") for name in ("", "a/b", "..", "a b", "a" * 101)),
        *(
            (["shop", "--origin", origin], "not an origin")
            for origin in (
                "*",
                "null",
                "a.test",
                "https://*.a.test",
                "https://a.test/b",
                "http://a:b",
            )
        ),
        (["shop", "--revoke", "7"], "no key"),
    ],
)
def test_the_command_refuses_bad_input_and_changes_nothing(arguments, message):
    Source.objects.create(name="forum")
    with pytest.raises(CommandError, match=message):
        source(*arguments)
    assert list(Source.objects.values_list("name", "unlisted")) == [("forum", False)]
