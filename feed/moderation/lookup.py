"""The admin's search boxes. Each returns a bounded number of ids, found through an index."""

import re

from django.db import connection
from django.db.models import Q

from engagement import visibility
from engagement.storage import batches, sql
from feed.models import Post, User
from ranking.search import words

MATCHES = 100
HIDDEN_SEARCHED = 1_000

NUMBER = re.compile(r"#?([0-9]{1,18})")
POST_LINK = re.compile(r"\S*/posts?/([0-9]{1,18})(?:[/?#]\S*)?")
WHOLE_NAME = re.compile(r"(?:@|\S*/users/)([^/\s]+)\S*")

# In the order of the index, so that the match of a whole name comes first.
BY_NAME = """
SELECT id FROM feed_user WHERE upper(username) LIKE upper(%(start)s)
ORDER BY upper(username) USING ~<~ LIMIT %(most)s
"""


@batches.by_index()
def accounts(term: str, *, by_email: bool) -> list[int]:
    """By the start of a username, @username, a link to the profile, number or email address."""
    if whole := WHOLE_NAME.fullmatch(term):
        return _named(whole[1])
    start = f"{connection.ops.prep_for_like_query(term)}%"
    found = [pk for (pk,) in sql.rows(BY_NAME, {"start": start, "most": MATCHES})]
    if number := NUMBER.fullmatch(term):
        found.append(int(number[1]))
    if by_email and "@" in term:
        found += User.objects.filter(email__iexact=term).values_list("pk", flat=True)[:MATCHES]
    return found


def posts(term: str) -> list[int]:
    """By number, link, @author or words."""
    if link := POST_LINK.fullmatch(term):
        return [int(link[1])]
    if whole := WHOLE_NAME.fullmatch(term):
        return [post_id for author_id in _named(whole[1]) for post_id in _by_author(author_id)]
    found = words.with_every_term(words.parse(term)) + _hidden_with(term)
    if number := NUMBER.fullmatch(term):
        found.append(int(number[1]))
    return found


def _named(username: str) -> list[int]:
    return list(User.objects.filter(username__iexact=username).values_list("pk", flat=True))


@batches.by_index()
def _by_author(author_id: int) -> list[int]:
    theirs = batches.under(Post.objects.order_by("-created_at"), "author_id", author_id)
    return list(theirs.values_list("pk", flat=True)[:MATCHES])


UNREADABLE = f"""
SELECT id FROM feed_post post WHERE NOT ({visibility.READABLE}) ORDER BY id DESC LIMIT %(most)s
"""


@batches.by_index()
def _hidden_with(text: str) -> list[int]:
    """The site's search knows only visible posts, so the latest of the others are read here."""
    latest = [pk for (pk,) in sql.rows(UNREADABLE, {"most": HIDDEN_SEARCHED})]
    matches = Post.objects.filter(Q(title__icontains=text) | Q(body__icontains=text), pk__in=latest)
    return list(matches.values_list("pk", flat=True)[:MATCHES])
