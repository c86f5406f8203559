"""Made the files in 0.1.0/. It runs on that release's code (commit 5b9676a), not on today's:

    cd CHECKOUT_OF_THE_RELEASE && PYTHONPATH=. .venv/bin/python THIS_FILE NEW_FOLDER

The files stand for what operators already have, so they are never made again or edited.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from datetime import date
from pathlib import Path

import django
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from config.stack.redis import Redis
from tests.services import throw_away_postgres

SECRET_KEY = "the key of the site that the upgrade tests open"
PASSWORD = "rye and caraway"
FORUM = {
    "users.csv": "id,username,display_name\n1,baker,The baker\n2,cyclist,\n3,leaver,\n",
    "posts.csv": "id,author,title,body,created_at,views\n"
    "10,1,Rye,Half rye and half wheat.,2024-01-31 18:30,120\n"
    "11,2,Towpath,The river path is open again.,2024-02-02 09:00,\n"
    "12,1,Regretted,Deleted after the import.,2024-02-03 09:00,\n",
    "likes.csv": "user,post,created_at\n2,10,2024-02-01\n1,11,\n1,10,2024-02-01\n",
}


def fill(scratch):
    """Use the site as members and moderators would, and return what a test needs to know."""
    # These need Django set up, and have the release's names.
    # isort: off
    from django.test import Client

    from config.celery import app
    from config.scheduler import Scheduler
    from engagement import counts, likes, viewers, viewing
    from feed import accounts, deletion, follows, idempotency, posts, tokens
    from feed.models import Post, User
    from feed.moderation import bursts, decisions, recounts, reports, suspension
    from ranking import embeddings, indexing, trending
    # isort: on

    Scheduler(app=app).sync()
    (scratch / "forum").mkdir()
    for name, text in FORUM.items():
        (scratch / "forum" / name).write_text(text)
    call_command("import_data", scratch / "forum")

    User.objects.create_superuser("owner", password=PASSWORD)
    accounts.create(username="ada", password=PASSWORD, email="ada@example.org", display_name="Ada")
    for name in ("mod", "bo", "backend", "spammer", "troll", "pardoned", "quitter"):
        accounts.create(username=name)
    ring = [accounts.create(username=f"new{number}").username for number in range(12)]
    user = {account.username: account for account in User.objects.all()}
    post = dict(Post.objects.values_list("title", "pk"))

    def write(author, title, body):
        post[title] = posts.create(author_id=user[author].pk, title=title, body=body).pk

    def like(title, *names):
        for name in names:
            likes.add(user_id=user[name].pk, post_id=post[title])

    def view(title, name, guests):
        now = timezone.now()
        seen = [viewers.account(user_id=user[name].pk, key=user[name].viewer_key)]
        seen += [viewers.guest(network=f"192.0.2.{n}", agent="A", now=now) for n in range(guests)]
        viewing.record([(post[title], viewer) for viewer in seen], now=now)

    def report(title, name, reason):
        reports.file(reporter_id=user[name].pk, post_id=post[title], reason=reason)

    def decide(kind, target, reason, by="mod"):
        pk = post[target] if target in post else user[target].pk
        assert decisions.take(kind, moderator=user[by], ids=[pk], reason=reason).decision

    write("ada", "Sourdough", "Feed the starter twice a day.\nŁódź, 東京 🍞 <b>&</b> \\. public.x")
    write("bo", "Hidden", "Something rude.")
    write("bo", "Disputed", "An opinion.")
    write("bo", "Popular", "Liked by many new accounts.")
    write("bo", "Withdrawn", "Deleted by its author.")
    write("spammer", "Spam", "Buy now.")
    write("troll", "Bait", "By an account that is half suspended.")
    write("pardoned", "Pardoned", "By an account whose suspension is half undone.")
    write("quitter", "Farewell", "By an account that was deleted.")
    like("Sourdough", "bo", "spammer", "troll", "pardoned", "quitter")
    like("Withdrawn", "ada")
    like("Hidden", "ada")
    like("Popular", *ring)
    view("Sourdough", "bo", guests=2)
    follows.add(follower_id=user["ada"].pk, followed_id=user["bo"].pk)
    likes.remove(user_id=user["baker"].pk, post_id=post["Rye"])
    posts.delete(user_id=user["baker"].pk, post_id=post["Regretted"])
    deletion.delete_account(user_id=user["leaver"].pk)
    deletion.purge()
    bursts.search()

    decide("appoint", "mod", "Trusted.", by="owner")
    user["mod"].refresh_from_db()
    report("Hidden", "ada", "Rude.")
    decide("hide", "Hidden", "Breaks the rules.")
    report("Disputed", "ada", "I disagree.")
    decide("dismiss", "Disputed", "Breaks no rule.")
    report("Disputed", "cyclist", "Off topic.")
    decide("clear", "Popular", "A school class.")
    decide("bar", "Popular", "Enough attention.")
    decide("suspend", "spammer", "Spam.")
    decide("suspend", "pardoned", "A mistake.")
    assert embeddings.encoder()
    indexing.work(60)
    counts.refresh()
    trending.recompute()

    # From here on no job runs, and each decision stops where a killed request would leave it.
    suspension._move_some_likes = lambda user_ids: sys.exit()
    for kind, name, reason in (("suspend", "troll", "Bait."), ("unsuspend", "pardoned", "Sorry.")):
        with suppress(SystemExit):
            decide(kind, name, reason)
    posts.delete(user_id=user["bo"].pk, post_id=post["Withdrawn"])
    deletion.close_accounts([user["quitter"].pk])
    idempotency.create_post(author_id=user["ada"].pk, key="once", title="Kayak", body="A paddle.")
    like("Sourdough", "ada", "cyclist")
    view("Rye", "ada", guests=1)
    with connection.cursor() as cursor:
        cursor.execute(
            "UPDATE engagement_total SET likes = 99 WHERE post_id = %s", [post["Towpath"]]
        )
    recounts.ask([post["Towpath"]])

    def session(name):
        browser = Client()
        browser.force_login(user[name])
        return browser.session.session_key

    return {
        "secret_key": SECRET_KEY,
        "password": PASSWORD,
        "posts": dict(Post.objects.order_by("pk").values_list("title", "pk")),
        "sessions": {name: session(name) for name in ("ada", "mod", "owner")},
        "tokens": {
            name: tokens.issue(user_id=user[name].pk, service=name == "backend")
            for name in ("ada", "backend", "spammer")
        },
    }


TIME_COLUMNS = """
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = 'public' AND data_type IN ('date', 'timestamp with time zone')
"""


def detach_from_today():
    """Move all that happened into 2024, and all that expires beyond any day that tests run on."""
    shift = timezone.now().date() - date(2024, 6, 1)
    with connection.cursor() as cursor:
        cursor.execute("SET session_replication_role = replica")
        cursor.execute(TIME_COLUMNS)
        for table, column in cursor.fetchall():
            move = f"UPDATE {table} SET {column} = {column} - %s WHERE {column} > '2024-06-01'"
            cursor.execute(move, [shift])
        cursor.execute("UPDATE django_session SET expire_date = '2999-01-01'")
        cursor.execute("UPDATE feed_idempotencykey SET created_at = '2999-01-01'")
        cursor.execute("RESET session_replication_role")


def main(folder, scratch):
    with throw_away_postgres(scratch) as postgres, Redis(scratch):
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            TALLYFEED_DATA_DIR=str(scratch),
            TALLYFEED_SECRET_KEY=SECRET_KEY,
        )
        django.setup()
        call_command("migrate", verbosity=0)
        site = fill(scratch)
        detach_from_today()

        folder.mkdir()
        (folder / "site.json").write_text(json.dumps(site, indent=2) + "\n")
        call_command("export_data", folder / "export")
        call_command("backup", folder / "backup.dump")
        # Plain statements, which any later PostgreSQL on any machine loads without its programs.
        dump = [postgres.program("pg_dump"), "--inserts", "--no-owner", postgres.url]
        script = re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", subprocess.check_output(dump))
        (folder / "database.sql.gz").write_bytes(gzip.compress(script))
        connection.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
