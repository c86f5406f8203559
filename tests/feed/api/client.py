from django.test import Client

from tests import factories


class Api:
    """A client that speaks JSON under /api/v1/, as a browser would: signed out, or with a token."""

    def __init__(self, user=None, *, service=False, headers=None):
        self.user = user
        self.headers = {"User-Agent": factories.BROWSER} | (headers or {})
        if user:
            self.headers |= factories.bearer(user, service=service)

    def request(self, method, path, data=None, *, headers=None, **options):
        client = Client(enforce_csrf_checks=True, headers=self.headers | (headers or {}))
        if method not in ("get", "head"):
            options.setdefault("content_type", "application/json")
            data = "" if data is None else data
        url = path if "://" in path else f"/api/v1/{path}"
        return getattr(client, method)(url, data, **options)

    def __getattr__(self, method):
        return lambda *arguments, **options: self.request(method, *arguments, **options)

    def read(self, path, **query):
        response = self.get(path, query)
        assert response.status_code == 200, response.content
        return response.json()

    def ids(self, path, **query):
        return [card["id"] for card in self.read(path, **query)["results"]]

    def pages(self, path, **query):
        """Each page's results, following `next` to the end."""
        page = self.read(path, **query)
        yield page["results"]
        while page["next"]:
            page = self.read(page["next"])
            yield page["results"]

    def view(self, *posts, **options):
        """Report views, and return how many were recorded."""
        response = self.post("views/", {"posts": [post.pk for post in posts]}, **options)
        assert response.status_code == 200, response.content
        return response.json()["recorded"]

    def live(self, post):
        card = self.read(f"posts/{post.pk}/")
        return card["like_count"], card["view_count"]


def error(response, status):
    """The error in an answer that must have this status and the one shape."""
    assert response.status_code == status, response.content
    assert response["Content-Type"] == "application/json"
    assert response.json().keys() == {"error"}
    assert response.json()["error"].keys() == {"code", "message", "fields"}
    return response.json()["error"]
