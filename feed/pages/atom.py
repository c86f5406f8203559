"""The latest posts, of everyone, of one author or with one tag, for feed readers."""

import hashlib
import re
import time
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.syndication.views import Feed
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.cache import get_conditional_response
from django.utils.feedgenerator import Atom1Feed
from django.utils.http import http_date

from engagement.storage import redis
from feed.accounts import accounts
from feed.http.links import origin
from feed.posts import entries, lists, tags, text, timelines
from feed.posts.cards import Card
from feed.site import current

REMEMBER_SECONDS = 7 * 24 * 3600

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

# The posts' own dates cannot tell when a feed changed: removing the newest would turn them back.
# So each new version is dated when it is first served, and at least a second after the last.
_DATE_VERSION = redis.Script("""
local version, since = unpack(redis.call('HMGET', KEYS[1], 'version', 'since'))
if version ~= ARGV[1] then
    since = math.max(tonumber(ARGV[2]), (tonumber(since) or 0) + 1)
    if not version and ARGV[4] == '0' then return false end
    redis.call('HSET', KEYS[1], 'version', ARGV[1], 'since', since)
end
redis.call('EXPIRE', KEYS[1], ARGV[3])
return tonumber(since)
""")


def _xml(words: str) -> str:
    return _NOT_IN_XML.sub(" ", words)


class Entry(NamedTuple):
    card: Card
    html: str


class Subject(NamedTuple):
    title: str
    path: str
    entries: list[Entry]


class _Atom(Atom1Feed):
    def latest_post_date(self) -> datetime:
        """An empty feed would be dated now, and so never be the same twice."""
        return super().latest_post_date() if self.items else timelines.EPOCH


class Posts(Feed):
    feed_type = _Atom

    def __call__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Answers 304 only if the feed is, byte for byte, the one that the reader has."""
        subject = self.get_object(request, *args, **kwargs)
        response = HttpResponse(content_type=_Atom.content_type)
        self.get_feed(subject, request).write(response, "utf-8")
        response["ETag"] = etag = f'"{hashlib.sha256(response.content).hexdigest()[:32]}"'
        key = redis.prefix("atom") + request.build_absolute_uri(request.path)
        try:
            # Anyone can make up tags, so a feed is remembered only once it has had an entry.
            since = _DATE_VERSION(
                [key], etag, int(time.time()), REMEMBER_SECONDS, len(subject.entries)
            )
        except redis.RedisUnavailable:
            since = None
        if since:
            response["Last-Modified"] = http_date(since)
        return get_conditional_response(request, etag, since, response) or response

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Subject:
        title, path, author_id, tag = current.site().display_name, reverse("latest"), None, None
        if "username" in kwargs:
            if not (author := accounts.find(kwargs["username"])):
                raise Http404
            title, path = f"{author.get_full_name()} on {title}", author.get_absolute_url()
            author_id = author.pk
        elif "tag" in kwargs:
            if not tags.is_valid(tag := tags.key(kwargs["tag"])):
                raise Http404
            title, path = f"#{tag} on {title}", tags.path(tag)
        paging = lists.Paging(excerpts=True)
        cards = lists.latest(reader_id=None, author_id=author_id, tag=tag, paging=paging).cards
        bodies = entries.for_cards(cards, origin=origin(request))
        return Subject(title, path, list(map(Entry, cards, bodies)))

    def title(self, subject: Subject) -> str:
        return _xml(subject.title)

    def subtitle(self) -> str | None:
        return _xml(current.site().description) or None

    def link(self, subject: Subject) -> str:
        return subject.path

    def items(self, subject: Subject) -> list[Entry]:
        return subject.entries

    def item_title(self, item: Entry) -> Any:
        return _xml(text.headline(item.card))

    def item_description(self, item: Entry) -> str:
        return _xml(item.html)

    def item_link(self, item: Entry) -> str:
        return reverse("post", args=[item.card.id])

    def item_author_name(self, item: Entry) -> str:
        return _xml(item.card.author.display_name or item.card.author.username)

    def item_pubdate(self, item: Entry) -> datetime:
        return item.card.created_at

    def item_updateddate(self, item: Entry) -> datetime:
        return item.card.edited_at or item.card.created_at
