import re
from xml.etree import ElementTree

import pytest
from django.db import OperationalError
from django.db.models.functions import Now

from feed.accounts import sessions
from feed.http import errors
from feed.models import Post, Source, User
from feed.pages import sitemap
from feed.posts import posts
from feed.site import current
from tests import factories, pictures
from tests.feed.pages.markup import queries

pytestmark = pytest.mark.django_db


def test_the_name_and_description_are_text_on_pages_and_in_feeds(client, user):
    current.change(name="Hops & <b>", description="For <i>brewers</i>")
    page = client.get("/").text
    assert "<title>Latest · Hops &amp; &lt;b&gt;</title>" in page
    assert '<meta name="description" content="For &lt;i&gt;brewers&lt;/i&gt;">' in page
    assert '<p dir="auto">For &lt;i&gt;brewers' in page
    feed = ElementTree.fromstring(client.get("/feed.atom").content)
    assert feed.findtext("{*}title") == "Hops & <b>"
    assert feed.findtext("{*}subtitle") == "For <i>brewers</i>"
    client.force_login(user)
    assert 'class="welcome"' not in client.get("/").text


def test_a_posts_preview_is_its_own_and_falls_back_to_the_logo(client, post):
    logo = pictures.stored(post.author, owner_id=None)
    current.change(description="For brewers", logo=logo)

    def preview(name):
        return re.findall(f'"og:{name}" content="(.*?)"', client.get(f"/posts/{post.pk}/").text)

    assert preview("description") == [post.body]
    assert preview("image") == [f"http://testserver/site/logo-{logo.key}.webp"]
    own = pictures.stored(post.author, post=post)
    assert preview("image") == [f"http://testserver/images/{own.key}.webp"]


def test_a_page_exists_and_is_linked_only_while_it_has_text(client):
    current.change(rules="## Be *kind*\n\n<script>alert(1)</script>")
    page = client.get("/rules/").text
    assert re.search("<h2[^>]*>Be <em>kind</em></h2>", page)
    assert "&lt;script&gt;" in page
    assert 'href="/rules/"' in page
    assert 'href="/about/"' not in page
    assert client.get("/about/").status_code == 404


def test_the_accent_is_a_stylesheet_that_needs_no_query(client, django_assert_num_queries):
    assert "/site/accent" not in client.get("/").text
    current.change(accent="#5f3dc4")
    address = re.search(r"/site/accent[^\"]+", client.get("/").text)[0]
    with django_assert_num_queries(0):
        response = client.get(address)
    assert (response["Content-Type"], "#5f3dc4" in response.text) == ("text/css", True)
    assert "immutable" in response["Cache-Control"]


@pytest.mark.parametrize(
    ("joining", "buttons"), [("open", ["Sign up"]), ("invitation", ["Join"]), ("closed", [])]
)
def test_the_masthead_follows_who_can_join(client, joining, buttons):
    current.change(joining=joining)
    assert re.findall(r'href="/signup/[^"]*">(.*?)</a>', client.get("/").text) == buttons


def test_the_settings_add_no_query_to_a_page(client, post):
    client.get("/")
    plain = queries(client, "/")
    current.change(name="Hop Talk", about="Us", logo=pictures.stored(post.author, owner_id=None))
    client.get("/")
    assert queries(client, "/") == plain


def test_an_error_page_shows_who_is_signed_in(member, user):
    for response in (member.get("/nope/"), member.get("/posts/0/"), member.get("/?cursor=x")):
        assert response.status_code in (400, 404)
        assert f"@{user.username}" in response.text
        assert "no-store" in response["Cache-Control"]
    member.logout()
    assert 'href="/login/?next=/"' in member.get("/nope/").text


def test_a_missing_page_does_not_use_up_a_message(member):
    member.post("/settings/picture/remove/")
    assert "is removed" not in member.get("/nope/").text
    assert "is removed" in member.get("/").text


def test_error_pages_keep_the_name_without_the_database(member, rf, monkeypatch):
    def fail(*arguments):
        raise OperationalError

    current.change(name="Hop Talk")
    member.get("/")
    monkeypatch.setattr(sessions.SessionStore, "load", fail)
    missing = member.get("/nope/")
    assert missing.status_code == 404
    assert "Hop Talk" in missing.text
    assert "Hop Talk" in errors.unavailable(rf.get("/")).text


def test_an_imported_members_old_id_leads_to_their_profile(client):
    source = Source.objects.create(name="old")
    factories.user("ada", source=source, external_id="u/7")
    response = client.get("/from/old/users/u/7/")
    assert (response.status_code, response.url) == (301, "/users/ada/")
    for path in ("/from/other/users/u/7/", "/from/old/users/8/", "/from/old/users/%00/"):
        assert client.get(path).status_code == 404
    User.objects.update(suspended_at=Now())
    assert client.get("/from/old/users/u/7/").status_code == 404


def locations(client, address):
    return [
        loc.text for loc in ElementTree.fromstring(client.get(address).content).iterfind("*/{*}loc")
    ]


def test_the_sitemap_has_each_public_page_once_and_nothing_else(client, user, monkeypatch):
    monkeypatch.setattr(sitemap, "IDS_PER_PART", 2)
    current.change(rules="Be kind")
    public = factories.posts(5, author=user)
    factories.post(hidden_at=Now())
    factories.post(deleted_at=Now())
    factories.post(factories.user(suspended_at=Now()), author_suspended=True)
    posts.create(author_id=factories.user().pk, body="A reply", reply_to=public[0].pk)
    index = re.search("Sitemap: (.*)", client.get("/robots.txt").text)[1]
    found = [page for part in locations(client, index) for page in locations(client, part)]
    own = [each.get_absolute_url() for each in (*public, user)]
    paths = ["/", "/trending/", "/rules/", "/how-we-count/", *own]
    assert found == [f"http://testserver{path}" for path in paths]


def test_an_empty_site_and_a_part_past_the_end_have_a_sitemap(client):
    assert not Post.objects.exists()
    assert locations(client, "/sitemap.xml") == ["http://testserver/sitemap-pages.xml"]
    assert locations(client, f"/sitemap-posts-{'9' * 12}.xml") == []
