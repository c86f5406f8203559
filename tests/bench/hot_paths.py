"""Likes, views and feeds, against the usual Django ways."""

import random
import time
from functools import partial

from tests.bench.load import CLIENTS, http, in_turns, replay
from tests.bench.report import Row
from tests.bench.site import READERS, SERVICE_TOKEN, device, with_session, with_token

EVERYONE = range(1, READERS + 1)
LIKE_BASELINES = {"a": "a, Redis counter", "b": "b, counter column", "c": "c, django-vote"}
BATCH_CLIENTS = 4


def clicks(path, scheme="Bearer"):
    """Everyone likes, then everyone unlikes, so that each request changes a row."""
    return [
        http(method, path, with_token(reader, scheme))
        for method in ("POST", "DELETE")
        for reader in EVERYONE
    ]


def likes_per_second(site, seconds, post=None):
    post = post or site.new_posts(1)[0]
    time.sleep(0.3)  # For the requests that the last turn left in flight.
    site.db.execute(
        "DELETE FROM engagement_like WHERE post_id = %s AND user_id <= %s", [post, READERS]
    )
    run = replay(site.port, clicks(f"/api/v1/posts/{post}/like/"), seconds)
    assert run.changed == run.requests
    site.written.append(post)
    return run.per_second


def baseline_likes_per_second(baseline, name, seconds):
    run = replay(baseline.port, clicks(f"/{name}/{baseline.new_post()}/like/", "Token"), seconds)
    assert run.changed == run.requests
    return run.per_second


def recorded(site, run, table, posts, in_flight):
    """The changes a second, after checking that each one that was acknowledged is a row."""
    rows = site.value(f"SELECT count(*) FROM {table} WHERE post_id = ANY(%s)", posts)
    assert run.changed <= rows <= run.changed + in_flight
    site.written += posts
    return run.changes_per_second


def views_per_second(site, size, seconds):
    """Everyone sees the same `size` posts, then the next."""
    posts = site.new_posts(size * 2 * seconds)
    requests = [
        http("POST", "/api/v1/views/", with_token(reader), {"posts": posts[start : start + size]})
        for start in range(0, len(posts), size)
        for reader in EVERYONE
    ]
    run = replay(site.port, requests, seconds)
    assert run.changed == size * run.requests
    return recorded(site, run, "engagement_view", posts, CLIENTS * size)


def hits_per_second(baseline, seconds):
    ajax = {"X-Requested-With": "XMLHttpRequest"}
    requests = [
        http("POST", "/d/", with_session(reader) | ajax, f"hitcountPK={post}")
        for post in [baseline.new_post() for _ in range(seconds)]
        for reader in EVERYONE
    ]
    run = replay(baseline.port, requests, seconds)
    assert run.changed == run.requests
    return run.per_second


def relayed_likes_per_second(site, seconds):
    """Batches of 1,000 accounts like one post, until all have, and then the next."""
    posts = site.new_posts(1 + seconds * 80_000 // site.accounts)
    headers = device(1) | {"Authorization": f"Bearer {SERVICE_TOKEN}"}

    def batch(post, first):
        names = (f"reader{number}" for number in range(first, first + 1000))
        return {"events": [{"type": "like", "user": name, "post": post} for name in names]}

    requests = (
        http("POST", "/api/v1/events/", headers, batch(post, first))
        for post in posts
        for first in range(1, site.accounts, 1000)
    )
    run = replay(site.port, requests, seconds, BATCH_CLIENTS)
    assert run.changed == 1000 * run.requests
    site.settle()
    return recorded(site, run, "engagement_like", posts, BATCH_CLIENTS * 1000)


def reads_per_second(server, paths, sign_in, seconds):
    requests = [
        http("GET", paths[number % len(paths)], sign_in(1 + number % READERS))
        for number in range(max(READERS, len(paths)))
    ]
    return replay(server.port, requests, seconds).per_second


def unseen_pages(site, baseline):
    """Pages from all through both feeds, far more than any cache of rendered cards holds."""
    starts = site.db.execute(
        f"SELECT id, created_at FROM feed_post WHERE id % 20 = 0 AND id <= {site.posts} AND id > 20"
    ).fetchall()

    def ours(seconds):
        random.shuffle(starts)
        paths = [f"/?cursor={at.timestamp() * 1e6:.0f}_{post}" for post, at in starts]
        return reads_per_second(site, paths, with_session, seconds)

    def theirs(seconds):
        paths = [f"/e/page/?before={at:%Y-%m-%dT%H:%M:%S}Z" for _, at in starts]
        return reads_per_second(baseline, paths, with_session, seconds)

    return {"ours": ours, "e": theirs}


def likes(site, options):
    rivals = {name: partial(baseline_likes_per_second, site.baseline, name) for name in "abc"}
    single, relayed = partial(likes_per_second, site), partial(relayed_likes_per_second, site)
    got = in_turns({"one": single, **rivals, "relayed": relayed}, options)
    best, *others = sorted(rivals, key=got.get, reverse=True)
    path = "Like and unlike one post"
    yield Row(path, "requests/s", got["one"], LIKE_BASELINES[best], got[best], 3, 4)
    for name in others:
        yield Row("The same", "requests/s", got["one"], LIKE_BASELINES[name], got[name])
    yield Row("Relay likes of one post", "likes/s", got["relayed"], "a", got["a"], 30, 60)


def views(site, options):
    ours = {size: partial(views_per_second, site, size) for size in (1, 20)}
    got = in_turns(ours | {"d": partial(hits_per_second, site.baseline)}, options)
    yield Row("One view", "views/s", got[1], "d, django-hitcount", got["d"], 5, 8)
    yield Row("Views, 20 to a request", "views/s", got[20], "d", got["d"], 40, 80)


def feeds(site, options):
    drf = partial(with_token, scheme="Token")
    contenders = {
        "json": partial(reads_per_second, site, ["/api/v1/posts/"], with_token),
        "e json": partial(reads_per_second, site.baseline, ["/e/json/"], drf),
        "page": partial(reads_per_second, site, ["/"], with_session),
        "e page": partial(reads_per_second, site.baseline, ["/e/page/"], with_session),
    }
    got = in_turns(contenders | unseen_pages(site, site.baseline), options)
    yield Row("Feed JSON", "requests/s", got["json"], "e, serializer", got["e json"], 3, 4)
    yield Row("Feed page", "requests/s", got["page"], "e, template", got["e page"], 2, 4)
    yield Row("Feed pages at random depths", "requests/s", got["ours"], "e", got["e"])
