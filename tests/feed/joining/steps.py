"""What a visitor does to get in."""

import re
import time

from django.contrib.auth import get_user
from django.test import Client

from tests.factories import PASSWORD

ADDRESS = "ada@example.org"
NEW = {"new_password1": "a new long phrase", "new_password2": "a new long phrase"}


def sign_up(username, at="/signup/", **more):
    return Client().post(at, {"username": username, "password": PASSWORD} | more, follow=True)


def sign_in(name, password=PASSWORD):
    return Client().post("/login/", {"username": name, "password": password}, follow=True)


def who(response):
    """The username that this response's client is signed in with, or ""."""
    return get_user(response.client).username


def link_in(text):
    return re.search(r"http://testserver(/[^\s<]+)", text)[1]


def ask_for_reset(name):
    return Client().post("/reset/", {"email": name}, follow=True)


def choose_password(link):
    client = Client()
    return client.post(client.get(link).url, NEW, follow=True)


def days_pass(monkeypatch, days):
    later = time.time() + days * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
