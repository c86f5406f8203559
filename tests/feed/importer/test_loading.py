import json
import stat
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from engagement import counts, likes
from engagement.models import HourlyTotal, LedgerEntry, Like, ParkedLike, View
from engagement.storage import sql
from feed import deletion
from feed.accounts import follows
from feed.importer import loading, plans
from feed.importer.errors import Refusal
from feed.models import Follow, Post, Source, User
from feed.posts.posts import delete_many
from ranking.trending import trending
from tests import factories
from tests.feed.importer.conftest import POSTS, USERS, details, numbers, printed, start_over, state

EVERYTHING = {
    "users": "id,username,suspended\n1,ada,\n2,bo,no\n3,cy,yes\n4,ADA,\n",
    "posts": POSTS + "12,3,By cy,,2019-04-01,5\n13,,Orphan,,2019-04-02,\n14,9,Lost,,never,\n",
    "likes": "user,post\n1,11\n2,10\n3,10\n4,10\n2,10\n9,10\n1,14\n",
    "views": "post,viewer,created_at\n10,x,2019-05-01\n10,y,2019-05-01\n10,x,2019-05-02\n",
    "follows": "follower,followed\n1,2\n2,1\n3,1\n1,1\n",
}


def imported(external_id, model=Post):
    return model.objects.get(source="forum", external_id=external_id)


def live(external_id):
    post = imported(external_id)
    return counts.live([post.pk])[post.pk][:2]


def test_all_five_files_load_with_their_dates_ids_and_counts(load, mailoutbox):
    report = load(**EVERYTHING)

    assert {stem: numbers(outcome) for stem, outcome in report.files.items()} == {
        "users": (4, 0, 0),
        "posts": (4, 0, 1),
        "likes": (4, 1, 2),
        "views": (3, 0, 0),
        "follows": (3, 0, 1),
    }
    first = imported("10")
    assert (first.author.username, first.title) == ("ada", "First")
    assert first.created_at == datetime(2019, 3, 4, 10, tzinfo=UTC)
    assert counts.stored([first.pk])[first.pk][:2] == live("10") == (2, 103)
    assert not LedgerEntry.objects.exists()
    assert imported("13").author.display_name == "Unknown author"
    assert not any(user.has_usable_password() or user.is_staff for user in User.objects.all())
    assert not mailoutbox


def test_a_suspended_account_arrives_with_its_posts_out_of_sight_and_its_likes_parked(load):
    load(**EVERYTHING)
    cy = imported("3", User)
    assert (cy.is_active, imported("12").visible, imported("12").hidden_at) == (False, False, None)
    assert ParkedLike.objects.get().user == cy

    User.objects.filter(pk=cy.pk).update(suspended_at=None)
    likes.unpark([cy.pk])
    assert live("10")[0] == 3


def test_rejected_rows_go_to_a_private_file_with_line_and_reason(load):
    report = load(
        users=USERS,
        posts='id,author,body,created_at\n10,1,"two\nlines",2019-01-01\n\n11,1,x,=1+1\n12,1,,2019-01-01',
        likes="user,post\n9,10\n1,11\n",
    )
    assert details(report) == [
        (
            "posts.csv",
            "5",
            "rejected",
            "created_at is not a date like 2024-01-31 18:30:00",
            "'=1+1",
        ),
        ("posts.csv", "6", "rejected", "it has neither a title nor a body", ""),
        ("likes.csv", "2", "rejected", "user is not among the users", "9"),
        ("likes.csv", "3", "rejected", "post is not among the posts", "11"),
    ]
    assert stat.S_IMODE(report.details.stat().st_mode) == 0o600


def test_a_dry_run_reports_what_the_real_one_does_and_changes_nothing(db, folder):
    factories.user("bo")
    path, before = folder(**EVERYTHING), state()
    dry = loading.run(path, dry_run=True)
    assert (state(), Source.objects.count()) == (before, 0)

    real = loading.run(path)
    assert (dry.files, dry.renamed, dry.carried_views) == (real.files, 2, 2)
    assert details(dry) == details(real)


def stopping_after(batches):
    def progress(label, done, total):
        nonlocal batches
        batches -= label.startswith("Writing")
        if batches == 0:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("batches", range(1, 13, 2))
def test_an_import_stopped_after_any_batch_ends_as_a_clean_one(db, folder, monkeypatch, batches):
    monkeypatch.setattr(plans, "BATCH", 2)
    path = folder(**EVERYTHING)
    loading.run(path)
    clean = state()
    start_over()

    with pytest.raises(KeyboardInterrupt):
        loading.run(path, progress=stopping_after(batches))
    loading.run(path)
    assert state() == clean


def test_seven_good_two_repeated_and_one_unknown_like_are_each_accounted_for(
    db, folder, monkeypatch
):
    monkeypatch.setattr(plans, "BATCH", 4)
    users = "id,username\n" + "".join(f"{n},fan{n}\n" for n in range(1, 8))
    loading.run(folder(users=users, posts=POSTS))
    path = folder(likes="user,post\n" + "".join(f"{n},10\n" for n in (*range(1, 8), 1, 2, 99)))
    planned = json.loads(printed("import_data", path, "--json", "--dry-run"))
    assert planned == {"likes": {"read": 10, "created": 7, "skipped": 2, "rejected": 1}}

    with pytest.raises(KeyboardInterrupt):
        loading.run(path, progress=stopping_after(1))
    rerun = loading.run(path).files["likes"]
    assert rerun == (
        3,
        {"already here": 4, "repeated in the file": 2},
        {"user is not among the users": 1},
    )
    assert live("10")[0] == 7


def test_a_repeated_import_creates_nothing(load):
    load(**EVERYTHING)
    before = state()
    report = load(**EVERYTHING)
    assert not any(outcome.created for outcome in report.files.values())
    assert (state(), report.carried_views, report.renamed) == (before, 0, 0)


def test_later_files_add_what_is_new_and_replace_carried_views(load):
    load(users=USERS, posts=POSTS, likes="user,post\n2,10\n")
    Post.objects.filter(external_id="10").update(title="Edited here")
    later = POSTS.replace(",100", ",140") + "12,3,Third,,2019-06-01,7\n"
    report = load(posts=later, likes="user,post\n2,10\n3,10\n")
    assert (numbers(report.files["posts"]), numbers(report.files["likes"])) == (
        (1, 2, 0),
        (1, 1, 0),
    )
    assert (imported("10").title, live("10"), live("12")) == ("Edited here", (2, 140), (0, 7))

    load(posts=POSTS.replace(",100", ","))
    assert live("10") == (2, 140)
    load(posts=POSTS.replace(",100", ",0"))
    assert live("10") == (2, 0)


@pytest.mark.parametrize("purged", [False, True])
def test_what_was_deleted_here_stays_deleted(load, purged):
    files = EVERYTHING | {"users": USERS}
    load(**files)
    delete_many([imported("10").pk])
    deletion.delete_account(user_id=imported("2", User).pk)
    if purged:
        deletion.purge()
    before = state()

    report = load(**files | {"posts": files["posts"] + "15,2,New,,2019-07-01,\n"})
    assert state() == before
    assert report.files["users"].skipped["deleted here"] == 1
    assert report.files["posts"].skipped == {
        "deleted here": 2,
        "already here": 2,
        "its author was deleted here": 1,
    }


def test_what_was_hidden_or_suspended_here_stays_so(load):
    load(users=USERS, posts=POSTS)
    Post.objects.filter(external_id="10").update(hidden_at=timezone.now())
    User.objects.filter(external_id="3").update(suspended_at=timezone.now())

    load(users=USERS, posts=POSTS + "12,3,New,,2019-06-01,\n", likes="user,post\n3,11\n")
    assert list(Post.objects.filter(visible=True)) == [imported("11")]
    assert (imported("3", User).is_active, live("11")[0]) == (False, 0)


def test_a_like_or_follow_that_was_removed_here_does_not_come_back(load):
    load(**EVERYTHING)
    ada, bo = imported("1", User), imported("2", User)
    likes.remove(user_id=bo.pk, post_id=imported("10").pk)
    follows.remove(follower_id=ada.pk, followed_id=bo.pk)

    report = load(**EVERYTHING)
    assert [report.files[stem].skipped["removed here"] for stem in ("likes", "follows")] == [1, 1]
    assert (live("10")[0], Follow.objects.count()) == (1, 2)
    assert likes.add(user_id=bo.pk, post_id=imported("10").pk).changed


def test_an_unlike_between_rows_made_here_leaves_no_record(user, post):
    likes.add(user_id=user.pk, post_id=post.pk)
    likes.remove(user_id=user.pk, post_id=post.pk)
    assert sql.rows("TABLE importer_retraction") == []


def test_two_sources_that_reuse_ids_stay_apart(db, folder):
    loading.run(folder(users=USERS, posts=POSTS, likes="user,post\n2,10\n"))
    other = folder("wiki", users=USERS, posts=POSTS, likes="user,post\n2,10\n3,10\n")
    with pytest.raises(
        CommandError, match=r"holds the sources forum, and none named wiki.*--source"
    ):
        printed("import_data", other)
    printed("import_data", other, "--source", "wiki")

    liked = {post.source_id: post.likes.count() for post in Post.objects.filter(external_id="10")}
    assert (liked, User.objects.count()) == ({"forum": 1, "wiki": 2}, 6)


def test_an_imported_name_never_takes_over_an_account(load):
    native = factories.user("Ada", email="ada@example.org")
    report = load(users="id,username,email\n1,ada,ada@example.org\n2,bo,\n", posts=POSTS)

    newcomer = imported("10").author
    assert newcomer != native
    assert newcomer.username.startswith("ada-")
    assert User.objects.get(pk=native.pk).source is None
    reason = f"the username is taken, so the account is {newcomer.username}"
    assert details(report) == [("users.csv", "2", "renamed", reason, "ada")]


def test_a_name_that_is_not_allowed_here_becomes_the_display_name(load):
    report = load(users=f"id,username\n1,José Ñu\n2,小明\n3,小红\n4,{'x' * 50}\n5,{'x' * 51}\n")
    accounts = list(User.objects.order_by("external_id"))
    for account in accounts:
        account.full_clean()
    assert [account.display_name for account in accounts[:3]] == ["José Ñu", "小明", "小红"]
    assert (accounts[0].username, report.renamed) == ("Jose_Nu", 5)


def test_an_id_that_is_used_twice_is_a_repeat_or_a_rejection(load):
    report = load(
        users="id,username\n1,ada\n1,ada\n1,eve\n", posts=POSTS + "10,1,Other,,2019-01-01,"
    )
    assert numbers(report.files["users"]) == (1, 1, 1)
    assert report.files["posts"].rejected["an earlier, different row has this id"] == 1
    assert (imported("10").title, live("10")[1]) == ("First", 100)


def test_old_posts_load_and_future_ones_are_refused(load):
    tomorrow = timezone.now() + timedelta(days=1)
    days = ["1970-01-01", "2005-06-07", tomorrow.isoformat(), "9999-12-31T23:59:59-05:00"]
    rows = "".join(f"{n},1,Text,{day}\n" for n, day in enumerate(days))
    report = load(users=USERS, posts=f"id,author,body,created_at\n{rows}")
    assert sorted(post.created_at.year for post in Post.objects.all()) == [1970, 2005]
    assert numbers(report.files["posts"]) == (2, 0, 2)


def test_likers_keep_their_order_in_time(load):
    load(
        users=USERS,
        posts=POSTS,
        likes="user,post,created_at\n1,10,2019-06-01\n3,10,2019-05-01\n2,10,",
    )
    assert [like.user.username for like in Like.objects.order_by("id")] == ["bo", "cy", "ada"]


def test_undated_likes_count_but_do_not_trend(load):
    users = "id,username\n" + "".join(f"{n},fan{n}\n" for n in range(1, 5001))
    load(
        users=users, posts=POSTS, likes="user,post\n" + "".join(f"{n},10\n" for n in range(1, 5001))
    )
    assert live("10")[0] == 5000
    assert not HourlyTotal.objects.exists()

    fresh = factories.post()
    factories.likes(fresh, 5)
    counts.refresh()
    trending.recompute()
    assert list(trending.page().ids) == [fresh.pk]


def test_a_follow_has_the_date_in_its_file_or_none(load):
    load(users=USERS, follows="follower,followed,created_at\n1,2,2019-05-01\n2,1,\n")
    dates = Follow.objects.order_by("follower").values_list("created_at__year", flat=True)
    assert list(dates) == [2019, None]


def test_a_viewer_counts_once_per_utc_day_across_files(load):
    header = "post,viewer,created_at\n"
    day = "10,x,2019-05-01T20:00Z\n10,x,2019-05-02T01:00+05:00\n10,x,2019-05-01T08:00Z\n"
    assert numbers(load(users=USERS, posts=POSTS, views=header + day).files["views"]) == (1, 2, 0)
    assert View.objects.get().created_at.hour == 8
    more = "10,x,2019-05-01T22:00Z\n10,y,2019-05-01T23:00Z\n10,x,2019-05-02T00:00Z\n"
    assert numbers(load(views=header + more).files["views"]) == (2, 1, 0)


def test_a_fault_in_the_last_file_stops_the_import_before_it_writes(load):
    with pytest.raises(Refusal, match=r"follows\.csv, line 1: .* no column named followed"):
        load(**EVERYTHING | {"follows": "follower,whom\n1,2\n"})
    assert not User.objects.exists()
    assert not Source.objects.exists()


def test_an_import_refuses_to_run_through_pgbouncer(load, settings):
    settings.PGBOUNCER = True
    with pytest.raises(Refusal, match="point DATABASE_URL at Postgres itself"):
        load(users=USERS)


def test_an_unusable_email_costs_only_the_address(folder, db):
    users = "id,username,email\n1,ada,N/A\n2,bo, bo@example.org\n3,cy,NULL\n"
    path = folder(users=users, posts=POSTS)
    assert "users: 1 changed: email is not an email address" in printed(
        "import_data", path, "--dry-run"
    )
    report = loading.run(path)

    emails = dict(User.objects.values_list("username", "email"))
    assert emails == {"ada": "", "bo": "bo@example.org", "cy": ""}
    assert imported("10").author.username == "ada"
    reason = "email is not an email address, so it is left out"
    assert details(report) == [("users.csv", "2", "changed", reason, "N/A")]


def test_a_display_name_that_could_pass_for_another_account_is_left_out(load):
    report = load(users="id,username,display_name\n1,ada,@boss\n2,bo,\u200b\n3,cy,@cy\n")
    assert list(User.objects.order_by("pk").values_list("display_name", flat=True)) == [
        "",
        "",
        "@cy",
    ]
    assert [(row[1], row[2]) for row in details(report)] == [("2", "changed"), ("3", "changed")]
