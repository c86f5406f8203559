"""What a moderator does, through the admin's own pages."""

from html.parser import HTMLParser

from django.contrib.auth.models import Group
from django.test import Client

from engagement import counts
from feed.moderation import confirming
from tests import factories


def moderator(username=None):
    user = factories.user(username, is_staff=True)
    user.groups.add(Group.objects.get(name="Moderators"))
    return user


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def decide(client, kind, *rows, reason="Against the rules", **form):
    ids = ",".join(str(row.pk) for row in rows)
    response = client.post(f"/admin/decide/{kind}/", {"ids": ids, "reason": reason, **form})
    assert response.status_code == 302
    return response


def confirmation(client, kind, *rows, **typed):
    """Open an action's confirmation. Returns a function that submits it as it was shown."""
    url = f"/admin/decide/{kind}/"
    page = client.get(url, {"ids": ",".join(str(row.pk) for row in rows)})
    form = Form(page).values | {"reason": "Decided", **typed}
    return lambda: client.post(url, form, follow=True)


def undo(client, decision):
    """Follow a decision's Undo link, and confirm."""
    page = client.get(confirming.undo_url(decision, back="/admin/"))
    return client.post(page.wsgi_request.path, Form(page).values | {"reason": "A mistake"})


def page_of(client, subject):
    return client.get(f"/admin/feed/{subject._meta.model_name}/{subject.pk}/change/")


def likes_of(post):
    """The number of likes, once every place has been seen to agree on it."""
    rows = post.likes.count()
    assert counts.live([post.pk])[post.pk].likes == rows
    assert counts.for_list([post.pk])[post.pk].likes == rows
    return rows


def listed(response):
    return response.context["cl"].result_list


class Form(HTMLParser):
    """The values that a browser would submit from a page, untouched."""

    def __init__(self, response):
        super().__init__()
        self.values, self._textarea = {}, None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        if tag == "textarea":
            self._textarea = name
        elif tag == "input" and (attributes["type"] != "checkbox" or "checked" in attributes):
            default = "on" if attributes["type"] == "checkbox" else ""
            self.values.setdefault(name, []).append(attributes.get("value", default))

    def handle_data(self, data):
        if self._textarea:
            self.values[self._textarea], self._textarea = data.removeprefix("\n"), None
