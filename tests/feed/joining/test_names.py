import pytest
from hypothesis import given
from hypothesis import strategies as st

from feed.accounts import accounts
from feed.joining import names
from feed.models import User
from feed.site import current
from tests import factories
from tests.feed.joining.steps import sign_up, who
from tests.feed.moderation.staff import signed_in

SITE = ("The Garden Club", "Tallyfeed")
RESERVED = """admin Adm1n ad_min ADMlN 4dmin adrnin a.d.m.i.n admin2 _admin_ admins aadmin admin_ada
AdaAdmin moderator M0derat0r mod mods mod_team support supp0rt Support-Team site_support helpdesk
root staff system official no-reply tallyfeed TaIIyfeed tallyfeed_help the_real_tallyfeed
garden_club GardenClubStaff"""
RESERVED_SHOWN = [
    "Ada (moderator)",
    "\u0410dm\u0456n",
    "\uff21\uff44\uff4d\uff49\uff4e",
    "Ad\u200bmin",
    "Ádmîn",
    "adm!n",
    "@dmin",
    "Support!",
    "\U0001f6e1 The Garden Club Team",
    "\u1d00\u1d05\u1d0d\u026a\u0274",
]
ORDINARY = """badminton Padmini modest model mood stafford supporter lifesupport rooted helpful
steam gardener garden tally moderate admiral ada the real 1234 _"""
ORDINARY_SHOWN = ["Chad Min", "Ahmad Minhas", "Team Rocket", "Badminton fan", "עדה", "Мария", ""]


def test_staff_like_names_are_reserved_in_any_spelling():
    given = [*RESERVED.split(), *RESERVED_SHOWN]
    assert [name for name in given if not names.is_reserved(name, site_names=SITE)] == []


def test_ordinary_names_pass():
    given = [*ORDINARY.split(), *ORDINARY_SHOWN]
    assert [name for name in given if names.is_reserved(name, site_names=SITE)] == []


@given(st.sampled_from(names.ROLES.split()), st.data())
def test_no_separator_or_letter_case_frees_a_name(word, data):
    spelled = "".join(
        data.draw(st.sampled_from([letter, letter.upper()]))
        + data.draw(st.sampled_from(["", "_", ".", "-", " ", "\u200d"]))
        for letter in word
    )
    assert names.is_reserved(spelled, site_names=SITE)


def test_sign_up_refuses_a_reserved_name_that_an_operator_can_make(db):
    current.change(name="Seed Swap")
    for name in ("Adm1n", "seed_swap"):
        assert "is reserved" in sign_up(name).text
    assert who(sign_up("badminton")) == "badminton"
    accounts.create(username="admin")
    assert dict(User.objects.values_list("username", "signed_up")) == {
        "badminton": True,
        "admin": False,
    }


@pytest.mark.parametrize(
    ("fields", "saved"),
    [({}, False), ({"is_staff": True}, True), ({"display_name": "Moderator"}, True)],
)
def test_only_staff_can_take_a_reserved_display_name(db, fields, saved):
    client = signed_in(factories.user(**fields))
    page = client.post("/settings/", {"display_name": "Moderator", "bio": "New"}, follow=True)
    assert ("is reserved" not in page.text, User.objects.get().bio == "New") == (saved, saved)
