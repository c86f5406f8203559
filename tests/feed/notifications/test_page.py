import pytest

from feed.notifications import decisions, inbox
from tests import factories
from tests.feed.notifications.steps import run_jobs, write
from tests.feed.pages.markup import Document

PAGE = "/notifications/"


@pytest.fixture
def member(client, user):
    client.force_login(user)
    return client


def tell(user, count=1):
    for _ in range(count):
        decisions.notify([(user.pk, None)], summary="A moderator decided.")


def new_lines(response):
    return len(Document(response).find("b", **{"class": "new"}))


def words(response):
    return " ".join(Document(response).text.split())


def test_the_page_is_private(client, user):
    assert client.get(PAGE).url == f"/login/?next={PAGE}"
    client.force_login(user)
    assert "private" in client.get(PAGE)["Cache-Control"]
    assert client.get(PAGE, {"cursor": "x"}).status_code == 400


def test_opening_the_page_shows_what_is_new_and_marks_only_that(member, user):
    tell(user, 23)
    assert "Notifications 20+ unread" in words(member.get("/"))
    first = member.get(PAGE)
    assert new_lines(first) == 20
    assert "Notifications 3 unread" in words(first)
    assert new_lines(member.get(PAGE)) == 0
    last = member.get(PAGE + Document(first).next_page)
    assert new_lines(last) == 3
    assert "unread" not in words(last)


@pytest.mark.parametrize("header", ["Sec-Purpose", "Purpose", "X-Moz"])
def test_fetching_ahead_marks_nothing(member, user, header):
    tell(user)
    assert new_lines(member.get(PAGE, headers={header: "prefetch"})) == 1
    member.head(PAGE)
    assert inbox.count_unread(user.pk) == 1


def test_the_button_of_an_old_tab_leaves_what_came_since(member, user):
    tell(user, 22)
    [button] = Document(member.get(PAGE)).find("button", name="through")
    tell(user)
    assert member.post(button["formaction"], {"through": button["value"]}).url == PAGE
    assert inbox.count_unread(user.pk) == 1


def test_each_line_is_a_sentence(member, user):
    post = factories.post(user)
    *_, third, second, first = factories.likes(post, 1_003)
    ada, bob = factories.user("ada", display_name="<Ada>"), factories.user("bob")
    reply = write(by=user, to=post)
    for author, parent in [(ada, post), (bob, post), (ada, reply), (ada, reply)]:
        write("**Well** said", by=author, to=parent, format="markdown")
    run_jobs()
    shown = words(member.get(PAGE))
    assert f"@{first}, @{second}, @{third} and 1,000 others liked your post" in shown
    assert f"@bob and <Ada> replied to your post {post.body} Well said" in shown
    assert "2 replies to your post, most recently from <Ada>" in shown
