"""The baselines, on a site's own Postgres, Redis and web server settings, with the same data."""

import subprocess
import sys
from pathlib import Path

import psycopg

from config.stack.process import Process, accepts_connections
from tests.bench import site as bench
from tests.stack import free_port

SERVE = """
from config.stack import web
web.serve(host="127.0.0.1", port={port}, application="tests.bench.baseline.wsgi:application")
"""
COPIES = {
    "auth_user (id, password, is_superuser, username, first_name, last_name, email, is_staff,"
    " is_active, date_joined)": "SELECT id, password, false, username, display_name, '', '',"
    " false, true, created_at FROM feed_user",
    "baseline_post (id, author_id, title, body, created_at)": "SELECT id, author_id, title, body,"
    " created_at FROM feed_post",
    "baseline_like (user_id, post_id, created_at)": "SELECT user_id, post_id, created_at"
    " FROM engagement_like",
}


class Baseline(Process):
    def __init__(self, site):
        self.site, self.port = site, free_port()
        env = site.env | {
            "DJANGO_SETTINGS_MODULE": "tests.bench.baseline.settings",
            "PYTHONPATH": str(Path(__file__).parents[3]),
            "BASELINE_POSTGRES": site.database_url,
            "BASELINE_REDIS": site.redis_url,
        }
        super().__init__("baseline", [sys.executable, "-c", SERVE.format(port=self.port)], env=env)

    def __enter__(self):
        self.site.db.execute("DROP DATABASE IF EXISTS baseline WITH (FORCE)")
        self.site.db.execute("CREATE DATABASE baseline")
        migrate = [sys.executable, "-m", "django", "migrate", "--run-syncdb", "-v0"]
        subprocess.run(migrate, env=self.env, check=True)
        self.db = psycopg.connect(self.site.database_url, dbname="baseline", autocommit=True)
        self.fill()
        return super().__enter__()

    def __exit__(self, *exception):
        self.db.close()
        super().__exit__(*exception)

    def is_ready(self):
        return accepts_connections(("127.0.0.1", self.port))

    def fill(self):
        for table, query in COPIES.items():
            with (
                self.site.db.cursor().copy(f"COPY ({query}) TO STDOUT") as source,
                self.db.cursor().copy(f"COPY {table} FROM STDIN") as target,
            ):
                for block in source:
                    target.write(block)
        self.db.execute("SELECT setval('baseline_post_id_seq', max(id)) FROM baseline_post")
        self.db.cursor().executemany(
            "INSERT INTO authtoken_token (key, user_id, created) VALUES (%s, %s, now())",
            [(bench.token(n), n) for n in range(1, bench.READERS + 1)],
        )
        bench.add_sessions(self.db, "django.contrib.auth.backends.ModelBackend")
        self.db.execute("VACUUM ANALYZE")
        self.db.execute("CHECKPOINT")

    def new_post(self):
        """One id that is a post with no likes or hits in every baseline's tables."""
        [(post,)] = self.db.execute(
            "INSERT INTO baseline_post (author_id, title, body, created_at)"
            " VALUES (1, 'A post to like', '', now() - interval '2 years') RETURNING id"
        )
        self.db.execute(
            "INSERT INTO baseline_votedpost (id, title, vote_score, num_vote_up, num_vote_down)"
            " VALUES (%s, 'A post to like', 0, 0, 0)",
            [post],
        )
        self.db.execute(
            "INSERT INTO hitcount_hit_count (id, hits, modified, object_pk, content_type_id)"
            " SELECT %(post)s, 0, now(), %(post)s, min(id) FROM django_content_type",
            {"post": post},
        )
        return post
