"""An import while others write. These tests really commit."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.utils import timezone

from engagement import counts, likes
from engagement.models import LedgerEntry, Like, ParkedLike
from engagement.storage import sql
from feed import deletion
from feed.accounts import follows
from feed.importer import loading, plans
from feed.importer.errors import Refusal
from feed.models import Post, User
from tests import factories
from tests.feed.importer.conftest import POSTS, USERS, details, numbers
from tests.stack import wait_for

pytestmark = pytest.mark.django_db(transaction=True)

LIKES = "user,post\n1,11\n2,10\n3,10\n"


def once_planned(name, action):
    """A progress callback that lets another connection act between a plan and its writes."""

    def progress(label, done, total):
        if (label, done) == (f"Checking {name}", total):
            factories.at_once(action)

    return progress


def account(username):
    return User.objects.get(username=username).pk


def post(external_id):
    return Post.objects.get(external_id=external_id).pk


def suspend(username):
    User.objects.filter(username=username).update(suspended_at=timezone.now())


def test_a_sign_up_that_wins_a_planned_name_keeps_it(folder):
    progress = once_planned("users", lambda: factories.user("ADA"))
    report = loading.run(folder(users=USERS, posts=POSTS), progress=progress)
    author = Post.objects.get(external_id="10").author
    assert (numbers(report.files["users"]), author.username[:4]) == ((3, 0, 0), "ada-")
    assert details(report)[0][3].endswith(author.username)


def test_a_name_that_is_retired_after_the_plan_is_not_used(folder):
    progress = once_planned("users", lambda: factories.user("ADA").delete())
    report = loading.run(folder(users=USERS), progress=progress)
    names = sorted(name[:4] for name in User.objects.values_list("username", flat=True))
    assert (numbers(report.files["users"]), names) == ((3, 0, 0), ["ada-", "bo", "cy"])


def test_a_name_that_is_retired_while_the_insert_waits_for_it_is_not_used(folder, monkeypatch):
    monkeypatch.setattr(plans, "LOCK_TIMEOUT", "30s")
    deleting = threading.Event()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"

    def sign_up_and_leave():
        try:
            rival = factories.user("ADA")
            with transaction.atomic():
                rival.delete()
                deleting.set()
                wait_for(lambda: sql.rows(waiting)[0][0], what="the import to wait")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:

        def progress(label, done, total):
            if (label, done) == ("Checking users", total):
                pool.submit(sign_up_and_leave)
                assert deleting.wait(30)

        loading.run(folder(users=USERS), progress=progress)
    names = sorted(name[:4] for name in User.objects.values_list("username", flat=True))
    assert names == ["ada-", "bo", "cy"]


def test_a_post_that_a_moderator_hides_during_the_import_is_the_moderators(folder):
    posts = "id,author,body,created_at,deleted\n10,1,Text,2019-01-01,{}\n"
    loading.run(folder(users=USERS, posts=posts.format("no")))
    progress = once_planned(
        "restricted_posts", lambda: Post.objects.update(hidden_at=timezone.now())
    )
    loading.run(folder(posts=posts.format("yes")), progress=progress)
    loading.run(folder(posts=posts.format("no")))
    assert not Post.objects.get().visible


def test_an_author_suspended_meanwhile_gets_no_visible_post(folder):
    progress = once_planned("posts", lambda: suspend("ada"))
    loading.run(folder(users=USERS, posts=POSTS), progress=progress)
    assert Post.objects.get(visible=True).external_id == "11"


def test_likes_overtaken_by_a_like_a_suspension_and_a_deletion_are_accounted_for(folder):
    def meanwhile():
        likes.add(user_id=account("bo"), post_id=post("10"))
        suspend("cy")
        Post.objects.filter(external_id="11").delete()

    path = folder(users=USERS, posts=POSTS, likes=LIKES)
    report = loading.run(path, progress=once_planned("likes", meanwhile))
    assert report.files["likes"] == (1, {"changed here during the import": 2}, {})
    assert ParkedLike.objects.get().user_id == account("cy")
    assert counts.live([post("10")])[post("10")].likes == Like.objects.count() == 1


def test_follows_and_views_survive_changes_made_meanwhile(folder):
    def meanwhile():
        follows.add(follower_id=account("ada"), followed_id=account("bo"))
        deletion.delete_account(user_id=account("cy"))
        deletion.purge()

    loading.run(folder(users=USERS, posts=POSTS))
    path = folder(follows="follower,followed\n1,2\n2,1\n3,1\n")
    report = loading.run(path, progress=once_planned("follows", meanwhile))
    assert numbers(report.files["follows"]) == (1, 2, 0)

    path = folder(views="post,viewer,created_at\n10,x,2019-05-01\n11,x,2019-05-01\n")
    progress = once_planned("views", Post.objects.filter(external_id="11").delete)
    assert numbers(loading.run(path, progress=progress).files["views"]) == (1, 1, 0)


def test_a_batch_gives_way_to_a_writer_that_it_would_deadlock_with(folder):
    loading.run(folder(users=USERS, posts=POSTS))
    holding = threading.Event()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"

    def like_in_the_opposite_order():
        try:
            with transaction.atomic():
                likes.add(user_id=account("cy"), post_id=post("10"))
                holding.set()
                wait_for(lambda: sql.rows(waiting)[0][0], what="the import to wait")
                return likes.add(user_id=account("ada"), post_id=post("11")).changed
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(like_in_the_opposite_order)
        assert holding.wait(30)
        report = loading.run(folder(likes=LIKES))
        assert writer.result()
    assert (numbers(report.files["likes"]), Like.objects.count()) == ((1, 2, 0), 3)


def test_a_second_import_is_turned_away_until_the_first_ends(folder):
    path = folder(users=USERS)

    def second():
        with pytest.raises(Refusal, match="Another import is running"):
            loading.run(path)

    assert loading.run(path, progress=once_planned("users", second)).files["users"].created == 3
    [later] = factories.at_once(lambda: loading.run(path))
    assert later.files["users"].skipped == {"already here": 3}


def test_the_ledger_is_folded_on_the_way_and_lists_show_the_result(folder, monkeypatch):
    monkeypatch.setattr(plans, "BATCH", 1)
    monkeypatch.setattr(plans, "FOLD_EVERY", 1)
    users = "id,username\n" + "".join(f"{n},fan{n}\n" for n in range(1, 13))
    loading.run(folder(users=users, posts=POSTS))
    assert counts.for_list([post("10")])[post("10")].likes == 0

    lengths = []

    def progress(label, done, total):
        if label == "Writing likes":
            lengths.append(LedgerEntry.objects.count())

    path = folder(likes="user,post\n" + "".join(f"{n},10\n" for n in range(1, 13)))
    loading.run(path, progress=progress)
    assert max(lengths) <= 2
    assert counts.for_list([post("10")])[post("10")] == (12, 100, "display", 0)
