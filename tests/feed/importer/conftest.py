import csv
import io
import itertools
from pathlib import Path

import pytest
from django.core.management import call_command

from engagement.storage import sql
from feed.importer import exporting, loading

USERS = "id,username\n1,ada\n2,bo\n3,cy\n"
POSTS = (
    "id,author,title,body,created_at,views\n"
    "10,1,First,,2019-03-04T10:00:00,100\n"
    "11,2,,Second,2019-03-25T11:30:00,\n"
)


@pytest.fixture(autouse=True)
def own_data_dir(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"


@pytest.fixture
def folder(tmp_path):
    """Makes a new folder named `forum`. A keyword is a CSV file's stem, or `stem_suffix`."""
    numbers = itertools.count()

    def make(name="forum", **files):
        path = tmp_path / str(next(numbers)) / name
        path.mkdir(parents=True)
        for stem, content in files.items():
            file = path / (stem.replace("_", ".") if "_" in stem else f"{stem}.csv")
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return make


@pytest.fixture
def load(db, folder):
    """Imports these files, and returns the report."""
    return lambda **files: loading.run(folder(**files), source="forum")


@pytest.fixture
def export(folder):
    def write():
        path = folder("export")
        exporting.run(path)
        return path

    return write


def numbers(outcome):
    return outcome.created, outcome.skipped.total(), outcome.rejected.total()


def details(report):
    with Path(report.details).open(newline="") as file:
        return [tuple(row) for row in csv.reader(file)][1:]


def printed(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


STATE = {
    "users": """
        SELECT username, display_name, email, bio, suspended_at IS NOT NULL,
               unlisted, unlisted AND signed_up, source_id, external_id
        FROM feed_user WHERE deleted_at IS NULL""",
    "posts": """
        SELECT title, body, username, post.created_at, edited_at, hidden_at IS NOT NULL, visible,
               may_trend, format, locked_at, live.likes, live.views,
               given_tags, url, post.unlisted, unclaimed,
               post.source_id, post.external_id
        FROM feed_post post JOIN feed_user ON feed_user.id = author_id,
             engagement_live(ARRAY[post.id]) live
        WHERE post.deleted_at IS NULL""",
    "likes": """
        SELECT username, title, body, likes.created_at, parked FROM (
            SELECT user_id, post_id, created_at, false FROM engagement_like
            UNION ALL SELECT user_id, post_id, created_at, true FROM engagement_parkedlike
        ) likes (user_id, post_id, created_at, parked)
        JOIN feed_user ON feed_user.id = user_id JOIN feed_post ON feed_post.id = post_id
        WHERE feed_post.deleted_at IS NULL""",
    "views": """
        SELECT title, body, engagement_hour(seen.created_at), signed_in
        FROM engagement_view seen JOIN feed_post ON id = post_id WHERE deleted_at IS NULL""",
    "mutes": """
        SELECT one.username, kind, other.username FROM feed_mute
        JOIN feed_user one ON one.id = user_id JOIN feed_user other ON other.id = target_id""",
    "follows": """
        SELECT one.username, other.username, feed_follow.created_at FROM feed_follow
        JOIN feed_user one ON one.id = follower_id JOIN feed_user other ON other.id = followed_id
        WHERE one.deleted_at IS NULL AND other.deleted_at IS NULL""",
}


def state():
    """All that an import decides, without this site's own ids."""
    return {name: sorted(sql.rows(query), key=repr) for name, query in STATE.items()}


def start_over():
    """Leave the site empty, and with no memory of what it held."""
    sql.rows(
        # An import's lock timeout lasts to the end of a test's transaction.
        "SET LOCAL lock_timeout = 0; SET CONSTRAINTS ALL IMMEDIATE;"
        " TRUNCATE feed_user, feed_source, importer_identity, importer_retraction,"
        " feed_retiredname, feed_reply CASCADE"
    )
