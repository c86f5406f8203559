import gzip
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import jwt
import pytest
from django.conf import settings
from django.utils import timezone

from engagement.models import Like, View
from feed.http import crowds, errors, ratelimits
from feed.models import Post, Source, User
from feed.sources import items, readers, sources
from tests import factories
from tests.feed.api.client import Api, error
from tests.feed.api.test_schema import CHECKS

BLOG = "https://blog.example"
NOTHING = {"item": "a", "like_count": 0, "view_count": 0, "liked": False}


@pytest.fixture
def blog(db):
    return factories.source("blog", origins=[BLOG], guest_likes=True)


def signed(source, reader="ada", seconds=600, algorithm="HS256", **claims):
    claims = {"sub": reader, "exp": int(time.time()) + seconds} | claims
    given = {name: value for name, value in claims.items() if value is not None}
    return f"Reader {jwt.encode(given, source.secret if algorithm != 'none' else None, algorithm)}"


def guest(number=1):
    return f"Guest {number:020}"


def call(method, route, *ids, auth=None, origin=BLOG, address="192.0.2.1", agent=None, **query):
    given = {"Authorization": auth, "Origin": origin, "User-Agent": agent}
    api = Api(headers={name: value for name, value in given.items() if value})
    path = f"sources/{query.pop('source', 'blog')}/{route}/"
    query = urlencode({"item": ids} | query, doseq=True)
    return api.request(method, f"{path}?{query}", REMOTE_ADDR=address)


def tally(item="a", **options):
    [result] = call("get", "counts", item, **options).json()["results"]
    return result


def rows():
    return [model.objects.count() for model in (Post, User, Like, View)]


@pytest.mark.parametrize("is_guest", [True, False])
def test_a_visitor_likes_and_unlikes_and_each_is_safe_to_repeat(blog, is_guest):
    auth = guest() if is_guest else signed(blog)
    for method, liked in (("post", True), ("delete", False)):
        for changed in (True, False):
            answer = call(method, "like", "a", auth=auth).json()
            assert answer == {"liked": liked, "changed": changed, "like_count": int(liked)}
        assert tally(auth=auth) == NOTHING | {"liked": liked, "like_count": int(liked)}
    assert User.objects.get(external_id__isnull=False).signed_up is is_guest


def test_a_signed_reader_is_the_backends_reader(blog):
    call("post", "like", "a", auth=signed(blog, "Zoë 7"))
    key = factories.key("blog")["Authorization"]
    assert tally(auth=key, origin=None, reader="Zoë 7")["liked"]
    assert not tally(auth=key, origin=None, reader="zoë 7")["liked"]


def test_without_the_key_nothing_is_told_of_any_reader(blog):
    call("post", "like", "a", auth=signed(blog))
    for auth in (None, guest(), signed(blog, "eve")):
        assert tally(auth=auth, reader="ada") == NOTHING | {"like_count": 1}


def test_reading_and_unliking_make_no_row(blog):
    before = rows()
    for auth in (guest(), signed(blog)):
        assert tally(auth=auth) == NOTHING
        assert not call("delete", "like", "a", auth=auth).json()["changed"]
    assert rows() == before


BAD_CREDENTIALS = {
    "expired": lambda blog: signed(blog, seconds=-1),
    "long-lived": lambda blog: signed(blog, seconds=2 * 86_400),
    "endless": lambda blog: signed(blog, exp=None),
    "infinite": lambda blog: signed(blog, exp=float("inf")),
    "exp is a list": lambda blog: signed(blog, exp=[1]),
    "unsigned": lambda blog: signed(blog, algorithm="none"),
    "nameless": lambda blog: signed(blog, None),
    "a number": lambda blog: signed(blog, 7),
    "a null": lambda blog: signed(blog, "a\0"),
    "too long": lambda blog: signed(blog, "a" * 201),
    "another source's token": lambda blog: signed(factories.source("shop")),
    "another source's key": lambda blog: factories.key("shop")["Authorization"],
    "an old secret": lambda blog: sources.renew_secret("blog") or signed(blog),
    "a member's token": lambda blog: factories.bearer(factories.user())["Authorization"],
    "nonsense": lambda blog: "Reader é.é.é",
    "a short key": lambda blog: "Guest 1",
}


@pytest.mark.parametrize("name", BAD_CREDENTIALS)
def test_credentials_that_do_not_hold_change_nothing_and_learn_nothing(blog, name):
    call("post", "like", "a", auth=signed(blog))
    auth, before = BAD_CREDENTIALS[name](blog), rows()
    for request in ("get counts a", "post views b", "post like b", "delete like a"):
        response = call(*request.split(), auth=auth, reader="ada")
        assert response.status_code in (401, 403), request
        assert response["Access-Control-Allow-Origin"] == BLOG  # So the page can say why.
    assert rows() == before


@pytest.mark.parametrize(
    "origin", ["https://shop.example", "http://blog.example", f"{BLOG}.evil.example", "null"]
)
def test_an_unlisted_origin_is_refused_everything(blog, origin):
    factories.source("shop", origins=["https://shop.example"])
    before = rows()
    for request in ("get counts", "post views", "post like", "delete like", "options like"):
        response = call(*request.split(), "a", auth=signed(blog), origin=origin)
        error(response, 403)
        assert "Access-Control-Allow-Origin" not in response
    assert rows() == before


def test_with_no_origin_counts_can_be_read_but_nothing_written(blog):
    assert tally(origin=None) == NOTHING
    for route in ("like", "views"):
        error(call("post", route, "a", auth=guest(), origin=None), 403)


def test_cors_names_one_origin_and_allows_no_credentials(blog):
    for method, route in (("options", "like"), ("get", "counts"), ("post", "views")):
        response = call(method, route, "a")
        assert response.status_code < 300
        assert response["Access-Control-Allow-Origin"] == BLOG
        assert "Origin" in response["Vary"]
        assert "Access-Control-Allow-Credentials" not in response
        assert not response.cookies


def test_a_page_can_read_when_to_return_from_a_refusal_that_no_view_made(rf):
    response = errors.busy(rf.get("/api/v1/sources/blog/counts/"))
    assert response["Access-Control-Allow-Origin"] == "*"
    assert response["Access-Control-Expose-Headers"] == "Retry-After"


def test_a_crowd_shares_only_answers_that_are_nobodys_own(blog, monkeypatch):
    monkeypatch.setattr(crowds, "CROWD", 1)
    monkeypatch.setattr(crowds, "_demands", crowds.Demands())
    monkeypatch.setattr(crowds, "monotonic", lambda: 0)
    call("post", "like", "a", auth=guest())
    for auth, cache in ((None, "public"), (guest(), "private"), (None, "public")):
        response = call("get", "counts", "a", auth=auth)
        assert response["Cache-Control"].startswith(cache)
        assert response.json()["results"][0]["liked"] is bool(auth)


def test_a_source_that_takes_no_guests_still_lets_one_take_a_like_back(blog):
    call("post", "like", "a", auth=guest())
    factories.source("blog", guest_likes=False)
    before = rows()
    error(call("post", "like", "b", auth=guest(2)), 401)
    error(call("post", "like", "b"), 401)
    assert rows() == before
    assert call("delete", "like", "a", auth=guest()).json()["changed"]


def viewed(*ids, **options):
    return call("post", "views", *ids, **options).json()["recorded"]


def test_views_follow_the_sites_rule(blog):
    assert viewed("crawled", agent="Googlebot/2.1") == 0
    assert not items.find("blog", ["crawled"])
    assert [viewed("a", "b", "a"), viewed("a"), viewed("a", auth=guest())] == [2, 0, 0]
    assert viewed("a", address="192.0.2.2") == 1
    assert [viewed("a", auth=signed(blog), address=f"192.0.2.{n}") for n in (3, 4)] == [1, 0]
    assert View.objects.filter(signed_in=True).count() == 1


def test_signing_in_or_out_counts_no_item_again(blog):
    assert viewed("a") == 1
    assert viewed("a", "b", auth=signed(blog)) == 1
    assert viewed("a", "b", "c") == 1
    assert viewed("a", "b", "c", auth=signed(blog)) == 0
    assert View.objects.count() == 3


def test_a_guests_view_stands_for_only_one_reader_at_that_address(blog):
    shop = factories.source("shop", origins=[BLOG])
    assert viewed("a", auth=signed(shop), source="shop") == viewed("a") == 1
    assert [viewed("a", auth=signed(blog, name)) for name in ("bo", "cy", "di")] == [0, 1, 1]


def test_views_count_while_redis_is_down(blog, redis_down):
    assert [viewed("a"), viewed("b", auth=signed(blog))] == [1, 1]


def test_the_database_alone_cannot_sign_a_token(blog, settings):
    stored = Source.objects.values().get()
    assert blog.secret not in str(stored)
    auth = signed(blog)
    assert call("post", "like", "a", auth=auth).status_code == 200
    settings.SECRET_KEY = "another site's key"
    error(call("post", "like", "a", auth=auth), 401)
    assert call("post", "like", "a", auth=signed(blog)).status_code == 200


@pytest.mark.django_db(transaction=True)
def test_a_hidden_item_and_a_suspended_reader_count_nothing(blog):
    factories.item("hidden", "blog", hidden_at=timezone.now())
    User.objects.filter(pk=factories.reader("ada", "blog").pk).update(suspended_at=timezone.now())
    error(call("post", "like", "hidden", auth=guest()), 404)
    assert call("post", "views", "hidden").json() == {"recorded": 0}
    for route in ("like", "views"):
        error(call("post", route, "a", auth=signed(blog)), 401)
    assert rows()[1:] == [2, 0, 0]


def limit(monkeypatch, scope, most):
    monkeypatch.setitem(ratelimits.RULES, scope, ratelimits.RULES[scope]._replace(per_account=most))


@pytest.mark.parametrize("with_redis", [True, False])
def test_one_address_makes_only_so_many_guests_a_day(blog, monkeypatch, request, with_redis):
    if not with_redis:
        request.getfixturevalue("redis_down")
    limit(monkeypatch, "guests", 2)
    for number in (1, 1, 2):
        assert call("post", "like", f"item {number}", auth=guest(number)).status_code == 200
    refusal = call("post", "like", "item 1", auth=guest(3))
    assert "your network" in error(refusal, 429)["message"]
    assert User.objects.filter(signed_up=True).count() == 2
    assert call("post", "like", "item 2", auth=guest(1)).json()["changed"]
    assert call("post", "like", "item 1", auth=guest(3), address="192.0.2.2").json()["changed"]


def test_guests_saved_up_over_days_cannot_run_a_count_up(blog, monkeypatch):
    limit(monkeypatch, "guest_likes", 2)
    for number in range(4):
        call("post", "like", "old", auth=guest(number), address=f"198.51.100.{number}")
    for method in ("post", "delete") * 3:
        assert call(method, "like", "a", auth=guest(0)).json()["changed"]
    statuses = [call("post", "like", "a", auth=guest(n)).status_code for n in (0, 1, 2, 3, 1)]
    assert statuses == [200, 200, 429, 429, 200]
    assert tally()["like_count"] == 2


def test_one_address_makes_only_so_many_items_a_day(blog, monkeypatch):
    limit(monkeypatch, "browser_items", 3)
    factories.item("known", "blog")
    assert call("post", "views", "a", "b").json() == {"recorded": 2}
    assert call("post", "views", "c", "d", "known").json() == {"recorded": 2}
    error(call("post", "like", "d", auth=guest()), 403)
    assert call("post", "views", "d", address="192.0.2.2").json() == {"recorded": 1}


def test_describing_or_deleting_an_item_makes_room_under_the_sources_cap(blog):
    Source.objects.update(max_browser_items=2)
    assert call("post", "views", "a", "b", "c").json() == {"recorded": 2}
    items.save("blog", [{"id": "a", "title": "Real"}])
    items.delete(source="blog", external_id="b")
    assert call("post", "views", "c", "d", "e").json() == {"recorded": 2}


@pytest.mark.django_db(transaction=True)
def test_requests_at_once_make_one_guest_and_stay_under_the_cap(blog):
    factories.at_once(*[lambda: call("post", "like", "a", auth=guest())] * 4)
    assert (Like.objects.count(), User.objects.filter(signed_up=True).count()) == (1, 1)
    Source.objects.update(max_browser_items=3)
    factories.at_once(*(lambda n=n: call("post", "views", f"{n}a", f"{n}b") for n in range(4)))
    assert Post.objects.count() == 3


def test_a_guests_key_is_not_stored(blog):
    call("post", "like", "a", auth=guest(123456789))
    assert "123456789" not in User.objects.get(signed_up=True).external_id
    assert not readers.find("blog", [guest(123456789).split()[1]])


@pytest.mark.parametrize("ids", [[], [""], ["a" * 201], ["a\0"], ["a"] * 101])
def test_bad_ids_are_refused_by_name(blog, ids):
    for request in ("get counts", "post views", "post like"):
        assert "item" in error(call(*request.split(), *ids, auth=guest()), 400)["fields"]


def test_an_unknown_source_or_an_imported_community_is_not_found(blog):
    Source.objects.create(name="forum")
    for name in ("nobody", "forum", "a%00"):
        error(call("get", "counts", "a", source=name, origin=None), 404)


def test_the_script_is_at_most_5_kb_compressed_and_is_revalidated(client, settings):
    settings.SITE_URL = "https://counts.a-rather-long-name.example"
    response = client.get("/embed.js", headers={"Accept-Encoding": "gzip, br"})
    assert len(response.content) <= 5_000
    assert gzip.decompress(response.content) == client.get("/embed.js").content
    assert not response.cookies
    assert client.get("/embed.js", headers={"If-None-Match": response["ETag"]}).status_code == 304


def test_the_guide_states_the_real_caps():
    guide = Path(settings.BASE_DIR, "docs/embedding.md").read_text()
    for row, scope in (
        ("New guests of a source", "guests"),
        ("Guests' likes of one item", "guest_likes"),
        ("New items of a source", "browser_items"),
    ):
        assert f"{row}, from one address | {ratelimits.RULES[scope].per_account} a day" in guide
    assert f"created in a source | {Source().max_browser_items:,}," in guide


@pytest.mark.django_db(transaction=True)
def test_generated_requests_from_a_page_meet_no_5xx(blog, live_server, tmp_path):
    fixed = f'[parameters]\n"path.name" = "blog"\n"header.Origin" = "{BLOG}"\n'
    (tmp_path / "schemathesis.toml").write_text(fixed)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{live_server.url}/api/schema/", "--include-tag", "Embed"),
        *("--header", f"Authorization: {signed(blog, seconds=3_600)}"),
        *("--checks", ",".join(set(CHECKS) - {"ignored_auth"}), "--phases", "fuzzing"),
        *("--seed", "1", "--max-examples", "15", "--generation-database", "none", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert View.objects.exists()
