from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission
from django.test import Client
from django.utils import timezone

from engagement import counts, likes
from engagement.models import CarriedViews, Like, View
from engagement.storage import sql
from feed.accounts import follows
from feed.models import Post, Source, User
from feed.posts import posts as writing
from tests import factories, pictures
from tests.feed.pages.markup import Document, pages, queries

pytestmark = pytest.mark.django_db

ATOM = "{http://www.w3.org/2005/Atom}"


@pytest.mark.parametrize("path", ["/", "/following/", "/liked/", "/users/ada/", "/feed.atom"])
def test_a_list_makes_no_more_queries_for_100_posts_than_for_1(member, user, path):
    ada = factories.user("ada")
    follows.add(follower_id=user.pk, followed_id=ada.pk)
    made = []
    for count in (1, 99):
        Like.objects.bulk_create(Like(user=user, post=post) for post in factories.posts(count, ada))
        made.append(queries(member, path))
    assert made[0] == made[1]


def test_a_post_makes_the_same_queries_for_100_000_likes_as_for_1(member, user):
    post = factories.post(user)
    paths = [f"/posts/{post.pk}/{page}" for page in ("", "likes/", "stats/")]
    factories.likes(post, 1)
    few = [queries(member, path) for path in paths]
    sql.rows(
        "INSERT INTO feed_user (username, password, is_superuser)"
        " SELECT 'fan' || n, '!', false FROM generate_series(2, 100000) n"
    )
    # Or the foreign key's check may keep the plan that it made for an empty table.
    sql.rows("ANALYZE feed_user")
    sql.rows(
        "INSERT INTO engagement_like (user_id, post_id)"
        " SELECT id, %(post)s FROM feed_user WHERE starts_with(username, 'fan')",
        {"post": post.pk},
    )
    sql.rows("ANALYZE engagement_like")
    assert [queries(member, path) for path in paths] == few
    assert "100,000 likes" in Document(member.get(paths[0])).text


def test_tied_times_page_without_a_gap_or_a_repeat(client):
    moment = datetime(2020, 1, 1, tzinfo=UTC)
    older = factories.posts(5, created_at=moment - timedelta(days=1))
    tied = factories.posts(1_200, created_at=moment)
    seen = []
    for page in pages(client, "/"):
        seen += page.post_ids
        factories.posts(1, tied[0].author)
    assert seen == [post.pk for post in reversed(older + tied)]


def test_a_bad_cursor_says_so_and_offers_the_first_page(client):
    response = client.get("/?cursor=nonsense")
    assert response.status_code == 400
    assert "not a cursor" in response.text
    assert "Start this list again" in response.text


def test_lists_round_a_count_and_the_post_gives_it_whole(client, post):
    CarriedViews.objects.create(post=post, views=1_204_591)
    listed = Document(client.get("/"))
    assert "1.2M views" in listed.text
    assert listed.find("span", title="1,204,591 views")
    assert "1,204,591 views" in Document(client.get(post.get_absolute_url())).text


def test_a_post_says_when_its_count_is_not_live(client, post, monkeypatch):
    assert "a little behind" not in client.get(post.get_absolute_url()).text
    monkeypatch.setattr(counts, "live", lambda post_ids: {})
    assert "a little behind" in client.get(post.get_absolute_url()).text


def test_a_long_post_is_shortened_only_in_lists(client):
    post = factories.post(body="word " * 1_000 + "finis")
    assert "finis" not in client.get("/").text
    assert "Read on" in client.get("/").text
    assert "finis" in client.get(post.get_absolute_url()).text


def test_a_card_follows_every_change_to_what_it_shows(member, user, post):
    assert Document(member.get("/")).likes == [(0, False)]
    likes.add(user_id=user.pk, post_id=post.pk)
    Post.objects.update(title="New title", body="New body", edited_at=timezone.now())
    User.objects.filter(pk=post.author_id).update(display_name="New name")
    page = Document(member.get("/"))
    assert page.likes == [(1, True)]
    assert all(words in page.text for words in ("New title", "New body", "New name", "edited"))


@pytest.mark.parametrize("path", ["/", "/posts/{}/", "/users/ada/"])
def test_one_readers_page_is_never_offered_to_another(member, user, path):
    post = factories.post(factories.user("ada"))
    likes.add(user_id=user.pk, post_id=post.pk)
    other = Client()
    other.force_login(factories.user())
    for reader, liked in ((member, True), (other, False), (Client(), False)):
        response = reader.get(path.format(post.pk))
        assert Document(response).likes == [(1, liked)]
        assert (user.username in response.text) == liked
        assert "private" in response["Cache-Control"]
        assert "Cookie" in response["Vary"]


def test_a_guest_is_given_no_cookie(client, post):
    assert not client.get("/").cookies
    assert not client.get(post.get_absolute_url()).cookies


def test_fetching_a_page_is_not_a_view(member, post):
    for agent in (factories.BROWSER, "Googlebot/2.1", "Slackbot-LinkExpanding 1.0"):
        for fetch in (member.get, member.head):
            headers = {"User-Agent": agent, "Sec-Purpose": "prefetch"}
            assert fetch(post.get_absolute_url(), headers=headers).status_code == 200
    assert not View.objects.exists()


def test_a_post_has_link_preview_tags(client):
    post = factories.post(title='On "hops"', body="First line.\n\nSecond line.")
    page = Document(client.get(f"/posts/{post.pk}/?utm_source=x"))
    tags = {tag.get("property"): tag.get("content") for tag in page.find("meta")}
    assert tags["og:title"] == 'On "hops"'
    assert tags["og:description"] == "First line. Second line."
    assert tags["og:url"] == f"http://testserver/posts/{post.pk}/"


def test_a_card_shows_its_images_at_a_known_size_and_its_authors_avatar(client, post):
    wide = pictures.stored(post.author, post=post, size=(64, 48), alt='A "pint"')
    tall = pictures.stored(post.author, post=post, size=(100, 1024), position=1)
    avatar = pictures.avatar(post.author)
    listed = Document(client.get("/"))
    assert [(img["src"], img["width"], img["height"]) for img in listed.find("img")] == [
        (f"/images/{avatar.key}-small.webp", "30", "30"),
        (f"/images/{wide.key}-small.webp", "64", "48"),
        (f"/images/{tall.key}-small.webp", "50", "512"),
    ]
    assert listed.find("img", alt='A "pint"', loading="lazy")
    assert listed.find("a", href=f"/images/{wide.key}.webp")
    first, _ = Document(client.get(post.get_absolute_url())).find("meta", property="og:image")
    assert first["content"] == f"{settings.SITE_URL or 'http://testserver'}/images/{wide.key}.webp"


@pytest.mark.parametrize(
    ("written", "asked"),
    [("Beer", "bEER"), ("ΟΔΟΣ", "οδος"), ("日本酒", "日本酒"), ("Straße", "STRASSE")],
)
def test_a_tag_has_a_page_and_a_feed_in_any_script_and_case(client, user, post, written, asked):
    tagged = writing.create(author_id=user.pk, body=f"On #{written}", format="markdown")
    page = Document(client.get(f"/tags/{asked}/"))
    assert page.post_ids == [tagged.pk]
    [link] = page.find("a", **{"class": "tag"})
    assert page.find("link", rel="canonical", href=f"http://testserver{link['href']}")
    assert page.find("link", rel="alternate", href=f"{link['href']}feed.atom")


def test_an_unused_tag_has_an_empty_page_and_what_is_no_tag_has_none(client):
    assert "No posts yet" in client.get("/tags/unused/").text
    for name in ("%00", "a%20b", "-a", "%23", "x" * 65):
        assert client.get(f"/tags/{name}/").status_code == 404


def test_the_atom_feed_is_well_formed_whatever_a_post_holds(client, user):
    factories.post(user, title="A & <b>\x08", body="<i>x</i>\x0b https://example.com")
    factories.post(title="By another")
    factories.post(user, title="Hidden", hidden_at=timezone.now())
    everyone = ElementTree.fromstring(client.get("/feed.atom").content)
    assert len(everyone.findall(f"{ATOM}entry")) == 2
    own = ElementTree.fromstring(client.get(f"/users/{user.username}/feed.atom").content)
    [entry] = own.findall(f"{ATOM}entry")
    assert entry.findtext(f"{ATOM}title") == "A & <b> "
    assert [tag for tag, _ in Document(entry.findtext(f"{ATOM}summary")).elements] == ["p", "a"]
    assert client.get("/users/nobody/feed.atom").status_code == 404


@pytest.mark.parametrize("page", ["stats", "likes"])
def test_only_the_author_and_moderators_see_a_posts_insides(client, user, post, page):
    path = f"/posts/{post.pk}/{page}/"
    moderator = factories.user(is_staff=True)
    moderator.user_permissions.add(Permission.objects.get(codename="moderate_post"))
    assert client.get(path).url == f"/login/?next={path}"
    for reader, allowed in ((user, False), (post.author, True), (moderator, True)):
        client.force_login(reader)
        assert client.get(path).status_code == (200 if allowed else 403)
        assert (path in client.get(post.get_absolute_url()).text) == allowed


def test_the_liker_pages_add_up_to_the_count(member, user):
    post = factories.post(user)
    likers = factories.likes(post, 120)
    shown = [
        link["href"]
        for page in pages(member, f"/posts/{post.pk}/likes/")
        for link in page.find("a", **{"class": "author"})
    ]
    assert shown == [liker.get_absolute_url() for liker in reversed(likers)]


def test_an_old_link_leads_to_the_imported_post_while_it_is_visible(client):
    posts = {
        name: factories.post(source=Source.objects.create(name=name), external_id="q/7")
        for name in ("beer", "travel")
    }
    for name, post in posts.items():
        response = client.get(f"/from/{name}/posts/q/7/")
        assert (response.status_code, response.url) == (301, post.get_absolute_url())
    Post.objects.update(hidden_at=timezone.now())
    for path in ("/from/beer/posts/q/7/", "/from/wine/posts/7/", "/from/beer/posts/%00/"):
        assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("path", "next_step"),
    [
        ("/", "Write the first post"),
        ("/following/", "Find people"),
        ("/following/people/", "Find people"),
        ("/liked/", "Press the heart"),
        ("/users/{}/", "Write a post"),
    ],
)
def test_an_empty_list_says_what_to_do_next(member, user, path, next_step):
    assert next_step in member.get(path.format(user.username)).text


def test_robots_and_browsers_find_their_files(client):
    assert "Disallow: /search/" in client.get("/robots.txt").text
    assert client.get("/favicon.ico", follow=True)["Content-Type"].startswith("image/svg")
