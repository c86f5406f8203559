"""Times every admin page on large tables, checks each plan, then takes the heaviest actions.

    .venv/bin/python -m tests.bench.admin_at_scale [--rows 2000000] [--keep DIR] [--pages-only]

It runs on a Postgres and a Redis of its own, with the web server's statement timeout. It fails if
a page answers with an error, or if any one scan in its plans reads more than MOST_ROWS rows. A
moderator opens the pages, and must be refused those in SUPERUSERS_ONLY.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import django
import psycopg

from config.stack.redis import Redis
from tests.services import throw_away_postgres, without_site_settings

# Just above the largest bound that a page sets itself.
MOST_ROWS = 25_000
# These count the imported members who wait for an invitation, which reads every account.
UNBOUNDED = "joining/mailing/"
# The starts of the addresses that only a superuser may open. A moderator must get all the others.
SUPERUSERS_ONLY = (
    "auth/group/",
    "decide/appoint/",
    "decide/demote/",
    "decide/revoke-token/",
    "django_celery_beat/",
    "feed/apitoken/",
    "feed/source/",
    "feed/user/add/",
    "joining/",
    "site/site/",
)
# A moderator may send this search too, but only a superuser's reads email addresses.
EMAIL_SEARCH = "feed/user/?q=00000077@example.com"
REPEATS = 5
VIRAL, HEAVY = 1, 1  # A post, and an account.

# Past the triggers and foreign keys, which is several times faster. A reconcile then makes the
# totals. The viral post's likes are the oldest, so that a plan that walks the table back by id
# has far to go, and its last fifty thousand likers are a ring.
LOAD = """
SET session_replication_role = replica;
INSERT INTO feed_user (id, username, email, password, is_superuser, created_at, suspended_at)
SELECT n, 'user' || lpad(n::text, 8, '0'), lpad(n::text, 8, '0') || '@example.com', '!', false,
       now() - CASE WHEN n > {rows} - {ring} THEN interval '2 hours' ELSE interval '1 year' END,
       CASE WHEN n BETWEEN 3 AND 99 THEN now() END
FROM generate_series(1, {rows}) n;
INSERT INTO feed_post (id, author_id, body, created_at, hidden_at, may_trend)
SELECT n, CASE WHEN n BETWEEN 3 AND {posts} / 2 THEN {heavy} ELSE 100 + n END,
       'Post about subject' || n % 1000, now() - interval '1 minute' * ({posts} - n),
       CASE WHEN n % 100 = 0 THEN now() END, n % 1000 <> 7
FROM generate_series(1, {posts}) n;
INSERT INTO feed_post (id, author_id, body, parent_id, format)
SELECT {posts} + n, 100 + n, 'A [post](https://example.com/)', {viral}, 'markdown'
FROM generate_series(1, {replies}) n;
INSERT INTO feed_reply (post_id, parent_id, root_id, depth, created_at, in_thread)
SELECT id, parent_id, parent_id, 1, created_at, true FROM feed_post WHERE parent_id IS NOT NULL;
INSERT INTO images_image (key, stem, owner_id, post_id, width, height)
SELECT md5(id::text), md5(id::text), author_id, id, 4, 3 FROM feed_post ORDER BY id;
UPDATE feed_post SET has_images = true;
INSERT INTO ranking_wording SELECT id, ranking_post_words(title, body) FROM feed_post;
INSERT INTO engagement_like (user_id, post_id, created_at)
SELECT n, {viral}, now() - interval '1 millisecond' * ({rows} - n)
FROM generate_series(1, {rows}) n WHERE n NOT BETWEEN 3 AND 99;
INSERT INTO engagement_parkedlike (user_id, post_id)
SELECT n, {viral} FROM generate_series(3, 99) n;
INSERT INTO engagement_like (user_id, post_id, created_at)
SELECT {heavy}, n, now() - interval '30 days' FROM generate_series(2, {posts}) n;
INSERT INTO engagement_view (post_id, viewer)
SELECT {viral}, lpad(to_hex(n), 32, '0')::uuid FROM generate_series(1, {rows}) n;

INSERT INTO moderation_case (id, post_id, report_count)
SELECT n, n, CASE WHEN n = {viral} THEN {ring} ELSE 1 END FROM generate_series(1, {ring}) n;
INSERT INTO moderation_snapshot (id, post_id, title, body, images)
SELECT n, n, '', 'As it was', '[]' FROM generate_series(1, {posts}) n;
INSERT INTO moderation_report (case_id, reporter_id, reason, snapshot_id)
SELECT {viral}, 100 + n, 'Spam', {viral} FROM generate_series(1, {ring}) n
UNION ALL SELECT n, 100 + n, 'Spam', n FROM generate_series(2, {ring}) n;
INSERT INTO moderation_decision (id, kind, moderator_id, moderator_name, reason, size)
SELECT n, 'hide', 2, 'someone', 'Spam', 1 FROM generate_series(1, {posts}) n;
INSERT INTO moderation_entry (decision_id, kind, moderator_id, post_id, account_id, label)
SELECT n, 'hide', 2, n, n, 'A post' FROM generate_series(1, {posts}) n;
INSERT INTO moderation_case (id, post_id, closed_by_id)
SELECT {ring} + n, n, n FROM generate_series(1, {posts}) n;
SELECT setval(pg_get_serial_sequence(name, 'id'), {rows})
FROM unnest(ARRAY[
    'feed_user', 'feed_post', 'moderation_case', 'moderation_decision', 'moderation_snapshot'
]) name
"""
EXPLAIN_EVERYTHING = """
LOAD 'auto_explain';
SET auto_explain.log_analyze = on; SET auto_explain.log_timing = off;
SET auto_explain.log_nested_statements = on; SET auto_explain.log_format = json;
SET auto_explain.log_buffers = on;
SET auto_explain.log_level = notice; SET auto_explain.log_min_duration = 0
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2_000_000, help="accounts, likes and views")
    parser.add_argument("--keep", type=Path, help="keep the data in this folder, and reuse it")
    parser.add_argument("--pages-only", action="store_true", help="change no data")
    options = parser.parse_args()

    with contextlib.ExitStack() as cleanup:
        folder = options.keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        load(cleanup.enter_context(in_process(folder)).url, options.rows)
        faults = check_pages(options.rows)
        if not options.pages_only:
            take_actions()
    sys.exit("\n".join(faults) or None)


@contextlib.contextmanager
def in_process(folder):
    """Set Django up in this process, on a Postgres and a Redis of its own. Yields the Postgres."""
    with throw_away_postgres(folder) as postgres, Redis(folder) as redis:
        for name in os.environ.keys() - without_site_settings(os.environ).keys():
            del os.environ[name]
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            DATABASE_URL=postgres.url,
            REDIS_URL=redis.url,
            TALLYFEED_DATA_DIR=str(folder),
        )
        (folder / "static").mkdir(exist_ok=True)
        django.setup()
        yield postgres


def load(url, rows):
    from django.core.management import call_command

    from engagement.models import Like
    from engagement.reconcile import runs
    from feed.models import Post, User
    from feed.moderation import bursts
    from feed.moderation.models import Burst, Watermark
    from ranking.trending import trending
    from tests import factories
    from tests.feed.moderation import staff

    call_command("migrate", verbosity=0)
    if User.objects.exists():
        return
    sizes = {"rows": rows, "posts": rows // 10, "replies": rows // 10, "ring": rows // 40}
    with timed("Loading"), psycopg.connect(url, autocommit=True) as database:
        for statement in LOAD.format(viral=VIRAL, heavy=HEAVY, **sizes).split(";"):
            database.execute(statement)
        database.execute("VACUUM ANALYZE")
        runs.run(trigger="command")
        staff.moderator("moderator")
        factories.user("superuser", is_staff=True, is_superuser=True)
        database.execute("VACUUM ANALYZE")
        trending.recompute()
    # One step's worth of likes waits for the search, and the last is the viral post's.
    factories.likes(Post(pk=VIRAL), 1)
    Watermark.objects.create(pk=1, like_id=Like.objects.latest("pk").pk - bursts.LIKES_PER_STEP)
    with timed("The search for bursts"):
        bursts.search()
    assert Burst.objects.exists()


def sign_in(username):
    """A browser whose requests have the web server's statement timeout."""
    from django.conf import settings
    from django.db import connection
    from django.test import Client

    from feed.models import User

    connection.close()
    connection.statement_seconds = settings.STATEMENT_SECONDS
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username=username))
    return client


def pages(rows):
    """(address, form or None) for each list, search, filter, form and confirmation."""
    from django.contrib import admin

    from feed.moderation.access import ForModerators
    from feed.moderation.actions import ACTIONS
    from feed.moderation.admin.lists import Choices
    from feed.moderation.models import Burst

    found = ["", "health/", "decide/restore/?undo=1"]
    for model, model_admin in admin.site._registry.items():
        home = f"{model._meta.app_label}/{model._meta.model_name}/"
        found.append(home)
        if not isinstance(model_admin, ForModerators):
            found += [] if home == "site/site/" else [f"{home}add/"]
            continue
        filters = model_admin.list_filter
        choices = [
            f"{spec.parameter_name}={value}"
            for spec in filters
            if issubclass(spec, Choices)
            for value in spec.options
        ]
        scopes = [
            f"{spec.parameter_name}={pk}"
            for spec in filters
            if hasattr(spec, "column")
            for pk in (1, 2)
        ]
        found += [f"{home}?{query}" for query in choices + scopes]
        found += [f"{home}?{scope}&{choice}" for scope in scopes[::2] for choice in choices[:4]]
    found += [f"decide/{kind}/?ids=1" for kind in ACTIONS]
    found += [
        f"feed/{model}/{pk}/{page}/"
        for model in ("post", "user")
        for pk in (1, 2, 3)
        for page in ("change", "delete")
    ]
    found += [f"feed/user/?q={q}" for q in ("u", "user001", "nobody", "77")]
    found += [f"feed/post/?q={q}" for q in ("subject100+post", "https://example.com/posts/4")]
    found += [f"feed/post/?{query}&level=replies" for query in ("q=post", "author=1", "after=9999")]
    found += [f"feed/post/{rows // 10 + 1}/change/", f"decide/lock/?ids={rows // 10 + 1}"]
    found += [f"feed/post/?q={q}" for q in ("post", "subject7", "nothing", "77", "@user00000001")]
    likers = f"engagement/like/?post={VIRAL}"
    found += [
        EMAIL_SEARCH,
        "feed/user/add/",
        "auth/group/1/change/",
        "auth/group/1/delete/",
        "feed/user/?after=500",
        f"{likers}&after=500",
        f"{likers}&after={rows // 2}&age=new",
        f"{likers}&burst={Burst.objects.get().pk}&age=new",
    ]
    everything = {"select_across": 1, "index": 0, "_selected_action": 1}
    return [(address, None) for address in found] + [
        (f"{likers}&age=new", everything | {"action": "suspend"}),
        ("feed/user/", everything | {"action": "delete-account"}),
        ("feed/post/", everything | {"action": "delete-post"}),
        ("feed/post/", everything | {"action": "lock"}),
        ("moderation/case/", everything | {"action": "suspend"}),
        ("moderation/case/", everything | {"action": "dismiss"}),
    ]


def check_pages(rows):
    from django.db import connection

    results, faults = [], []
    superuser, moderator = sign_in("superuser"), sign_in("moderator")
    for address, form in pages(rows):
        is_barred = address.startswith(SUPERUSERS_ONLY)
        if is_barred and moderator.get(f"/admin/{address}").status_code != 403:
            faults.append(f"{address}: a moderator was not refused")
        client = superuser if is_barred or address == EMAIL_SEARCH else moderator
        name = f"{address} ({form['action']}, all selected)" if form else address or "overview"

        def fetch(client=client, url=f"/admin/{address}", form=form):
            began = time.perf_counter()
            response = client.post(url, form) if form else client.get(url)
            assert response.status_code == 200, f"{url}: {response.status_code}"
            return time.perf_counter() - began

        seconds = statistics.median(fetch() for _ in range(REPEATS))
        with plans(connection) as explained:
            fetch()
        most, where = max(scan for plan in explained for scan in scans(plan["Plan"]))
        # A plan counts no index entries that a scan steps over, so the blocks are shown too.
        blocks = sum(
            plan["Plan"][f"Shared {how} Blocks"] for plan in explained for how in ("Hit", "Read")
        )
        results.append((seconds, blocks, most, where, name))
        if most > MOST_ROWS and not address.startswith(UNBOUNDED):
            faults.append(f"{name}: {where} read {most:,} rows")

    print(
        f"\n{len(results)} pages; median of {REPEATS}, blocks read, and the scan with the most rows"
    )
    for seconds, blocks, most, where, name in sorted(results, reverse=True):
        print(f"{seconds * 1000:6.0f} ms  {name:62} {blocks:7,} {most:7,} {where}")
    return faults


@contextlib.contextmanager
def plans(connection):
    """Collects the plan, as it ran, of every statement, even inside a function."""
    explained = []

    def note(notice):
        explained.append(json.loads(notice.message_primary.partition("plan:")[2]))

    raw = connection.connection
    raw.execute(EXPLAIN_EVERYTHING)
    raw.add_notice_handler(note)
    yield explained
    raw.remove_notice_handler(note)
    raw.execute("SET auto_explain.log_min_duration = -1")


def scans(node):
    if "Relation Name" in node:
        rows = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        source = node.get("Index Name") or f"{node['Node Type']} of {node['Relation Name']}"
        yield rows * node["Actual Loops"], source
    for child in node.get("Plans", ()):
        yield from scans(child)


def take_actions():
    from django.db import connection

    from engagement import counts
    from engagement.models import Like, View
    from engagement.reconcile import runs
    from feed import deletion
    from feed.models import Post, User
    from feed.moderation import tasks
    from feed.moderation.models import PendingAccount, Report

    def decide(what, kind, ids):
        desk = sign_in("moderator")
        form = {"ids": ",".join(map(str, ids)), "reason": "A benchmark"}
        with timed(f"{what}: the request"):
            assert desk.post(f"/admin/decide/{kind}/", form).status_code == 302
        connection.close()
        connection.statement_seconds = None

    def catch_up():
        with timed("    the worker"):
            tasks.catch_up()
            while PendingAccount.objects.exists():
                tasks.catch_up()
            counts.refresh()

    def viral_likes():
        return counts.live([VIRAL])[VIRAL].likes

    print()
    before, theirs = viral_likes(), Like.objects.filter(user_id=HEAVY).count()
    shown = Post.objects.filter(author_id=HEAVY, visible=True)
    posts = shown.count()
    ring = list(Like.objects.filter(post_id=VIRAL).order_by("-pk").values_list("user_id")[:10_000])
    ring = [pk for (pk,) in ring]
    heavy = f"an account with {posts:,} posts and {theirs:,} likes"

    for name, ids in ((f"{len(ring):,} likers", ring), (heavy, [HEAVY])):
        decide(f"Suspending {name}", "suspend", ids)
        assert ids is ring or not shown.exists()
        catch_up()
        assert viral_likes() == before - len(ids)
        decide("Undoing it", "unsuspend", ids)
        catch_up()
        assert (viral_likes(), shown.count()) == (before, posts)
    assert Like.objects.filter(user_id=HEAVY).count() == theirs

    reporters = Report.objects.filter(case_id=VIRAL).values_list("reporter_id", flat=True)
    mob = list(reporters[:10_000])
    for kind in ("suspend", "unsuspend"):
        decide(f"{len(mob):,} of the viral post's reporters, {kind}", kind, mob)
        catch_up()
    decide(f"Dismissing the reports of {reporters.count():,} readers", "dismiss", [VIRAL])
    decide("Reopening them", "reopen", [VIRAL])

    decide("Reconciling the viral post", "reconcile", [VIRAL])
    catch_up()

    decide("Deleting the viral post", "delete-post", [VIRAL])
    purge = "import django; django.setup(); from feed import deletion; deletion.purge(600)"
    with timed("    the worker, killed midway and started again"):
        with subprocess.Popen([sys.executable, "-c", purge]) as worker:
            while viral_likes() > before / 2 and worker.poll() is None:
                time.sleep(0.2)
            worker.kill()
        assert View.objects.filter(post_id=VIRAL).exists()
        while Post.objects.filter(pk=VIRAL).exists():
            deletion.purge()
    assert not Like.objects.filter(post_id=VIRAL).exists()
    assert not View.objects.exists()

    decide(f"Deleting {heavy}", "delete-account", [HEAVY])
    assert not shown.exists()
    with timed("    the worker"):
        while User.objects.filter(pk=HEAVY).exists():
            deletion.purge()
    assert not runs.run(trigger="command").repairs


@contextlib.contextmanager
def timed(what):
    began = time.perf_counter()
    yield
    print(f"{time.perf_counter() - began:6.2f} s   {what}", flush=True)


if __name__ == "__main__":
    main()
