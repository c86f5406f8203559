"""How long a member's like takes while one guest floods the site with its costliest requests."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from tests.bench import report
from tests.bench.hot_paths import clicks
from tests.bench.load import Figure, http, replay
from tests.bench.site import READERS, device, with_token

CONNECTIONS = 15
# An address may spend its first two seconds of work freely.
RAMP_SECONDS = 3
CSRF = "a" * 32
HOSTILE = [
    "morning good the bread " + "\ufdfa" * 29_900,
    "🍞" * 30_000,
    ("a\n\n" * 10_000).strip(),
    ("www.a " * 5_000).strip(),
]


def add_hostile_posts(site):
    """Forty of each, the last kind newest. Returns one id of each kind."""
    statement = """
        INSERT INTO feed_post (author_id, body) SELECT %s, %s FROM generate_series(1, 40)
        RETURNING id
    """
    return [site.value(statement, READERS + 1, body) for body in HOSTILE]


def floods(site):
    *_, paragraphs, links = add_hostile_posts(site)
    guest = device(READERS + 1)
    form = guest | {"Cookie": f"csrftoken={CSRF}", "X-CSRFToken": CSRF}
    hundred = list(range(1, 101))
    ids = ",".join(map(str, hundred))

    def get(path):
        return [http("GET", path, guest)]

    def agents(posts):
        return [
            http("POST", "/api/v1/views/", guest | {"User-Agent": f"{agent} {n}"}, {"posts": posts})
            for agent in [guest["User-Agent"] + " like Gecko" * 25]
            for n in range(10_000)
        ]

    return {
        "`/`": get("/"),
        "A phrase search": get("/search/?q=" + quote('"good morning"')),
        "A search with four slips": get("/search/?q=braed+mornign+gardne+kitchn+good+the+day"),
        "`/for-you/`": get("/for-you/"),
        "Related posts, each time of another": [
            http("GET", f"/api/v1/posts/{post}/related/", guest) for post in range(1, 1001)
        ],
        "`/feed.atom`": get("/feed.atom"),
        "Wrong passwords": [
            http("POST", "/login/", form, f"username=nobody{n}&password=wrong") for n in range(999)
        ],
        "A post of 5,000 links": get(f"/posts/{links}/"),
        "A post of 10,000 paragraphs": get(f"/posts/{paragraphs}/"),
        "100 maximal posts as JSON": get("/api/v1/posts/?limit=100"),
        "100 counts": get(f"/api/v1/counts/?posts={ids}"),
        "100 views, each time from a new agent": agents(hundred),
        "A megabyte of JSON": [http("POST", "/api/v1/views/", guest, {"a": [[]] * 250_000})],
        "A form of 1,000 fields": [http("POST", "/signup/", form, "a=%41%42&" * 999)],
        "`/healthz`": get("/healthz"),
        "`/api/schema/`": get("/api/schema/"),
    }


def like_milliseconds(site, flood, seconds):
    [post] = site.new_posts(1)
    # The kernel deals connections to the web processes unevenly. A new one each time meets both.
    likes = clicks(f"/api/v1/posts/{post}/like/", lambda n: with_token(n) | {"Connection": "close"})
    with ThreadPoolExecutor() as pool:
        length = RAMP_SECONDS + seconds + 1
        flooding = pool.submit(replay, site.port, flood, length, CONNECTIONS, may_fail=True)
        time.sleep(RAMP_SECONDS)
        run = replay(site.port, likes, seconds, clients=1)
        flooding.result()
    return run.milliseconds


def measure(site, options):
    turns = [
        {name: like_milliseconds(site, flood, options.seconds) for name, flood in kinds.items()}
        for kinds in [floods(site)] * min(options.rounds, 3)
    ]
    times = {name: Figure.of([turn[name] for turn in turns]) for name in turns[0]}
    usual = times["`/`"].median
    rows = [[name, figure, f"{figure.median / usual:.2f}"] for name, figure in times.items()]
    return report.table(["Flood", "A like, ms", "Against a flood of `/`"], rows)
