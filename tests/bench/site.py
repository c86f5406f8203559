"""A running site, filled in SQL with skewed activity. Every row goes through the triggers."""

import hashlib
import re
import tomllib
from contextlib import contextmanager
from pathlib import Path

from django.core import signing
from django.utils.crypto import salted_hmac

from tests.bench.vectors import fill_vectors
from tests.stack import Stack, wait_for

SECRET_KEY = "only for the benchmark, which listens on loopback and holds no real data"
# Accounts 1 to READERS each have a token, a session and an address of their own.
READERS = 2_000
FOLLOWS = 2_000
SERVICE_TOKEN = "service"
CSRF = "b" * 32
BROWSER = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10.15; rv:140.0) Gecko/20100101 Firefox/140.0"
PASSWORD_HASH = "!"
BACKEND = "feed.accounts.sessions.Backend"
PARTS = ("title", "body")

# Cubing a random number sends a third of all activity to the first thirtieth of the ids.
FILL = """
SELECT setseed(0.5);
INSERT INTO feed_user (username, display_name, password, is_superuser, created_at)
SELECT 'reader' || n, 'Reader ' || n, '!', false, now() - interval '400 days'
FROM generate_series(1, {accounts}) n;

CREATE TEMP TABLE written (author_id, title, body, created_at) AS
SELECT 1 + floor(power(random(), 3) * {authors}), left(sentences[1 + n % total], 200),
       (SELECT coalesce(string_agg(sentences[1 + abs(hashint8(n * 8 + k)) % total], ' '), '')
        FROM generate_series(1, n % 5) k),
       now() - interval '365 days' * ({posts} - n) / {posts}
FROM generate_series(1, {posts}) n,
     (SELECT array_agg(text ORDER BY place), count(*) FROM sentence) pool (sentences, total);
-- Plain sentences need no renderer, which would keep the worker busy for minutes.
INSERT INTO feed_post (author_id, title, body, created_at, html, excerpt_html)
SELECT *, CASE WHEN body = '' THEN '' ELSE '<p dir="auto">' || body || '</p>' END,
       CASE WHEN length(body) > 420 THEN '<p dir="auto">' || left(body, 420) || ' …</p>' ELSE '' END
FROM written ORDER BY created_at;

CREATE TEMP TABLE activity AS
SELECT 1 + floor(random() * {accounts}) user_id, post_id,
       now() - interval '365 days' * ({posts} - post_id) / {posts}
             * (1 - power(random(), 8) * least(1, 0.01 * {posts} / ({posts} - post_id + 1))) moment
FROM (
    SELECT {posts} - floor(power(random(), 3) * {posts}) FROM generate_series(1, {events})
) chosen (post_id);
INSERT INTO engagement_like (user_id, post_id, created_at)
SELECT * FROM activity ORDER BY moment ON CONFLICT DO NOTHING;
INSERT INTO engagement_view (post_id, viewer, day, created_at, signed_in)
SELECT post_id, gen_random_uuid(), moment::date, moment, random() < 0.5
FROM activity ORDER BY 4;

INSERT INTO feed_follow (follower_id, followed_id)
SELECT 1, n FROM generate_series(2, {authors}) n ORDER BY random() LIMIT {follows};
"""
# On a post of its own, from the first accounts, over the last day.
CROWD = """
INSERT INTO engagement_like (user_id, post_id, created_at)
SELECT n, {post}, now() - interval '1 day' * ({size} - n) / {size}
FROM generate_series(1, {size}) n;
INSERT INTO engagement_view (post_id, viewer, day, created_at)
SELECT {post}, gen_random_uuid(), moment::date, moment
FROM (SELECT now() - interval '1 day' * random() FROM generate_series(1, {size})) t (moment);
"""
PENDING = """
SELECT EXISTS (TABLE engagement_ledger) OR EXISTS (TABLE notifications_recheck)
    OR EXISTS (TABLE ranking_stalestanding) OR EXISTS (TABLE ranking_reindex)
    OR EXISTS (TABLE stats_stalepost) OR EXISTS (TABLE stats_change)
    OR (SELECT max(id) FROM engagement_like)
       > (SELECT coalesce(max(after), 0) FROM notifications_likerange)
"""
MISCOUNTED = """
SELECT post_id FROM engagement_live(%s) live
WHERE likes <> (SELECT count(*) FROM engagement_like WHERE post_id = live.post_id)
   OR views <> (SELECT count(*) FROM engagement_view WHERE post_id = live.post_id)
"""


def sentences():
    """The demo's sentences, which posts are put together from."""
    topics = tomllib.loads((Path(__file__).parents[2] / "feed/demo/posts.toml").read_text("utf-8"))
    texts = [post.get(part, "") for posts in topics.values() for post in posts for part in PARTS]
    parts = (part.strip() for text in texts for part in re.split(r"(?<=[.?!])\s+|\n", text))
    return sorted({part for part in parts if len(part) > 20})


def token(reader):
    return f"{reader:040}"


def session_key(reader):
    return f"{reader:032}"


def session_data(reader, backend):
    salt = "django.contrib.auth.models.AbstractBaseUser.get_session_auth_hash"
    proof = salted_hmac(salt, PASSWORD_HASH, SECRET_KEY, algorithm="sha256").hexdigest()
    session = {
        "_auth_user_id": str(reader),
        "_auth_user_backend": backend,
        "_auth_user_hash": proof,
    }
    signer = signing.TimestampSigner(
        key=SECRET_KEY, salt="django.contrib.sessions.SessionStore", fallback_keys=[]
    )
    return signer.sign_object(session, compress=True)


def add_sessions(db, backend, readers=range(1, READERS + 1)):
    db.cursor().executemany(
        "INSERT INTO django_session VALUES (%s, %s, now() + interval '30 days')",
        [(session_key(n), session_data(n, backend)) for n in readers],
    )


def add_tokens(db, tokens):
    """Each is an account's id, the token's text, and whether it is a service token."""
    db.cursor().executemany(
        "INSERT INTO feed_apitoken (user_id, digest, service, hint, name)"
        " VALUES (%s, %s, %s, '', '')",
        [
            (user_id, hashlib.sha256(text.encode()).digest(), service)
            for user_id, text, service in tokens
        ],
    )


def device(reader):
    return {"X-Forwarded-For": f"198.18.{reader // 256}.{reader % 256}", "User-Agent": BROWSER}


def with_token(reader, scheme="Bearer"):
    return device(reader) | {"Authorization": f"{scheme} {token(reader)}"}


def as_guest(reader):
    """With a CSRF token, which django-hitcount asks of everyone."""
    return device(reader) | {"Cookie": f"csrftoken={CSRF}", "X-CSRFToken": CSRF}


def with_session(reader):
    cookie = f"sessionid={session_key(reader)}; csrftoken={CSRF}"
    return device(reader) | {"Cookie": cookie, "X-CSRFToken": CSRF}


class Site(Stack):
    """`posts` posts over a year. With `crowd`, post `viral` has that many likes and views."""

    def __init__(self, folder, *, posts, accounts, crowd=0):
        env = {"TALLYFEED_SECRET_KEY": SECRET_KEY, "TALLYFEED_TRUSTED_PROXIES": "1"}
        super().__init__(data_dir=folder / f"posts-{posts}", env=env)
        self.posts, self.accounts, self.crowd = posts, accounts, crowd
        self.viral, self.quiet = posts + 1, posts + 2
        self.baseline = None
        self.written = []  # Posts that a load has changed, to be checked afterwards.

    def __enter__(self):
        super().__enter__()
        self.db = self.connect()
        if not self.value("SELECT count(*) FROM django_session"):
            self.fill()
        self.settle()
        return self

    def __exit__(self, *exception):
        self.db.close()
        super().__exit__(*exception)

    @contextmanager
    def configured(self, **settings):
        """Run the site with these environment variables too, for the block. It restarts twice."""
        usual = self.env
        try:
            self._restart(usual | settings)
            yield
        finally:
            self._restart(usual)

    def _restart(self, env):
        self.db.close()
        self.stop()
        self.env = env
        self.start()
        self.wait_until_ready()
        self.db = self.connect()

    def value(self, statement, *parameters):
        return self.db.execute(statement, parameters or None).fetchone()[0]

    def fill(self):
        sizes = {"posts": self.posts, "accounts": self.accounts, "follows": FOLLOWS}
        sizes |= {"authors": max(self.posts // 10, 100), "events": 2 * self.posts + 10_000}
        pool = sentences()
        with self.down("worker", "beat"), self.db.transaction():
            self.db.execute(
                "CREATE TEMP TABLE sentence AS SELECT * FROM unnest(%s::text[])"
                " WITH ORDINALITY t (text, place)",
                [pool],
            )
            self.db.execute(FILL.format(**sizes))
            for post, size in zip(self.new_posts(2, author=1), (self.crowd, 10), strict=True):
                self.db.execute(CROWD.format(post=post, size=size or 10))
            tokens = [(n, token(n), False) for n in range(1, READERS + 1)]
            add_tokens(self.db, [*tokens, (1, SERVICE_TOKEN, True)])
            add_sessions(self.db, BACKEND)
        fill_vectors(self.db)
        self.settle()
        self.db.execute("VACUUM ANALYZE")
        self.db.execute("CHECKPOINT")

    def settle(self):
        """Wait for the jobs that follow likes, so that one contender's do not slow the next."""
        wait_for(lambda: not self.value(PENDING), 600, "the jobs")

    def new_posts(self, count, author=READERS + 1):
        """Posts with no likes or views, dated so that no feed shows them first."""
        statement = """
            INSERT INTO feed_post (author_id, title, created_at)
            SELECT %s, 'A post to like', now() - interval '2 years' FROM generate_series(1, %s)
            RETURNING id
        """
        with self.db.transaction():
            posts = [post for (post,) in self.db.execute(statement, [author, count])]
            # The baselines' new posts are not embedded either.
            self.db.execute("DELETE FROM ranking_queuedpost WHERE post_id = ANY(%s)", [posts])
        return posts

    def check_counts(self):
        """Rows, live counts and (after a refresh) display counts must all agree."""
        posts = sorted({self.quiet, *self.written})
        assert not self.db.execute(MISCOUNTED, [posts]).fetchall()
        live = self.db.execute("SELECT * FROM engagement_live(%s)", [posts[:100]]).fetchall()
        path = f"/api/v1/counts/?posts={','.join(map(str, posts[:100]))}"

        def displayed():
            results = self.request("GET", path).json()["results"]
            return [(row["id"], row["like_count"], row["view_count"]) for row in results]

        wait_for(lambda: displayed() == [row[:3] for row in live], 30, "exact display counts")

    @contextmanager
    def held_snapshot(self):
        """What a backup does: no row that it can see may be vacuumed."""
        with self.connect() as backup:
            backup.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            backup.execute("SELECT count(*) FROM feed_source")
            yield
