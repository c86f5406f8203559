import io
import re
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db.models.functions import Now
from PIL import Image as Picture

from feed.conflicts import EditConflict
from feed.images import files, tasks
from feed.images.models import Image
from feed.models import User
from feed.site import current, editing
from tests import factories, pictures
from tests.feed.moderation.staff import Form

URL = "/admin/site/site/"


def opened(desk):
    return submitter(desk, desk.get(URL))


def submitter(desk, page):
    """A function that submits the page's form with these changes, as a browser would."""
    values = Form(page).values | {"joining": page.context["form"]["joining"].value()}
    del values["file"]
    return lambda **typed: desk.post(URL, values | typed)


def test_only_a_superuser_may_edit(desk, top_desk, client):
    assert URL in top_desk.get("/admin/").text
    assert URL not in desk.get("/admin/").text
    assert desk.get(URL).status_code == desk.post(URL, {"name": "Mine"}).status_code == 403
    assert client.post(URL, {"name": "Mine"}).status_code == 302
    assert current.stored().name == ""


def test_what_was_left_alone_goes_on_following_the_defaults(top_desk):
    assert opened(top_desk)(name=" Hop\r\nTalk ", rules="\u200b").status_code == 302
    site = current.stored()
    assert (site.name, site.joining, site.accent, site.rules) == ("Hop Talk", "", "", "")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("accent", "red"),
        ("accent", "#12345}"),
        ("joining", "maybe"),
        ("name", "n" * 61),
        ("rules", "a\0b"),
        ("file", pictures.upload(b"<svg></svg>", "logo.svg")),
    ],
)
def test_a_bad_value_saves_nothing_and_keeps_what_was_typed(top_desk, field, value):
    page = opened(top_desk)(about="Typed with care", **{field: value})
    assert list(page.context["form"].errors) == [field]
    assert Form(page).values["about"] == "Typed with care"
    assert current.stored().about == ""


def test_two_owners_who_change_different_settings_both_succeed(top_desk):
    current.change(rules="One\nTwo")
    first, second = opened(top_desk), opened(top_desk)
    assert first(rules="One\r\nThree", joining="closed").status_code == 302
    assert second(rules="One\r\nTwo", name="Hop Talk").status_code == 302
    site = current.stored()
    assert (site.rules, site.joining, site.name) == ("One\nThree", "closed", "Hop Talk")


def test_an_owner_is_shown_a_change_before_replacing_it(top_desk):
    first, second = opened(top_desk), opened(top_desk)
    assert first(rules="Be kind").status_code == first(rules="Be kind").status_code == 302
    page = second(rules="Be brief", name="Hop Talk")
    assert "Be kind" in page.text
    assert (current.stored().rules, current.stored().name) == ("Be kind", "")
    assert submitter(top_desk, page)().status_code == 302
    assert (current.stored().rules, current.stored().name) == ("Be brief", "Hop Talk")


@pytest.mark.django_db(transaction=True)
def test_of_two_first_saves_at_the_same_moment_one_is_refused(user):
    seen = editing.values(current.stored())

    def save(name):
        try:
            editing.save(user_id=user.pk, seen=seen, wanted={"name": name})
        except EditConflict:
            return None
        return name

    saved = factories.at_once(lambda: save("One"), lambda: save("Two"))
    assert list(filter(None, saved)) == [current.stored().name]


def test_a_logo_is_cleaned_shown_and_kept_until_it_is_replaced(top_desk, superuser, client):
    large = pictures.photo() + bytes(2**20)
    assert opened(top_desk)(file=pictures.upload(large)).status_code == 302
    first = current.stored().logo
    address = f"/site/logo-{first.key}.webp"
    assert re.findall(rf'<(\w+) [^>]*{address}"', client.get("/").text) == ["link", "meta", "img"]
    assert client.get("/favicon.ico").url == address
    served = client.get(address)
    assert "public" in served["Cache-Control"]
    assert Picture.open(io.BytesIO(served.content)).size == (64, 48)
    assert pictures.SECRET not in served.content

    stale = opened(top_desk)
    opened(top_desk)(file=pictures.upload())
    assert "Another picture" in stale(remove_logo="on").text
    User.objects.filter(pk=superuser.pk).delete()
    Image.objects.update(created_at=Now() - timedelta(days=30))
    tasks.sweep()
    assert client.get(address).status_code == 404
    assert not default_storage.exists(files.name(first.stem))
    assert client.get("/favicon.ico", follow=True)["Content-Type"] == "image/webp"


def test_removing_the_logo_deletes_its_image(top_desk, superuser):
    logo = pictures.stored(superuser, owner_id=None)
    current.change(logo=logo)
    assert opened(top_desk)(remove_logo="on").status_code == 302
    assert current.stored().logo is None
    assert not Image.objects.exists()


def test_a_members_image_is_not_served_as_a_logo(client, user):
    assert client.get(f"/site/logo-{pictures.stored(user).key}.webp").status_code == 404
