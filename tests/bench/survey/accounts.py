"""An account's life, from signing up to its deletion."""

import hashlib
import io
import re
import secrets
import zipfile

from django.core import signing

from tests.bench.site import SECRET_KEY
from tests.bench.survey.client import Client
from tests.bench.survey.run import FEW_TIMES
from tests.stack import wait_for

FIRST, SECOND, THIRD = (f"a loaf left to rise for {hours} hours" for hours in (4, 8, 12))
EMAIL, NOTIFICATIONS = "/settings/email/", "/settings/notifications/"
INVITE = """
INSERT INTO joining_invitation (digest, hint, name, maker_name)
VALUES (%s, '', 'The survey', '') RETURNING id
"""


def measure(run, mail):
    members = [Client(run, name=run.new_name()) for _ in range(FEW_TIMES)]
    # Everyone takes a step before anyone takes the next, so that their mail is waited for once.
    for member in members:
        sign_up(run, member)
        change_address(run, member)
    for member in members:
        verify_address(run, member, mail)
        subscribe(run, member)
        change_settings(run, member)
        member.press("POST /logout/", to="/")
        member.submit("/reset/", {"email": address(member)}, to="/reset/sent/")
    for member in members:
        choose_password(member, mail)
        member.submit("/settings/delete/", {"password": THIRD}, to="/")
        assert not run.has("feed_user WHERE id = %s AND deleted_at IS NULL", member.account)
    accept_invitations(run)
    for reader in run.readers(FEW_TIMES):
        form = reader.open_form("/settings/download/")
        archive = reader.send("POST /settings/download/", form).body
        assert zipfile.ZipFile(io.BytesIO(archive)).namelist()


def address(member):
    return f"{member.name}@example.com"


def mailed(mail, member, pattern):
    """The match for a link in the mail to the member's address, once it has come."""

    def found():
        theirs = (one for one in list(mail.messages) if address(member) in one["To"])
        return re.search(pattern, "\n".join(one.get_body("plain").get_content() for one in theirs))

    return wait_for(found, 90, f"mail with {pattern}")


def sign_up(run, member):
    known = {"username": member.name, "password": FIRST}
    member.submit("/signup/", known | {"email": f"{member.name}@example.org"}, to="/")
    member.account = run.site.value("SELECT id FROM feed_user WHERE username = %s", member.name)
    member.press("POST /logout/", to="/")
    member.submit("/login/", known, to="/")


def accept_invitations(run):
    code = secrets.token_hex(16)
    invitation = run.site.value(INVITE, hashlib.sha256(code.encode()).digest())
    for _ in range(FEW_TIMES):
        guest = Client(run, name=run.new_name())
        form = {"username": guest.name, "password": FIRST, "email": address(guest)}
        guest.submit("/signup/{code}/", form, to="/", code=code)
    assert run.has("joining_invitation WHERE id = %s AND uses = %s", invitation, FEW_TIMES)


def change_address(run, member):
    member.press("POST /settings/email/send/", to=EMAIL)
    assert run.has("joining_verificationmail WHERE user_id = %s OFFSET 1", member.account)
    member.press("POST /settings/email/cancel/", to=EMAIL)
    assert not run.has("joining_pendingemail WHERE user_id = %s", member.account)
    member.submit(EMAIL, {"email": address(member), "password": FIRST}, to=EMAIL)


def verify_address(run, member, mail):
    token = mailed(mail, member, r"/verify/([^/\s]+)/")[1]
    member.submit("/verify/{token}/", {}, to="/verify/.*", token=token)
    assert run.has("feed_user WHERE id = %s AND email_verified", member.account)


def subscribe(run, member):
    subscription = ("notifications_subscription WHERE user_id = %s", member.account)
    member.press("POST /settings/notifications/mail/", {"mail": "true"}, to=NOTIFICATIONS)
    assert run.has(*subscription)
    # The real link comes only in a digest, which would be long in coming.
    signer = signing.Signer(key=SECRET_KEY, salt="unsubscribe", fallback_keys=[])
    token = signer.sign(str(member.account))
    for method in ("GET", "POST"):
        member.send(f"{method} /notifications/unsubscribe/{{token}}/", token=token)
    assert not run.has(*subscription)


def change_settings(run, member):
    profile = {"display_name": "A baker", "bio": "I bake on Sundays."}
    member.submit("/settings/", profile, to=f"/users/{member.name}/")
    form = member.open_form("/settings/tokens/") | {"name": "A script", "password": FIRST}
    member.send("POST /settings/tokens/", form)
    assert run.has("feed_apitoken WHERE user_id = %s", member.account)
    token = run.site.value("SELECT id FROM feed_apitoken WHERE user_id = %s", member.account)
    member.press("POST /settings/tokens/{id}/revoke/", to="/settings/tokens/", id=token)
    assert not run.has("feed_apitoken WHERE id = %s", token)
    form = {"old_password": FIRST, "new_password1": SECOND, "new_password2": SECOND}
    member.submit("/settings/password/", form, to="/settings/password/")


def choose_password(member, mail):
    user, token = mailed(mail, member, r"/reset/([\w-]+)/([\w-]+)/").groups()
    member.press("GET /reset/{user}/{token}/", to=".*/set-password/", user=user, token=token)
    form = {"new_password1": THIRD, "new_password2": THIRD}
    member.submit("/reset/{user}/set-password/", form, to="/", user=user)
