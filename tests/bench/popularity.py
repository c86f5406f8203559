"""Costs that must not grow with a post's likes, a reader's follows or a list's length."""

from functools import partial

from tests.bench.hot_paths import likes_per_second
from tests.bench.load import Figure, http, in_turns, replay, timed
from tests.bench.report import Row
from tests.bench.site import with_session, with_token

HELD_SECONDS = 60
DEEP_PAGE = 500

GROUPED_COUNT = """
SELECT count(*) FROM (
    SELECT post_id, count(*) FROM engagement_like GROUP BY 1
    UNION ALL SELECT post_id, count(*) FROM engagement_view GROUP BY 1
) counts
"""


def milliseconds(site, path, seconds, reader=1):
    """The time of a request when one client sends them one after another."""
    sign_in = with_token if path.startswith("/api/") else with_session
    return replay(site.port, [http("GET", path, sign_in(reader))], seconds, clients=1).milliseconds


def deep_page(site, path):
    for _ in range(DEEP_PAGE - 1):
        path = (
            site.request("GET", path, headers=with_token(1)).json()["next"].removeprefix(site.url)
        )
    return path


def viral_post(site, options):
    for name, pattern in (("Post page", "/posts/{}/"), ("Post API", "/api/v1/posts/{}/")):
        got = in_turns(
            {
                post: partial(milliseconds, site, pattern.format(post), reader=2)
                for post in (site.viral, site.quiet)
            },
            options,
        )
        path = f"{name} at {site.crowd:,} likes and views"
        yield Row(path, "ms", got[site.viral], "at 10", got[site.quiet], 1.2, 1.05)

    new = partial(likes_per_second, site)
    got = in_turns({"viral": partial(new, post=site.viral), "new": new}, options)
    path = f"Like a post with {site.crowd:,} likes"
    yield Row(path, "requests/s", got["viral"], "a new post", got["new"], 0.8, 0.95)

    [post], rounds = site.new_posts(1), range(options.rounds)
    before = [new(options.seconds) for _ in rounds]
    with site.held_snapshot():
        new(HELD_SECONDS, post)
        held = [new(options.seconds, post) for _ in rounds]
    free = before + [new(options.seconds) for _ in rounds]
    path = f"Like a post {HELD_SECONDS} s into a held snapshot"
    yield Row(path, "requests/s", Figure.of(held), "a new post", Figure.of(free), 0.8, 0.95)


def long_lists(site, options):
    site.db.execute(
        "INSERT INTO engagement_like (user_id, post_id)"
        " SELECT 1, n * 7 FROM generate_series(1, 11000) n ON CONFLICT DO NOTHING"
    )
    lists = {
        "latest": "/api/v1/posts/",
        "following": "/api/v1/following/",
        "an author's posts": "/api/v1/posts/?author=reader1",
        "liked posts": "/api/v1/liked/",
        "likers": f"/api/v1/posts/{site.viral}/likes/",
    }
    paths = {"first": lists["latest"], "Following 2,000 accounts": lists["following"]}
    paths |= {f"Page {DEEP_PAGE} of {name}": deep_page(site, path) for name, path in lists.items()}
    got = in_turns({name: partial(milliseconds, site, paths[name]) for name in paths}, options)
    first = got.pop("first")
    for name, figure in got.items():
        yield Row(name, "ms", figure, "page 1 of latest", first, 2, 1.5)


def full_reconcile(site, options):
    """The command from start to exit. It fails the benchmark if anything has drifted."""
    got = in_turns(
        {
            "ours": lambda _: timed(partial(site.manage, "reconcile", "--dry-run")),
            "count": lambda _: timed(partial(site.value, GROUPED_COUNT)),
        },
        options,
    )
    yield Row("Full reconcile", "s", got["ours"], "grouped `COUNT(*)`", got["count"], 2.5, 2)
