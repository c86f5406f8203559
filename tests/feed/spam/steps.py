import random
import string
from datetime import timedelta

from django.db.models import F

from feed.models import User
from feed.posts import posts
from feed.spam.models import Fingerprint, Use
from tests import factories
from tests.feed.pages.browsing import Form, browser

ADVERT = "Cheap watches, the best prices anywhere, shipped today: https://watches.example/buy"

_letters = random.Random(1)


def words():
    """A text that is like no other."""
    return " ".join("".join(_letters.choices(string.ascii_lowercase, k=6)) for _ in range(8))


def sign_up(username):
    """An account made on the sign-up page, and its browser."""
    client = browser()
    Form(client.get("/signup/")).send(username=username, password=factories.PASSWORD)
    return User.objects.get(username=username), client


def newcomer():
    return factories.user(signed_up=True)


def write(author, body=None, **content):
    post = posts.create(author_id=author.pk, body=body or words(), **content)
    post.refresh_from_db()
    return post


def let_pass(**duration):
    for model in (User, Use, Fingerprint):
        model.objects.update(created_at=F("created_at") - timedelta(**duration))
