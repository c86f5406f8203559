"""Importing again after something was hidden, deleted or suspended at the source, or restored."""

import pytest
from django.conf import settings as project
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts
from engagement.models import ParkedLike
from engagement.storage import sql
from feed import deletion
from feed.importer import loading, plans
from feed.importer.models import Restriction
from feed.models import Post, RetiredName, Source, User
from feed.moderation import decisions
from feed.moderation.models import Decision, PendingAccount
from feed.posts.posts import delete_many
from ranking.trending import trending
from tests import factories
from tests.feed.importer.conftest import POSTS, USERS, details, start_over, state
from tests.feed.importer.test_loading import imported, live, stopping_after
from tests.feed.importer.test_statuses import posts, public

Kind = Decision.Kind
BACKFILL = project.BASE_DIR / "feed/importer/migrations/earlier_restrictions.sql"


def users(*statuses):
    rows = "".join(f"{n},fan{n},{status}\n" for n, status in enumerate(statuses, 1))
    return f"id,username,status\n{rows}"


def moderate(kind, row):
    moderator = factories.user(is_staff=True, is_superuser=True)
    decisions.take(kind, moderator=moderator, ids=[row.pk], reason="Decided here.")


@pytest.mark.parametrize("status", ["hidden", "private", "deleted", "draft", "wibble"])
def test_a_post_follows_the_source_both_ways_and_keeps_its_likes(load, status):
    load(users=USERS, posts=posts("status", "open"), likes="user,post\n2,10\n")
    report = load(posts=posts("status", status))
    assert (public(), report.statuses) == ([], {("posts", "hidden"): 1})
    assert load(posts=posts("status", status)).statuses == {}

    report = load(posts=posts("status", "open"))
    assert (public(), live("10")[0], report.statuses) == (["10"], 1, {("posts", "restored"): 1})


@pytest.mark.parametrize("status", ["deleted", "hidden"])
def test_a_post_is_hidden_though_the_source_has_blanked_its_row(load, status):
    load(users=USERS, posts=posts("status", "open"))
    load(posts=f"id,author,body,created_at,status\n10,,,,{status}\n")
    assert public() == []


@pytest.mark.parametrize("status", ["banned", "deactivated", "deleted"])
def test_an_account_follows_the_source_as_if_a_moderator_had_acted(load, status):
    now = timezone.now().isoformat()
    likes = "user,post,created_at\n" + "".join(f"{n},11,{now}\n" for n in range(3, 9))
    everyone = ["active"] * 8
    load(users=users(*everyone), posts=POSTS + f"12,3,By a fan,,{now},\n", likes=likes)
    trending.recompute()
    before, liked = state(), imported("11").pk
    assert list(trending.page().ids) == [liked]

    load(users=users("active", "active", *[status] * 6))
    assert (public(), live("11")[0], ParkedLike.objects.count()) == (["10", "11"], 0, 6)
    assert counts.stored([liked])[liked].likes == 0
    assert (list(trending.page().ids), PendingAccount.objects.count()) == ([], 0)

    load(users=users(*everyone))
    assert (state(), list(trending.page().ids)) == (before, [liked])


def test_a_moderators_suspension_and_undo_both_stand(load):
    load(users=users("active", "banned"))
    moderate(Kind.SUSPEND, imported("1", User))
    moderate(Kind.UNSUSPEND, imported("2", User))
    load(users=users("banned", "banned"))
    report = load(users=users("active", "banned"))
    assert [imported(n, User).is_active for n in "12"] == [False, True]
    assert [row[2:4] for row in details(report)] == [
        ("left suspended", "public at the source, but suspended by a moderator here"),
        ("left public", "suspended at the source, but restored by a moderator here"),
    ]


def test_staff_are_not_locked_out_by_a_file(load):
    load(users=users("active"))
    User.objects.update(is_staff=True)
    report = load(users=users("banned"))
    assert User.objects.get().is_active
    assert details(report)[0][3] == "suspended at the source, but staff here"


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["open", "spam", "private", Kind.HIDE, Kind.RESTORE]), max_size=7))
def test_any_order_of_imports_and_decisions_respects_both(load, steps):
    start_over()
    load(users=USERS, posts=posts("status", "open"))
    restricted_at_source, hidden_by = False, None
    for step in steps:
        if isinstance(step, Kind):
            moderate(step, imported("10"))
            hidden_by = (hidden_by or "moderator") if step == Kind.HIDE else None
        else:
            load(posts=posts("status", step))
            if step == "open" and hidden_by == "source":
                hidden_by = None
            elif step != "open" and not restricted_at_source:
                hidden_by = hidden_by or "source"
            restricted_at_source = step != "open"
        assert imported("10").visible == (hidden_by is None)


def test_a_file_without_the_column_does_not_publish_what_it_restricted(load):
    load(users=USERS, posts=posts("visibility", "public", "direct"))
    load(posts=posts("visibility", "private", "direct"))
    for file in (
        posts("title", "", ""),
        posts("hidden", "yes", "yes"),
        posts("hidden", "no", "no"),
    ):
        report = load(posts=file)
        assert (public(), Post.objects.count()) == ([], 1)
    assert [row[2:4] for row in details(report)] == [
        (outcome, "private at the source, by a column that this file lacks")
        for outcome in ("left hidden", "not stored")
    ]
    load(posts=posts("visibility", "public", "public"))
    assert public() == ["10", "11"]


EARLIER = {
    "users": users("active", "banned", "active"),
    "posts": posts("status", "open", "spam", "draft", "open"),
    "likes": "user,post\n2,10\n3,10\n2,13\n3,13\n",
}
LATER = {
    "users": users("active", "active", "banned", "deleted"),
    "posts": posts("status", "private", "open", "open", "open", "spam", "draft"),
    "likes": "user,post\n2,12\n3,12\n4,12\n2,15\n",
}


def test_a_dry_run_reports_the_changes_and_makes_none(load, folder):
    load(**EARLIER)
    before, path = state(), folder(**LATER)
    dry = loading.run(path, dry_run=True)
    assert (state(), Restriction.objects.count()) == (before, 3)
    real = loading.run(path)
    assert (dry.files, dry.statuses, details(dry)) == (real.files, real.statuses, details(real))
    assert dry.statuses == {
        **{("users", outcome): 1 for outcome in ("suspended", "restored", "not stored")},
        **{("posts", outcome): 1 for outcome in ("hidden", "restored", "not stored")},
        ("posts", "created hidden"): 1,
    }


@pytest.mark.parametrize("batches", range(1, 10, 2))
def test_an_interrupted_import_ends_as_a_clean_one(load, folder, monkeypatch, batches):
    monkeypatch.setattr(plans, "BATCH", 1)
    load(**EARLIER)
    load(**LATER)
    clean = state()
    start_over()
    load(**EARLIER)
    with pytest.raises(KeyboardInterrupt):
        loading.run(folder(**LATER), progress=stopping_after(batches))
    load(**LATER)
    assert state() == clean


@pytest.fixture
def decided(load):
    """Posts 10 and 11 were hidden by the source, and 11 restored. A moderator hid 12."""
    accounts = "id,username,suspended\n1,fan1,no\n2,fan2,yes\n"
    load(users=accounts, posts=posts("hidden", "yes", "yes", "no", "no"))
    moderate(Kind.RESTORE, imported("11"))
    moderate(Kind.HIDE, imported("12"))


def assert_each_decision_has_its_owner(load):
    load(posts=posts("hidden", "yes", "yes", "no", "yes"))
    assert public() == ["11"]
    load(users="id,username,suspended\n2,fan2,no\n", posts=posts("hidden", *["no"] * 4))
    assert (public(), imported("2", User).is_active) == (["10", "11", "13"], True)


def test_the_migration_tells_earlier_imports_from_moderators(decided, load):
    Restriction.objects.all().delete()
    sql.rows(BACKFILL.read_text())
    assert_each_decision_has_its_owner(load)


def test_the_migration_restores_nothing_that_another_sites_moderator_may_have_hidden(decided, load):
    Restriction.objects.all().delete()
    Source.objects.create(name="tallyfeed-0123456789")
    sql.rows(BACKFILL.read_text())
    load(posts=posts("hidden", "no", "yes", "no", "no"))
    assert public() == ["11", "13"]


def test_an_export_carries_who_decided(decided, load, export):
    path = export()
    start_over()
    loading.run(path)
    assert_each_decision_has_its_owner(load)


def test_an_export_of_the_first_release_opens_and_stays_hidden(decided, load, export):
    path = export()
    for stem in ("restrictions", "retired"):
        (path / f"{stem}.csv").unlink()
    start_over()
    loading.run(path)
    load(posts=posts("hidden", "no", "no", "no", "yes"))
    assert public() == ["11"]


def test_a_later_export_hides_what_that_site_hid_or_deleted(load, export):
    load(users=USERS, posts=POSTS)
    kept, hidden, deleted = (factories.post(title=title) for title in ("Kept", "Hid", "Deleted"))
    earlier = export()
    moderate(Kind.HIDE, hidden)
    delete_many([deleted.pk, imported("10").pk])
    deletion.delete_account(user_id=deleted.author_id)
    deletion.purge()
    later = export()
    start_over()
    loading.run(earlier)
    loading.run(later)
    assert {post.title for post in Post.objects.filter(visible=True)} == {kept.title, ""}
    assert User.objects.get(is_active=False).username == deleted.author.username


def test_an_export_that_is_older_or_cut_short_hides_nothing(db, export):
    factories.post()
    older = export()
    factories.post()
    newer = export()
    start_over()
    loading.run(newer)
    loading.run(older)
    file = newer / "posts.csv"
    file.write_text(file.read_text().splitlines(keepends=True)[0])
    loading.run(newer)
    assert len(public()) == 2


def test_a_deleted_accounts_name_is_not_given_to_an_imported_one(load, folder):
    factories.user("Ada").delete()
    dry = loading.run(folder(users=USERS), dry_run=True)
    [(*_, reason, _)] = details(dry)
    factories.user(reason.split()[-1]).delete()
    load(users=USERS)
    assert reason.startswith("the username is taken, so the account is ada-")
    assert imported("1", User).username not in ("ada", reason.split()[-1])


def test_an_export_carries_retired_names_but_takes_none_from_an_account(db, export):
    factories.user("ada").delete()
    factories.user("cy").delete()
    deletion.delete_account(user_id=factories.user("bo").pk)
    path = export()
    start_over()
    factories.user("Cy")
    report = loading.run(path)
    assert sorted(RetiredName.objects.values_list("name", flat=True)) == ["ADA", "BO"]
    assert report.files["retired"] == (2, {"an account here has this name": 1}, {})
