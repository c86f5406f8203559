"""The posts, authors and tags with the most likes, views or replies in a range.

Nothing has more in a range than it has in all. So candidates are read in the order of their
totals, and only until a total falls below the last row that the table has room for.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.conf import settings
from django.urls import reverse

from engagement import visibility
from engagement.storage import pagination, sql
from feed.models import User
from feed.posts import excerpts, text
from feed.stats import parts
from feed.stats.models import SORTS
from feed.stats.ranges import Range

Row = dict[str, Any]
TITLE = 100


class Order(NamedTuple):
    span: Range
    sort: str
    all_time: bool  # Totals stand in for the range, so what has no date is in them too.
    limit: int


SUMS = ", ".join(f"coalesce(sum({name}), 0)::bigint" for name in SORTS)
IN_RANGE = f"""(
    {parts.between("%(since)s::timestamptz", "%(until)s::timestamptz")}
) dated ({parts.COLUMNS})"""
MAY_BE_ACTIVE = "first_day <= %(last)s::date AND last_day >= %(first)s::date"

# One batch of candidates: each one's total, its key, its numbers, and whether it has a row.
POSTS = f"""
SELECT total, post_id, sums.*, %(all_time)s OR sums.likes + sums.views + sums.replies > 0
       OR engagement_day(created_at) BETWEEN %(first)s::date AND %(last)s::date
FROM (
    SELECT {{sort}} total, * FROM stats_countedpost
    WHERE {{whose}} AND ({{sort}}, post_id) < (%(below)s::bigint, %(below_key)s::bigint)
      AND ({{sort}}, post_id) > (%(above)s::bigint, %(above_key)s::bigint)
      AND (%(all_time)s OR {MAY_BE_ACTIVE})
    ORDER BY {{sort}} DESC, post_id DESC LIMIT %(size)s
) post, LATERAL (
    SELECT {SUMS} FROM (
        SELECT likes, views, replies FROM {IN_RANGE} WHERE NOT %(all_time)s
        UNION ALL
        SELECT post.likes, post.views, post.replies WHERE %(all_time)s
    ) parts
) sums (likes, views, replies)
"""
SUBJECTS = f"""
SELECT total, key, sums.*, true FROM (
    SELECT {{sort}} total, * FROM stats_subject
    WHERE kind = %(whose)s::varchar AND {{sort}} > 0
      AND ({{sort}}, key COLLATE "C") < (%(below)s::bigint, %(below_key)s::varchar)
      AND ({{sort}}, key COLLATE "C") > (%(above)s::bigint, %(above_key)s::varchar)
      AND (%(all_time)s OR {MAY_BE_ACTIVE})
    ORDER BY {{sort}} DESC, key COLLATE "C" DESC LIMIT %(size)s
) candidate, LATERAL (
    SELECT {SUMS} FROM (
        SELECT likes, views, replies FROM stats_sum
        WHERE summed AND NOT %(all_time)s AND subject = key AND NOT hourly
          AND start >= %(since)s::timestamptz AND start < %(until)s::timestamptz
        UNION ALL
        SELECT dated.likes, dated.views, dated.replies FROM (
            SELECT post_id FROM stats_countedpost
            WHERE NOT summed AND NOT %(all_time)s AND subjects @> ARRAY[key] AND {MAY_BE_ACTIVE}
            OFFSET 0
        ) post, LATERAL {IN_RANGE}
        UNION ALL
        SELECT candidate.likes, candidate.views, candidate.replies WHERE %(all_time)s
    ) parts
) sums (likes, views, replies)
"""


# The plan that suits the average author, of a few posts, would sort all of a large one's.
IN_INDEX_ORDER = "SELECT set_config('enable_sort', 'off', true)"


def _best(
    statement: str, whose: int | str, order: Order, *, least: int, after: Sequence[int] = ()
) -> list[tuple[int, Any, Row]]:
    """Up to `limit + 1` rows of at least `least`, each as its sorted number, its key and a Row."""
    span, wanted = order.span, order.limit + 1
    parameters: dict[str, Any] = {"whose": whose, "all_time": order.all_time}
    parameters |= {"since": span.since, "until": span.until, "first": span.first, "last": span.last}
    # Each bound is a total and a key. Zero is below every key, whether an id or a text.
    below, above, size = (sql.MAX_ID, "0"), (least, "0"), wanted
    best: list[tuple[int, Any, Row]] = []
    sql.prepared(IN_INDEX_ORDER)
    while True:
        bounds = dict(zip(("below", "below_key", "above", "above_key"), below + above, strict=True))
        batch = sql.prepared(statement, parameters | bounds | {"size": size})
        for _, key, *numbers, listed in batch:
            row = dict(zip(SORTS, numbers, strict=True))
            place = row[order.sort], key
            if listed and place[0] >= least and (not after or place < tuple(after)):
                best.append((*place, row))
        best = sorted(best, reverse=True)[:wanted]
        if len(batch) < size:
            return best
        below, size = min(row[:2] for row in batch), size * 4
        if len(best) == wanted:
            above = best[-1][:2]
            if below <= above:
                return best


def own_posts(author_id: int, order: Order, cursor: str | None) -> tuple[list[Row], str | None]:
    """Those that were written, liked, viewed or answered in the range, and the next cursor."""
    statement = POSTS.format(sort=order.sort, whose="author_id = %(whose)s::bigint")
    after = pagination.position(cursor, sql.MAX_ID, sql.MAX_ID) if cursor else ()
    best = _best(statement, author_id, order, least=0, after=after)
    cursor = pagination.next_cursor([row[:2] for row in best], order.limit)
    return _posts(best[: order.limit], None), cursor


def top_posts(source: str | None, order: Order) -> list[Row]:
    whose = f"scope = %(whose)s::varchar AND {order.sort} > 0"
    best = _best(POSTS.format(sort=order.sort, whose=whose), source or "", order, least=1)
    return _posts(best[: order.limit], source)


def top_authors(order: Order) -> list[Row]:
    found = {int(name): row for name, row in _top_subjects("author", order)}
    accounts = User.objects.filter(pk__in=found, is_active=True)
    names = {row[0]: row[1:] for row in accounts.values_list("pk", "username", "display_name")}
    return [
        {"username": names[pk][0], "display_name": names[pk][1], **row}
        for pk, row in found.items()
        if pk in names
    ]


def top_tags(source: str | None, order: Order) -> list[Row]:
    return [{"tag": name, **row} for name, row in _top_subjects(f"tag:{source or ''}", order)]


def _top_subjects(kind: str, order: Order) -> list[tuple[str, Row]]:
    best = _best(SUBJECTS.format(sort=order.sort), kind, order, least=1)
    return [(key.partition("/")[2], row) for _, key, row in best[: order.limit]]


NAMES = """
SELECT id, title, CASE title WHEN '' THEN left(html, 2000) END, left(body, 2000), url, external_id,
       parent_id, created_at
FROM feed_post post WHERE id = ANY((SELECT %(ids)s::bigint[])::bigint[]) AND {readable}
"""


def _posts(best: list[tuple[int, Any, Row]], source: str | None) -> list[Row]:
    """Those that are visible at this moment, with their names."""
    statement = NAMES.format(readable=visibility.readable(source))
    ids = sql.array(post_id for _, post_id, _ in best)
    found = {row[0]: row for row in sql.prepared(statement, {"ids": ids, "source": source})}
    return [_post(found[post_id], source) | row for _, post_id, row in best if post_id in found]


def _post(found: Sequence[Any], source: str | None) -> Row:
    pk, title, html, body, url, external_id, parent_id, created_at = found
    return {
        "id": pk,
        "external_id": external_id,
        "title": title or text.one_line(body if html is None else excerpts.words(html), TITLE),
        "url": url if source else settings.SITE_URL + reverse("post", args=[pk]),
        "reply_to": parent_id,
        "created_at": created_at,
    }
