import pytest
from django.core.exceptions import ValidationError
from django.db.models.functions import Now

from engagement.storage.pagination import PAGE_SIZE
from feed.models import Mute, Post
from feed.moderation.models import Decision
from feed.site import current, pins
from tests import factories
from tests.feed.moderation import staff
from tests.feed.pages.markup import Document

pytestmark = pytest.mark.django_db


def shown(response):
    return Document(response).post_ids


def test_pins_lead_the_first_page_and_are_not_repeated(client):
    ids = [post.pk for post in factories.posts(PAGE_SIZE + 1)]
    pins.add(post_ids=[ids[0]])
    pins.add(post_ids=[ids[5]])
    first = client.get("/")
    assert shown(first) == [ids[5], ids[0], *(pk for pk in ids[:0:-1] if pk != ids[5])]
    assert first.text.count('class="pinned"') == 2
    second = client.get("/" + Document(first).next_page)
    assert shown(second) == []
    assert "removed" not in second.text
    assert [post["id"] for post in client.get("/api/v1/posts/").json()["results"]] == ids[:0:-1]


@pytest.mark.parametrize(
    "change", [{"hidden_at": Now()}, {"deleted_at": Now()}, {"author_suspended": True}]
)
def test_a_pin_goes_out_of_sight_with_its_post(client, post, change):
    pins.add(post_ids=[post.pk])
    assert shown(client.get("/")) == [post.pk]
    Post.objects.update(**change)
    assert shown(client.get("/")) == []


def test_a_pin_respects_mutes(client, user, post):
    pins.add(post_ids=[post.pk])
    Mute.objects.create(user=user, target=post.author, kind="mute")
    client.force_login(user)
    assert shown(client.get("/")) == []


def test_without_pins_there_is_no_query_for_them(post, django_assert_num_queries):
    pins.add(post_ids=[post.pk])
    pins.remove(post_ids=[post.pk])
    current.site()
    with django_assert_num_queries(0):
        assert pins.listed(reader_id=None) == []


def test_a_restored_pin_past_the_limit_goes_back_into_the_list(client):
    oldest, *others = [post.pk for post in factories.posts(pins.MAX_PINS + 1)]
    pins.add(post_ids=[oldest])
    Post.objects.filter(pk=oldest).update(hidden_at=Now())
    pins.add(post_ids=others)
    Post.objects.update(hidden_at=None)
    page = client.get("/")
    assert (page.text.count('class="pinned"'), shown(page)[-1]) == (pins.MAX_PINS, oldest)


def test_only_a_few_posts_can_be_pinned():
    *ids, extra = [post.pk for post in factories.posts(pins.MAX_PINS + 1)]
    pins.add(post_ids=ids)
    with pytest.raises(ValidationError, match="Unpin one first"):
        pins.add(post_ids=[extra])
    assert pins.listed(reader_id=None) == ids[::-1]


def test_a_moderator_pins_and_unpins_any_visible_post_and_the_log_has_it(
    desk, moderator, superuser
):
    own, announcement = factories.post(moderator), factories.post(superuser)
    assert "/admin/decide/pin/" in staff.page_of(desk, own).text
    hidden, reply = factories.post(hidden_at=Now()), factories.post(parent_id=own.pk)
    staff.decide(desk, "pin", own, announcement, hidden, reply)
    assert set(current.pinned_ids()) == {own.pk, announcement.pk}
    assert "/admin/decide/pin/" not in staff.page_of(desk, own).text
    staff.decide(desk, "unpin", own)
    assert current.pinned_ids() == (announcement.pk,)
    assert list(Decision.objects.order_by("pk").values_list("kind", "size")) == [
        ("pin", 2),
        ("unpin", 1),
    ]


def test_one_pin_too_many_is_explained_and_not_logged(desk):
    page = staff.confirmation(desk, "pin", *factories.posts(pins.MAX_PINS + 1))()
    assert "Unpin one first" in page.text
    assert not Decision.objects.exists()
