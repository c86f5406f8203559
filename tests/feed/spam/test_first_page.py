import pytest
from django.utils import timezone

from feed.models import Follow, Post
from feed.moderation import tasks
from feed.posts import posts, timelines
from tests import factories
from tests.feed.api.client import Api
from tests.feed.pages.browsing import Form, browser
from tests.feed.spam.steps import let_pass, words, write

pytestmark = pytest.mark.django_db


def places(author):
    return Post.objects.filter(pk__in=timelines.latest().ids, author=author).count()


def test_days_of_posting_on_a_quiet_site_take_three_places(new):
    others = factories.posts(25)
    own = []
    for _ in range(9):
        own.append(write(new))
        let_pass(days=3)
    pages = [[card["id"] for card in page] for page in Api().pages("posts/", limit=10)]
    assert [len(page) for page in pages] == [10, 10, 8]
    assert [pk for page in pages for pk in page] == [post.pk for post in others + own[:3]][::-1]


def test_a_folded_post_is_public_elsewhere_and_its_author_is_told(new, user):
    Follow.objects.create(follower=user, followed=new)
    answers = [Api(new).post("posts/", {"body": f"{words()} #bees"}).json() for _ in range(4)]
    assert ["notice" in answer for answer in answers] == [False, False, False, True]
    ids = [answer["id"] for answer in answers][::-1]
    assert Api().ids("posts/", author=new.username) == Api().ids("posts/", tag="bees") == ids
    assert timelines.following(reader_id=user.pk).ids == ids
    page = Form(browser(new).get("/posts/new/")).send(body=words())
    assert "It is not among the latest posts" in page.text


def test_places_come_free_as_the_page_moves_on(new):
    for _ in range(3):
        write(new)
    factories.posts(18)
    assert not write(new).folded
    assert places(new) == 2


@pytest.mark.parametrize("by", ["author", "moderator"])
def test_removing_the_posts_in_between_wins_no_place(new, user, by):
    for _ in range(3):
        write(new)
    filler = factories.posts(20, user)
    write(new)
    if by == "author":
        for post in filler:
            posts.delete(user_id=user.pk, post_id=post.pk)
    else:
        Post.objects.filter(author=user).update(hidden_at=timezone.now())
        tasks.catch_up()
    assert places(new) == 3
