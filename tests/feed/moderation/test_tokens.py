from feed.accounts import tokens
from feed.models import ApiToken
from feed.moderation.models import Entry
from tests.feed.moderation.staff import confirmation, listed

TOKENS = "/admin/feed/apitoken/"


def test_a_superuser_lists_and_revokes_service_tokens_on_record(top_desk, superuser, user):
    service, personal = (tokens.issue(user_id=user.pk, service=flag) for flag in (True, False))
    page = top_desk.get(TOKENS)
    assert [token.hint for token in listed(page)] == [service[:8]]
    assert service not in page.text

    submit = confirmation(top_desk, "revoke-token", *ApiToken.objects.all())
    assert "Revoked 1 service token." in submit().text

    assert tokens.find(personal)
    assert not tokens.find(service)
    entry = Entry.objects.get()
    assert (entry.moderator_id, entry.account_id) == (superuser.pk, user.pk)
    assert service[:8] in top_desk.get("/admin/moderation/entry/").text


def test_a_moderator_can_neither_list_nor_revoke_them(desk, user):
    service = tokens.issue(user_id=user.pk, service=True)
    form = {"ids": ApiToken.objects.get().pk, "reason": "Mine"}

    assert TOKENS not in desk.get("/admin/").text
    assert desk.get(TOKENS).status_code == 403
    assert desk.post("/admin/decide/revoke-token/", form).status_code == 403
    assert tokens.find(service)
