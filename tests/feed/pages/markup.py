"""Reading a page the way a browser would, not by its spelling."""

from html.parser import HTMLParser

from django.db import connection
from django.test.utils import CaptureQueriesContext


class Document(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source if isinstance(source, str) else source.text)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, tag, **wanted):
        return [
            attributes
            for name, attributes in self.elements
            if name == tag and wanted.items() <= attributes.items()
        ]

    @property
    def post_ids(self):
        return [int(card["data-post"]) for card in self.find("article")]

    @property
    def likes(self):
        """Each card's count, and whether the reader likes it."""
        buttons = self.find("button", **{"class": "like"})
        return [(int(one["data-likes"]), one["aria-pressed"] == "true") for one in buttons]

    @property
    def next_page(self):
        return next((link["href"] for link in self.find("a", rel="next")), None)


def pages(client, path):
    """Every page of a list, by its own links."""
    query = ""
    while query is not None:
        response = client.get(path.partition("?")[0] + query if query else path)
        assert response.status_code == 200
        yield (document := Document(response))
        query = document.next_page


def queries(client, path):
    with CaptureQueriesContext(connection) as captured:
        assert client.get(path).status_code == 200
    return len(captured)
