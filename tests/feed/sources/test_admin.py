import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from engagement.models import Like
from feed.models import Source
from feed.sources import admin, items, keys, sources
from feed.sources.models import Key
from tests import factories
from tests.feed.moderation import staff

LIST = "/admin/feed/source/"
PAGE, ITEMS = f"{LIST}shop/change/", f"{LIST}shop/items/"


@pytest.fixture
def desk(db):
    factories.source(origins=["https://shop.example"])
    return staff.signed_in(factories.user(is_staff=True, is_superuser=True))


def form(desk, path, **typed):
    return staff.Form(desk.get(path)).values | typed


def shown(response):
    return [item.external_id for item in staff.listed(response)]


def test_only_superusers_reach_any_of_it(desk, client):
    secret, moderator = sources.find("shop").secret, staff.signed_in(staff.moderator())
    for path in (LIST, f"{LIST}add/", PAGE, ITEMS):
        assert desk.get(path).status_code == 200
        assert client.get(path).status_code == 302
        assert moderator.get(path).status_code == 403
        assert moderator.post(path, {"do": "secret"}).status_code == 403
    page = desk.get(PAGE)
    assert secret in page.text
    assert "no-store" in page["Cache-Control"]


def test_a_new_source_is_ready_for_its_snippet(desk):
    typed = {"name": "blog", "origins": "HTTPS://Blog.example/\r\nhttp://localhost:4000"}
    page = desk.post(
        f"{LIST}add/", form(desk, f"{LIST}add/", guest_likes="on", **typed), follow=True
    )
    blog = sources.find("blog")
    assert (blog.origins, blog.guest_likes) == (
        ["https://blog.example", "http://localhost:4000"],
        True,
    )
    assert 'src="http://testserver/embed.js"' in page.text
    assert 'tally-counts source="blog"' in page.text


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ({"name": "shop"}, "with this name already"),
        ({"name": "forum"}, "imported community"),
        ({"name": "a/b"}, "starts with a letter"),
        ({"name": "blog", "origins": "https://*.example"}, "is not an origin"),
    ],
)
def test_a_bad_source_is_refused_with_the_reason(desk, typed, problem):
    Source.objects.create(name="forum")
    assert problem in desk.post(f"{LIST}add/", form(desk, f"{LIST}add/", **typed)).text
    assert list(Source.objects.filter(unlisted=True).values_list("origins")) == [
        (["https://shop.example"],)
    ]
    assert desk.get(f"{LIST}forum/change/").status_code == 404


def test_a_form_that_was_left_open_saves_only_its_own_changes(desk):
    first = form(desk, PAGE, do="save", origins="https://new.example")
    second = form(desk, PAGE, do="save", guest_likes="on")
    for each in (first, second):
        assert desk.post(PAGE, each).status_code == 302
    shop = sources.find("shop")
    assert (shop.origins, shop.guest_likes) == (["https://new.example"], True)


def test_a_key_is_shown_once_made_once_and_revoked(desk):
    sent = form(desk, PAGE, do="key", name="Till")
    key = desk.post(PAGE, sent).context["new_key"]
    assert keys.find(key) == "shop"
    assert key not in desk.post(PAGE, sent, follow=True).text
    made, elsewhere = Key.objects.get(), factories.key("blog")["Authorization"].split()[1]
    for key_id in (Key.objects.get(source="blog").pk, made.pk):
        desk.post(PAGE, {"do": "revoke", "key": key_id})
    assert (keys.find(key), keys.find(elsewhere)) == (None, "blog")
    assert desk.post(PAGE, {"do": "revoke", "key": "x"}).status_code == 404


def test_the_secret_is_replaced_once_however_often_the_form_is_sent(desk):
    sent, secrets = form(desk, PAGE, do="secret"), [sources.find("shop").secret]
    for _ in range(2):
        desk.post(PAGE, sent)
        secrets.append(sources.find("shop").secret)
    assert secrets[0] != secrets[1] == secrets[2]


def test_items_are_paged_by_key_at_a_flat_cost(desk):
    factories.item("theirs", "blog")
    factories.item("first")
    with CaptureQueriesContext(connection) as few:
        desk.get(ITEMS)
    items.ensure("shop", [f"{number:02}" for number in range(60)], unclaimed=True)
    with CaptureQueriesContext(connection) as many:
        page = desk.get(ITEMS)
    assert len(many) <= len(few) + 1
    everything = shown(page) + shown(desk.get(ITEMS + page.context["cl"].next_url))
    assert everything == [*(f"{number:02}" for number in reversed(range(60))), "first"]
    assert shown(desk.get(ITEMS, {"by": "backend"})) == ["first"]
    assert [shown(desk.get(ITEMS, {"q": q})) for q in ("07", "theirs", "a" * 300)] == [
        ["07"],
        [],
        [],
    ]


def test_guests_are_reported_apart(desk):
    item = factories.item("a")
    factories.likes(item, 2)
    Like.objects.create(post=item, user=factories.reader(guests=True))
    page = desk.get(ITEMS).text
    assert 'data-label="Likes" class="field-like_count">3<' in page
    assert 'data-label="From guests" class="field-from_guests">1<' in page
    assert "Guests who have liked: 1." in desk.get(PAGE).text


def test_deleting_items_asks_first_and_stays_in_the_source(desk, monkeypatch):
    monkeypatch.setattr(admin, "MAX_DELETED", 2)
    chosen = [factories.item(name).pk for name in "abc"] + [factories.item("a", "blog").pk]
    question = desk.post(ITEMS, {"action": "delete", "index": 0, "_selected_action": chosen})
    assert len(items.find("shop", "abc")) == 3
    desk.post(ITEMS, staff.Form(question).values | {"confirmed": ""})
    assert list(items.find("shop", "abc")) == list(items.find("blog", "a")) == ["a"]
