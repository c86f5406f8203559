from feed.images import avatars, files
from feed.images.models import Image, Orphan
from tests import pictures


def test_a_new_avatar_replaces_the_old_one(user):
    old = pictures.avatar(user)
    new = avatars.replace(user_id=user.pk, file=pictures.upload())
    user.refresh_from_db()
    assert (user.avatar, new.width, new.height) == (new.key, 48, 48)
    assert list(Image.objects.all()) == [new]
    assert Orphan.objects.get().stem == old.stem
    assert files.read(new.stem)
