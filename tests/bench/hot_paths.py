"""Likes, views and feeds, against the usual Django ways."""

import random
import time
from functools import partial

from tests.bench.load import CLIENTS, http, in_turns, replay
from tests.bench.report import Row
from tests.bench.site import READERS, SERVICE_TOKEN, as_guest, device, with_session, with_token

EVERYONE = range(1, READERS + 1)
LIKE_BASELINES = {"a": "a, Redis counter", "b": "b, counter column", "c": "c, django-vote"}
BATCH_CLIENTS = 4

with_drf_token = partial(with_token, scheme="Token")


def clicks(path, sign_in=with_token):
    """Everyone likes, then everyone unlikes, so that each request changes a row."""
    return [
        http(method, path, sign_in(reader)) for method in ("POST", "DELETE") for reader in EVERYONE
    ]


def likes_per_second(site, seconds, post=None, sign_in=with_token):
    post = post or site.new_posts(1)[0]
    time.sleep(0.3)  # For the requests that the last turn left in flight.
    site.db.execute(
        "DELETE FROM engagement_like WHERE post_id = %s AND user_id <= %s", [post, READERS]
    )
    run = replay(site.port, clicks(f"/api/v1/posts/{post}/like/", sign_in), seconds)
    assert run.changed == run.requests
    site.written.append(post)
    return run.per_second


def baseline_likes_per_second(baseline, name, seconds, sign_in=with_drf_token):
    run = replay(baseline.port, clicks(f"/{name}/{baseline.new_post()}/like/", sign_in), seconds)
    assert run.changed == run.requests
    return run.per_second


def recorded(site, run, table, posts, in_flight):
    """The changes a second, after checking that each one that was acknowledged is a row."""
    rows = site.value(f"SELECT count(*) FROM {table} WHERE post_id = ANY(%s)", posts)
    assert run.changed <= rows <= run.changed + in_flight
    site.written += posts
    return run.changes_per_second


def views_per_second(site, size, seconds, reader=with_token):
    """Everyone sees the same `size` posts, then the next."""
    posts = site.new_posts(size * 2 * seconds)
    requests = [
        http("POST", "/api/v1/views/", reader(number), {"posts": posts[start : start + size]})
        for start in range(0, len(posts), size)
        for number in EVERYONE
    ]
    run = replay(site.port, requests, seconds)
    assert run.changed == size * run.requests
    return recorded(site, run, "engagement_view", posts, CLIENTS * size)


def hits_per_second(baseline, seconds, reader=with_session):
    ajax = {"X-Requested-With": "XMLHttpRequest"}
    requests = [
        http("POST", "/d/", reader(number) | ajax, f"hitcountPK={post}")
        for post in [baseline.new_post() for _ in range(seconds)]
        for number in EVERYONE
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
    sessions = {
        "session": partial(single, sign_in=with_session),
        "a session": partial(rivals["a"], sign_in=with_session),
    }
    got = in_turns({"one": single, **rivals, **sessions, "relayed": relayed}, options)
    best, *others = sorted(rivals, key=got.get, reverse=True)
    path = "Like and unlike one post"
    yield Row(path, "requests/s", got["one"], LIKE_BASELINES[best], got[best], 3.3, 5)
    for name in others:
        yield Row("The same", "requests/s", got["one"], LIKE_BASELINES[name], got[name])
    path = "Like and unlike by session"
    yield Row(path, "requests/s", got["session"], "a", got["a session"], 3, 5)
    yield Row("Relay likes of one post", "likes/s", got["relayed"], "a", got["a"], 30, 60)


def views(site, options):
    ours = {size: partial(views_per_second, site, size) for size in (1, 20)}
    theirs = {"d": partial(hits_per_second, site.baseline)}
    guests = {
        "guest": partial(ours[1], reader=device),
        "d guest": partial(theirs["d"], reader=as_guest),
    }
    got = in_turns(ours | theirs | guests, options)
    yield Row("One view from a member", "views/s", got[1], "d, django-hitcount", got["d"], 7, 10)
    yield Row("One view from a guest", "views/s", got["guest"], "d", got["d guest"], 7, 10)
    yield Row("Views, 20 to a request", "views/s", got[20], "d", got["d"], 40, 80)


def feeds(site, options):
    contenders = {
        "json": partial(reads_per_second, site, ["/api/v1/posts/"], with_token),
        "e json": partial(reads_per_second, site.baseline, ["/e/json/"], with_drf_token),
        "page": partial(reads_per_second, site, ["/"], with_session),
        "e page": partial(reads_per_second, site.baseline, ["/e/page/"], with_session),
    }
    got = in_turns(contenders | unseen_pages(site, site.baseline), options)
    yield Row("Feed JSON", "requests/s", got["json"], "e, serializer", got["e json"], 3.5, 5)
    yield Row("Feed page", "requests/s", got["page"], "e, template", got["e page"], 3.5, 5)
    yield Row("Feed pages at random depths", "requests/s", got["ours"], "e", got["e"])
