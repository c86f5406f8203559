"""Sending a page's form as a browser does: with its hidden fields, its origin and its token."""

from django.test import Client

from tests.factories import PASSWORD
from tests.feed.pages.markup import Document


def browser(user=None):
    client = Client(enforce_csrf_checks=True, headers={"Origin": "http://testserver"})
    if user:
        client.force_login(user)
    return client


class Form:
    def __init__(self, response):
        self.client, self.address = response.client, response.wsgi_request.get_full_path()
        inputs = Document(response).find("input", type="hidden")
        self.hidden = {field["name"]: field.get("value", "") for field in inputs}

    def send(self, headers=None, **typed):
        return self.client.post(self.address, self.hidden | typed, follow=True, headers=headers)


def sign_in(page, user):
    return Form(page).send(username=user.username, password=PASSWORD)
