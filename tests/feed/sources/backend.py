from urllib.parse import urlencode

from feed.sources import tallies
from tests import factories
from tests.feed.api.client import Api


def like(item, reader, at=None):
    return {"type": "like", "item": item, "reader": reader, "at": at and at.isoformat()}


def unlike(*arguments):
    return like(*arguments) | {"type": "unlike"}


def view(item, viewer, at=None):
    return {"type": "view", "item": item, "viewer": viewer, "at": at and at.isoformat()}


class Backend(Api):
    """A source's backend, with its key. Paths are under `sources/NAME/`."""

    def __init__(self, name):
        super().__init__(headers=factories.key(name))
        self.name = name

    def request(self, method, path, *arguments, **options):
        path = path if "://" in path else f"sources/{self.name}/{path}"
        return super().request(method, path, *arguments, **options)

    def send(self, *events):
        response = self.post("events/", {"events": events})
        assert response.status_code == 200, response.content
        return response.json()

    def save(self, *items):
        response = self.post("items/", {"items": items})
        assert response.status_code == 200, response.content
        return response.json()

    def remove(self, path, external_id):
        assert self.delete(f"{path}?{urlencode({'id': external_id})}").status_code == 204

    def counts(self, item, reader=None):
        """Its likes and views, and whether the reader likes it."""
        [tally] = tallies.read(self.name, [item], reader=reader)
        return tally["like_count"], tally["view_count"], tally["liked"]

    def listed(self, path, **query):
        return [card["external_id"] for card in self.read(path, **query)["results"]]
