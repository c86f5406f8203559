import pytest
from django.core.exceptions import ValidationError

from feed import deletion
from feed.images import addresses, avatars, files
from feed.images.cleaning import Cleaned
from feed.images.models import Image
from feed.posts import posts
from tests import factories, pictures

PAGE = "/settings/picture/"


def test_a_member_replaces_and_removes_their_picture(client, user, folder):
    old = pictures.avatar(user)
    client.force_login(user)
    page = client.post(PAGE, {"file": pictures.upload()}, follow=True)
    user.refresh_from_db()
    new = Image.objects.get()
    assert (user.avatar, new.width, new.height) == (new.key, 48, 48)
    assert addresses.full(new.key) in page.text
    assert client.get(addresses.full(old.key)).status_code == 404

    assert "Remove picture" not in client.post(f"{PAGE}remove/", follow=True).text
    user.refresh_from_db()
    files.sweep()
    assert user.avatar == ""
    assert not list(folder.rglob("*.webp"))


@pytest.mark.parametrize(
    ("size", "message"), [(0, "empty"), (9, "not a JPEG"), (16 * 2**20, "larger than 15 MB")]
)
def test_a_bad_file_is_a_field_error_and_keeps_the_old_picture(client, user, size, message):
    old = pictures.avatar(user)
    client.force_login(user)
    assert message in client.post(PAGE, {"file": pictures.upload(bytes(size))}).text
    assert Image.objects.get() == old


def test_an_avatar_cannot_be_put_in_a_post(user):
    with pytest.raises(ValidationError, match="in use"):
        posts.create(author_id=user.pk, images=[{"id": pictures.avatar(user).pk, "alt": ""}])


def test_an_avatar_goes_with_its_account(user, folder):
    pictures.avatar(user)
    deletion.delete_account(user_id=user.pk)
    deletion.purge()
    files.sweep()
    assert not list(folder.rglob("*.webp"))


@pytest.mark.django_db(transaction=True)
def test_replacements_at_the_same_moment_leave_one_avatar(user):
    def install():
        image = files.write(Cleaned(1, 1, b"full", b"small"))
        image.owner = user
        avatars.install(image)

    factories.at_once(*[install] * 4)
    user.refresh_from_db()
    assert Image.objects.get().key == user.avatar
