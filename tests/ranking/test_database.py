import os
import re
import subprocess
import sys

import psycopg
import pytest
from psycopg.conninfo import make_conninfo


@pytest.mark.parametrize(
    ("encoding", "reason"),
    [("UTF8", "the locale C,"), ("LATIN1", "the encoding LATIN1"), ("SQL_ASCII", "SQL_ASCII")],
)
def test_migrate_refuses_a_database_that_would_miss_words(settings, encoding, reason):
    url, name = os.environ["DATABASE_URL"], f"unsuitable_{encoding.lower()}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING {encoding} LOCALE 'C'")
    other = re.sub(r"/\w+(?=\?|$)", f"/{name}", url, count=1)
    done = subprocess.run(
        [sys.executable, settings.BASE_DIR / "manage.py", "migrate"],
        env=os.environ | {"DATABASE_URL": other},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, reason in done.stderr) == (1, True), done.stderr
    assert "Traceback" not in done.stderr
    with psycopg.connect(make_conninfo(url, dbname=name)) as database:
        assert database.execute("SELECT to_regclass('feed_post')").fetchone() == (None,)
