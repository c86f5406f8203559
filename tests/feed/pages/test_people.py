import pytest

from feed.accounts import follows
from feed.models import Mute
from tests import factories
from tests.feed.pages.markup import Document, queries


def words(response):
    return " ".join(Document(response).text.split())


def test_a_profile_shows_its_totals_and_keeps_replies_in_a_tab(client, user, post):
    reply = factories.post(post.author, parent_id=post.pk)
    follows.add(follower_id=user.pk, followed_id=post.author_id)
    path = post.author.get_absolute_url()
    assert "1 post 0 likes received 1 follower 0 following" in words(client.get(path))
    assert Document(client.get(path)).post_ids == [post.pk]
    assert Document(client.get(f"{path}replies/")).post_ids == [reply.pk]


@pytest.mark.parametrize("kind", ["mute", "block"])
def test_the_button_hides_an_account_and_settings_take_it_back(member, post, kind):
    path = post.author.get_absolute_url()
    page = member.post(f"{path}{kind}/", {kind: "true"}, follow=True)
    assert f"You have {kind.rstrip('e')}ed @{post.author.username}" in words(page)
    assert Document(page).post_ids == Document(member.get("/")).post_ids == []
    [undo] = Document(member.get("/settings/muted/")).find("button", name=kind)
    member.post(undo["formaction"], {kind: undo["value"]})
    assert not Mute.objects.exists()


def test_only_its_owner_sees_who_follows_an_account_in_as_many_queries_at_any_size(member, user):
    counted = []
    for size in (1, 60):
        for fan in factories.users(size):
            follows.add(follower_id=fan.pk, followed_id=user.pk)
        counted.append(queries(member, "/followers/"))
    assert counted[0] == counted[1]
    page = Document(member.get("/followers/"))
    assert (len(page.find("button", name="following", value="true")), bool(page.next_page)) == (
        50,
        True,
    )
    member.logout()
    assert member.get("/followers/").status_code == 302


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("\u3164", False),
        ("\u200b", False),
        ("@boss", False),
        ("\uff20\u200bboss", False),
        ("Ada @ Acme", True),
    ],
)
def test_a_name_must_show_something_and_not_pass_for_another_account(member, user, name, saved):
    member.post("/settings/", {"display_name": name, "bio": ""})
    user.refresh_from_db()
    assert user.display_name == (name if saved else "")
