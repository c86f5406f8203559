"""The latest posts, of everyone or of one author, for feed readers."""

import re
from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.syndication.views import Feed
from django.http import Http404, HttpRequest
from django.urls import reverse
from django.utils.feedgenerator import Atom1Feed

from feed.accounts import accounts
from feed.models import User
from feed.posts import lists, text
from feed.posts.cards import Card

# A longer post is cut here, and its entry's link leads to the rest.
ENTRY_CHARACTERS = 4_000
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _xml(words: str) -> str:
    return _NOT_IN_XML.sub(" ", words)


class Posts(Feed):
    feed_type = Atom1Feed

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> User | None:
        if "username" not in kwargs:
            return None
        if author := accounts.find(kwargs["username"]):
            return author
        raise Http404

    def title(self, author: User | None) -> str:
        site = settings.SITE_NAME
        return _xml(f"{author.get_full_name()} on {site}") if author else site

    def link(self, author: User | None) -> str:
        return author.get_absolute_url() if author else reverse("latest")

    def items(self, author: User | None) -> list[Card]:
        paging = lists.Paging()
        return lists.latest(
            reader_id=None, author_id=author.pk if author else None, paging=paging
        ).cards

    def item_title(self, item: Card) -> Any:
        return _xml(text.headline(item))

    def item_description(self, item: Card) -> str:
        start = text.excerpt(item.body, ENTRY_CHARACTERS, lines=ENTRY_CHARACTERS)
        return text.paragraphs(_xml(start))

    def item_link(self, item: Card) -> str:
        return reverse("post", args=[item.id])

    def item_author_name(self, item: Card) -> str:
        return _xml(item.author.display_name or item.author.username)

    def item_pubdate(self, item: Card) -> datetime:
        return item.created_at

    def item_updateddate(self, item: Card) -> datetime:
        return item.edited_at or item.created_at
