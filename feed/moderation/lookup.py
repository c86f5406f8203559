"""The admin's search boxes. Each returns a bounded number of ids, found through an index."""

import re

from django.conf import settings
from django.db import connection
from django.db.models import Q
from django.http.request import split_domain_port, validate_host

from engagement import visibility
from engagement.storage import batches, sql
from feed.models import Post, User
from ranking.search import phrases, words

MATCHES = 100
HIDDEN_SEARCHED = 1_000
INDEX_MATCHES = 10_000

NUMBER = re.compile(r"#?([0-9]{1,18})")
LINK = re.compile(r"(?:(?:https?:)?//)?(?P<host>[^/\s]*)(?P<path>/[^?#\s]*)\S*", re.IGNORECASE)
POST_PATH = re.compile(r"/(?:posts|api/v1/posts|admin/feed/post)/([0-9]{1,18})(?:/.*)?")
PROFILE_PATH = re.compile(r"/(?:api/v1/)?users/([^/]+).*")
HANDLE = re.compile(r"@([^/\s]+)")

# In the order of the index, so that the match of a whole name comes first. Sources' readers,
# whose names start with ~, lie beyond the range that it reads.
BY_NAME = """
SELECT id FROM feed_user WHERE upper(username) LIKE upper(%(start)s) AND NOT unlisted
  AND upper(username) ~<~ '~'
ORDER BY upper(username) USING ~<~ LIMIT %(most)s
"""


@batches.by_index()
def accounts(term: str, *, by_email: bool) -> list[int]:
    """By the start of a username, @username, a link to the profile, number or email address."""
    if whole := _whole_name(term):
        return _named(whole[1])
    start = f"{connection.ops.prep_for_like_query(term)}%"
    found = [pk for (pk,) in sql.rows(BY_NAME, {"start": start, "most": MATCHES})]
    if number := NUMBER.fullmatch(term):
        found.append(int(number[1]))
    if by_email and "@" in term:
        found += User.objects.filter(email__iexact=term).values_list("pk", flat=True)[:MATCHES]
    return found


def posts(term: str) -> list[int]:
    """By number, link, @author or words. A link to another site is searched for as words."""
    if link := POST_PATH.fullmatch(_own_path(term)):
        return [int(link[1])]
    if whole := _whole_name(term):
        return [post_id for author_id in _named(whole[1]) for post_id in _by_author(author_id)]
    parsed = words.parse(term)
    found = words.with_every_term(parsed) + _hidden_with(term, parsed)
    if number := NUMBER.fullmatch(term):
        found.append(int(number[1]))
    return found


def _own_path(term: str) -> str:
    """The path of a link to this site, or ""."""
    if link := LINK.fullmatch(term):
        domain, _ = split_domain_port(link["host"])
        if not link["host"] or validate_host(domain, map(str, settings.ALLOWED_HOSTS)):
            return link["path"]
    return ""


def _whole_name(term: str) -> re.Match[str] | None:
    return HANDLE.fullmatch(term) or PROFILE_PATH.fullmatch(_own_path(term))


def _named(username: str) -> list[int]:
    return list(User.objects.filter(username__iexact=username).values_list("pk", flat=True))


@batches.by_index()
def _by_author(author_id: int) -> list[int]:
    theirs = batches.under(Post.objects.order_by("-created_at"), "author_id", author_id)
    return list(theirs.values_list("pk", flat=True)[:MATCHES])


UNREADABLE = f"""
SELECT id FROM feed_post post WHERE NOT {visibility.VISIBLE} AND NOT unlisted
ORDER BY id DESC LIMIT %(most)s
"""
# The index finds rare words at any age. It gives common ones in no order, so the latest posts out
# of sight are read as well.
UNREADABLE_WITH_TERMS = f"""
SELECT post_id FROM unnest((SELECT ranking_with_terms(%(terms)s::tsquery, %(matches)s))) post_id
WHERE NOT {visibility.by_id(f"{visibility.VISIBLE} OR post.unlisted", "post_id")}
UNION
SELECT post_id FROM unnest(%(latest)s::bigint[]) latest (post_id)
WHERE (SELECT words @@ %(terms)s::tsquery FROM ranking_wording WHERE post_id = latest.post_id)
ORDER BY 1 DESC
"""


@batches.by_index()
def _hidden_with(text: str, parsed: words.Words) -> list[int]:
    """The site's search gives only visible posts. These have the words, or the text as typed."""
    latest = [pk for (pk,) in sql.rows(UNREADABLE, {"most": HIDDEN_SEARCHED})]
    as_typed = Post.objects.filter(
        Q(title__icontains=text) | Q(body__icontains=text), pk__in=latest
    )
    found = list(as_typed.values_list("pk", flat=True))
    if parsed.terms:
        parameters = {
            # A term holds no punctuation, so none can end its quotes.
            "terms": " & ".join(f"'{term}'" for term in parsed.terms),
            "latest": sql.array(latest),
            "matches": INDEX_MATCHES,
            "wanted": MATCHES,
        }
        found += phrases.check(UNREADABLE_WITH_TERMS, parameters, parsed.phrases)[0]
    return sorted(set(found), reverse=True)[:MATCHES]
