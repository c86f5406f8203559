from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from engagement.models import Like
from feed.models import User
from feed.moderation import bursts, decisions, lookup, reports
from feed.moderation.admin import lists
from tests import factories
from tests.feed.moderation.staff import Form, decide, listed

LIKES = "/admin/engagement/like/"
POSTS = "/admin/feed/post/"
ACCOUNTS = "/admin/feed/user/"
LISTS = [
    LIKES,
    POSTS,
    ACCOUNTS,
    *(f"/admin/moderation/{name}/" for name in ("case", "report", "burst", "entry")),
]


def every_page(desk, url, **query):
    page = desk.get(url, query)
    rows = list(listed(page))
    while following := page.context["cl"].next_url:
        page = desk.get(url + following)
        rows += listed(page)
    return rows


def age(accounts, **span):
    ids = [account.pk for account in accounts]
    User.objects.filter(pk__in=ids).update(created_at=timezone.now() - timedelta(**span))


def test_pages_of_an_authors_posts_with_tied_times_miss_and_repeat_nothing(desk, user, post):
    newer = factories.posts(110, author=user, created_at=timezone.now())
    older = factories.posts(5, author=user, created_at="1960-01-01T00:00Z")

    assert every_page(desk, POSTS, author=user.pk) == [*newer[::-1], *older[::-1]]


def test_the_liker_list_holds_a_posts_likers_with_their_ages(desk, post):
    likers = factories.likes(post, 60)
    factories.likes(factories.post(), 2)
    age(likers[-1:], days=40, hours=1)

    assert [like.user for like in every_page(desk, LIKES, post=post.pk)] == likers[::-1]
    assert "40 days" in desk.get(LIKES, {"post": post.pk}).text
    assert [like.post for like in every_page(desk, LIKES, account=likers[0].pk)] == [post]


def test_the_age_filter_reaches_every_match_a_stretch_at_a_time(desk, post, monkeypatch):
    monkeypatch.setattr(lists, "MAX_ITEMS", 10)
    likers = factories.likes(post, 35)
    new = [likers[index] for index in (25, 24, 15, 0)]
    age(set(likers) - set(new), days=2)

    assert [like.user for like in every_page(desk, LIKES, post=post.pk, age="day")] == new


def test_selecting_all_likers_suspends_those_shown_and_not_one_who_came_later(desk, post):
    age(factories.likes(post, 5), days=100)
    factories.likes(post, 60)
    everyone = {"action": "suspend", "select_across": 1, "index": 0}
    everyone["_selected_action"] = Like.objects.last().pk

    form = Form(desk.post(f"{LIKES}?post={post.pk}&age=new", everyone)).values
    factories.likes(post, 1)
    desk.post("/admin/decide/suspend/", form | {"reason": "A ring"})

    assert post.likes.count() == 6


def test_a_selection_over_the_limit_is_cut_and_says_so(desk, monkeypatch):
    monkeypatch.setattr(decisions, "MAX_ITEMS", 3)
    everything = {"action": "hide", "select_across": 1, "index": 0}
    page = desk.post(POSTS, everything | {"_selected_action": factories.posts(5)[0].pk})

    assert "Only the first 3" in page.text
    assert "Hide 3 posts?" in page.text


def test_posts_are_found_by_words_link_number_and_author_even_when_hidden(desk):
    ada = factories.user("ada")
    shown, hidden = (factories.post(ada, body=f"Cheap watches {n}") for n in ("here", "there"))
    factories.post(body="Something else")
    decide(desk, "hide", hidden)

    for term, found in {
        "cheap WATCHES": [hidden, shown],
        "@Ada": [hidden, shown],
        f"https://testserver/posts/{hidden.pk}/?from=mail": [hidden],
        f"localhost:8000/posts/{hidden.pk}": [hidden],
        f"/admin/feed/post/{hidden.pk}/change/": [hidden],
        "http://[": [],
        f" #{shown.pk} ": [shown],
        "@nobody": [],
        "%": [],
        "x" * 301: [],
    }.items():
        assert listed(desk.get(POSTS, {"q": term})) == found, term
    assert listed(desk.get(POSTS, {"state": "hidden"})) == [hidden]


@pytest.mark.parametrize("latest", [1, lookup.HIDDEN_SEARCHED])
def test_posts_out_of_sight_are_matched_by_words_as_visible_ones_are(desk, monkeypatch, latest):
    monkeypatch.setattr(lookup, "HIDDEN_SEARCHED", latest)
    hidden = factories.post(title="Weekend hiking notes")
    suspended = factories.post(title="Notes", body="On weekends")
    decide(desk, "hide", hidden, factories.post(title="Weekend"))
    decide(desk, "suspend", suspended.author)

    for term, found in {
        "Weekend notes": [suspended, hidden],
        "hike note": [hidden],
        '"hiking notes"': [hidden],
        '"weekend notes"': [],
    }.items():
        assert listed(desk.get(POSTS, {"q": term})) == found, term


@pytest.mark.parametrize(
    "link",
    [
        "https://spam.example/posts/{post.pk}",
        "spam.example/post/{post.pk}/",
        "https://testserver.spam.example/posts/{post.pk}?ref=1",
        "https://spam.example/?next=https://testserver/posts/{post.pk}",
        "https://spam.example/users/{post.author.username}",
    ],
)
def test_another_sites_link_is_searched_for_as_text(desk, post, link):
    link = link.format(post=post)
    shown, hidden = (factories.post(body=f"Go to {link} now") for _ in range(2))
    decide(desk, "hide", hidden)

    assert listed(desk.get(POSTS, {"q": link})) == [hidden, shown]
    assert listed(desk.get(ACCOUNTS, {"q": link})) == []


def test_accounts_are_found_by_the_start_of_a_name_a_link_or_a_number(desk):
    ada, adam, under = map(factories.user, ["Ada", "adam", "a_x"])

    for term, found in {
        "AD": [adam, ada],
        "@ADA": [ada],
        "a_": [under],
        "https://testserver/users/adam/": [adam],
        str(ada.pk): [ada],
        "\\": [],
    }.items():
        assert listed(desk.get(ACCOUNTS, {"q": term})) == found, term


@pytest.mark.parametrize("url", LISTS)
def test_a_mangled_address_is_no_server_error(desk, url):
    names = ["after", "post", "account", "author", "burst", "age", "state", "kind", "o", "p", "q"]
    for name in names:
        for value in ("x", "9" * 30, "1_2_3", "\0", "7"):
            assert desk.get(url, {name: value}).status_code in (200, 302, 400), (name, value)


@pytest.mark.parametrize("url", LISTS)
def test_a_longer_list_takes_no_more_queries(desk, url):
    def queries_after_adding(number):
        for post in (factories.post() for _ in range(number)):
            reporter, *_ = factories.likes(post, bursts.MIN_LIKES)
            reports.file(reporter_id=reporter.pk, post_id=post.pk, reason="Spam")
            decide(desk, "bar", post)
        bursts.search()
        with CaptureQueriesContext(connection) as queries:
            assert listed(desk.get(url))
        return len(queries)

    few = queries_after_adding(1)
    # A list that runs past one page also counts itself.
    assert queries_after_adding(8) <= few + 1
