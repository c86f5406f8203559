import pytest

from engagement import counts
from feed.images import addresses
from feed.importer import exporting, loading
from feed.models import Post
from feed.moderation.models import Decision
from feed.notifications import delivery
from feed.notifications.models import Notification
from feed.posts import timelines
from feed.spam import standing
from tests import factories, pictures
from tests.feed.api.client import Api, error
from tests.feed.importer.conftest import start_over
from tests.feed.moderation import staff
from tests.feed.pages.browsing import Form, browser
from tests.feed.spam.steps import ADVERT, newcomer, write

pytestmark = pytest.mark.django_db

HELD, FLAGGED = "/admin/moderation/heldpost/", "/admin/spam/standing/"


@pytest.fixture
def reply(new, user, post):
    """A held reply to `post` that mentions `user`."""
    write(newcomer(), ADVERT)
    return write(new, f"{ADVERT} @{user.username} #sale", reply_to=post.pk)


def told(account):
    delivery.deliver()
    lines = Notification.objects.filter(recipient_id=account.pk, count__gt=0).order_by("pk")
    return [line.summary or line.kind for line in lines]


def replies_to(post):
    return Api().ids(f"posts/{post.pk}/replies/"), counts.live([post.pk])[post.pk].replies


def undo_last(desk):
    staff.undo(desk, Decision.objects.latest("pk"))


def test_nobody_else_sees_or_hears_of_a_held_post(reply, post, user):
    assert replies_to(post) == ([], 0)
    assert Api(user).ids("posts/", tag="sale") == []
    assert reply.pk not in Api(user).ids("search/", q="watches")
    assert told(user) == told(post.author) == []
    for api in (Api(), Api(user)):
        error(api.get(f"posts/{reply.pk}/"), 404)
    error(Api(user).delete(f"posts/{reply.pk}/"), 404)
    assert browser(user).get(f"/posts/{reply.pk}/").status_code == 404
    assert "watches" not in browser(user).get("/posts/held/").text


def test_its_author_reads_it_and_may_delete_it_in_the_api(reply, new):
    api, path = Api(new), f"posts/{reply.pk}/"
    assert api.read(path)["held"]
    assert "waiting for a moderator" in api.read(path)["notice"]
    assert "waiting for a moderator" in error(api.patch(path, {"body": "Hi"}), 403)["message"]
    assert api.delete(path).status_code == 204
    error(api.get(path), 404)


def test_a_retry_answers_with_the_same_held_post(reply, new):
    key = {"Idempotency-Key": "k"}
    first, again = (Api(new).post("posts/", {"body": ADVERT}, headers=key) for _ in range(2))
    assert first.json()["held"]
    assert (again.status_code, again.json()) == (201, first.json())


@pytest.mark.parametrize("address", ["/posts/new/", "/posts/{}/reply/"])
def test_the_form_leads_to_the_held_post(new, post, address):
    write(newcomer(), ADVERT)
    client = browser(new)
    form = Form(client.get(address.format(post.pk)))
    for page in (form.send(body=ADVERT), form.send(body=ADVERT)):
        assert "This post is held" in page.text
        assert "Cheap watches" in page.text
    own = Post.objects.get(author=new)
    assert "This post is held" in client.get(f"/posts/{own.pk}/", follow=True).text
    assert "/posts/held/" in client.get(f"/users/{new.username}/").text
    client.post(f"/posts/{own.pk}/withdraw/", Form(page).hidden)
    assert Post.objects.get(author=new).deleted_at


def test_approving_publishes_and_only_then_notifies(desk, reply, post, user, new):
    staff.decide(desk, "approve", reply)
    assert replies_to(post) == ([reply.pk], 1)
    assert (told(user), told(post.author)) == (["mention"], ["reply"])
    assert told(new) == ["A moderator approved your post."]
    undo_last(desk)
    assert replies_to(post) == ([], 0)
    assert told(user) == []
    assert staff.listed(desk.get(HELD)) == [reply]


def test_rejecting_tells_the_author_and_can_be_undone(desk, reply, post, user, new):
    staff.decide(desk, "reject", reply)
    assert told(new) == ["A moderator did not approve your post."]
    assert (replies_to(post), told(user), staff.listed(desk.get(HELD))) == (([], 0), [], [])
    undo_last(desk)
    assert staff.listed(desk.get(HELD)) == [reply]


def test_restoring_does_not_publish_a_held_post(desk, reply):
    staff.decide(desk, "restore", reply)
    assert not Post.objects.get(pk=reply.pk).visible


def test_undoing_an_approval_leaves_a_post_that_was_hidden_since(desk, reply):
    staff.decide(desk, "approve", reply)
    approval = Decision.objects.get()
    staff.decide(desk, "hide", reply)
    staff.undo(desk, approval)
    assert not Post.objects.get(pk=reply.pk).visible


def test_approving_in_bulk_keeps_to_three_places(desk, new):
    written = [write(new, ADVERT) for _ in range(5)]
    page = desk.post(HELD, {"action": "approve", "_selected_action": [p.pk for p in written[1:]]})
    desk.post("/admin/decide/approve/", staff.Form(page).values | {"reason": "Fine"})
    assert Post.objects.filter(visible=True).count() == 5
    assert len(timelines.latest().ids) == 3


def test_trusting_lifts_the_limits_until_it_is_undone(desk, new):
    for _ in range(5):
        write(new)
    staff.decide(desk, "trust", new)
    assert write(new).visible
    assert (len(timelines.latest().ids), standing.flagged().count()) == (6, 0)
    undo_last(desk)
    assert (len(timelines.latest().ids), standing.flagged().count()) == (3, 1)
    assert standing.is_new(new.pk)


@pytest.mark.parametrize(("kind", "held_after"), [("suspend", 0), ("unflag", 1)])
def test_the_queues_are_counted_and_follow_decisions(desk, reply, new, kind, held_after):
    def waiting():
        overview = desk.get("/admin/").context
        listed = [len(staff.listed(desk.get(queue))) for queue in (HELD, FLAGGED)]
        assert [int(overview["held"]), int(overview["flagged"])] == listed
        return listed

    assert waiting() == [1, 1]
    staff.decide(desk, kind, new)
    assert waiting() == [held_after, 0]
    undo_last(desk)
    assert waiting() == [1, 1]


def test_members_cannot_open_the_queues():
    client = staff.signed_in(factories.user(is_staff=True))
    assert [client.get(queue).status_code for queue in (HELD, FLAGGED)] == [403, 403]


def test_its_images_are_for_its_author_and_moderators(reply, new, user, desk):
    address = addresses.full(pictures.stored(new, post=reply).key)
    clients = [browser(new), desk, browser(user), browser()]
    assert [client.get(address).status_code for client in clients] == [200, 200, 404, 404]


def test_an_export_and_an_import_do_not_publish_it(reply, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    exporting.run(tmp_path / "export")
    loading.run(tmp_path / "export", source="copy")
    assert not Post.objects.filter(body=reply.body, visible=True).exists()
    start_over()
    loading.run(tmp_path / "export", source="copy")
    assert not Post.objects.get(body=reply.body).visible
