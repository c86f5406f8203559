import shutil

import pytest
from django.test import Client
from django.utils import timezone

from feed.images import addresses
from feed.models import Post, User
from feed.moderation import roles
from tests import factories, pictures


@pytest.fixture
def image(user):
    return pictures.stored(user, post=factories.post(user))


def who_sees(image):
    """Each reader asks for both files, and as a browser that has a copy. The answers agree."""
    moderator, seen = factories.user(), set()
    roles.appoint([moderator.pk])
    readers = {"guest": None, "member": factories.user(), "owner": image.owner, "mod": moderator}
    for name, reader in readers.items():
        client = Client()
        if reader:
            client.force_login(reader)
        answers = [
            client.get(addresses.full(image.key)),
            client.get(addresses.thumbnail(image.key)),
            client.get(addresses.full(image.key), headers={"If-None-Match": f'"{image.key}"'}),
        ]
        statuses = [answer.status_code for answer in answers]
        assert statuses in ([200, 200, 304], [404] * 3)
        seen |= {name} if 200 in statuses else set()
    return seen


def test_everyone_sees_a_visible_posts_image_and_an_avatar(image, user):
    assert who_sees(image) == who_sees(pictures.avatar(user)) == {"guest", "member", "owner", "mod"}


@pytest.mark.parametrize(
    ("model", "column", "expected"),
    [
        (Post, "hidden_at", {"mod"}),
        (Post, "deleted_at", set()),
        (User, "suspended_at", {"mod"}),
        (User, "deleted_at", set()),
    ],
)
def test_an_image_is_out_of_reach_as_soon_as_its_post_is(image, user, model, column, expected):
    avatar = pictures.avatar(user)
    model.objects.update(**{column: timezone.now()})
    assert who_sees(image) == expected
    if model is User:
        assert who_sees(avatar) == expected


def test_an_unattached_image_is_its_owners_alone(client, user):
    image = pictures.stored(user)
    assert who_sees(image) == {"owner"}
    url = addresses.full(image.key)
    assert client.get(url, headers=factories.bearer(user)).status_code == 200
    assert client.get(url, headers=factories.bearer(factories.user())).status_code == 404
    assert client.get(url, headers={"Authorization": "Bearer unknown"}).status_code == 404


def test_an_image_is_inert_and_no_shared_cache_keeps_it(client, image):
    headers = client.get(addresses.full(image.key)).headers
    assert headers["Content-Type"] == "image/webp"
    assert headers["Cache-Control"] == "private, no-cache"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


def test_revalidation_takes_one_query_and_no_file(
    client, user, image, folder, django_assert_num_queries
):
    client.force_login(user)
    url = addresses.thumbnail(image.key)
    etag = client.get(url)["ETag"]
    shutil.rmtree(folder)
    with django_assert_num_queries(1):
        assert client.get(url, headers={"If-None-Match": etag}).status_code == 304
    assert client.get(url).status_code == 503
