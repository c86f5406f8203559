from feed.notifications import decisions
from tests import factories
from tests.feed.api.client import Api, error
from tests.feed.notifications.steps import run_jobs


def test_a_guest_has_no_notifications(db):
    error(Api().get("notifications/"), 401)
    error(Api().post("notifications/read/"), 401)


def test_listing_marks_nothing_and_an_empty_post_marks_all_of_ones_own(post, user):
    api, [liker] = Api(post.author), factories.likes(post, 1)
    decisions.notify([(user.pk, None)], summary="A moderator decided.")
    run_jobs()
    api.read("notifications/")
    page = api.read("notifications/")
    [line] = page["results"]
    assert (line["kind"], line["post"], line["count"], line["read"]) == ("like", post.pk, 1, False)
    assert [actor["username"] for actor in line["actors"]] == [liker.username]
    assert page["unread"] == 1
    assert api.post("notifications/read/").json() == {"unread": 0}
    assert api.read("notifications/")["results"][0]["read"]
    assert Api(user).read("notifications/")["unread"] == 1


def test_pages_hold_each_line_once_and_can_be_marked_up_to_a_position(user):
    api = Api(user)
    for number in range(5):
        decisions.notify([(user.pk, None)], summary=str(number))
    found = [line for page in api.pages("notifications/", limit=2) for line in page]
    assert [line["summary"] for line in found] == list("43210")
    assert api.post("notifications/read/", {"through": found[2]["position"]}).json()["unread"] == 2
    assert "through" in error(api.post("notifications/read/", {"through": "x"}), 400)["fields"]
    assert "cursor" in error(api.get("notifications/", {"cursor": "x"}), 400)["fields"]
