import csv
import shutil
import stat
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import likes, viewers
from engagement.models import Like
from engagement.views import record
from feed import deletion
from feed.accounts import follows, tokens
from feed.importer import exporting, loading, output
from feed.importer.errors import Refusal
from feed.models import Post, User
from feed.posts.posts import delete_many
from tests import factories
from tests.feed.importer.conftest import POSTS, USERS, numbers, printed, start_over, state
from tests.feed.importer.test_loading import EVERYTHING, imported, live


@pytest.fixture
def site(load, folder):
    """Two sources that reuse ids, and rows made here, tangled together."""
    load(**EVERYTHING)
    loading.run(folder(**EVERYTHING), source="=wiki")
    now = timezone.now()
    native = factories.user("native", email="=x@example.org", bio="@home", is_staff=True)
    own = factories.post(native, title="=1+1", body="'quoted", edited_at=now, may_trend=False)
    factories.post(imported("1", User), hidden_at=now - timedelta(days=1))
    for post in (own, *Post.objects.filter(external_id="10")):
        likes.add(user_id=native.pk, post_id=post.pk)
        factories.views(post, 2)
    likes.add(user_id=imported("2", User).pk, post_id=own.pk)
    follows.add(follower_id=native.pk, followed_id=imported("2", User).pk)
    reader = viewers.account(user_id=native.pk, key=native.viewer_key)
    record([(imported("10").pk, reader), (imported("11").pk, reader)], now=now)
    return native


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def moved_state():
    """The state, with rows from the exporting site shown as they were there: without a source."""
    return {
        name: [
            (*row[:-2], None, None) if str(row[-2]).startswith("tallyfeed-") else row
            for row in found
        ]
        for name, found in state().items()
    }


def test_an_empty_site_gets_the_same_accounts_posts_follows_and_counts(site, export):
    before, path = state(), export()
    hidden_at = Post.objects.get(hidden_at__isnull=False).hidden_at
    start_over()
    dry, report = loading.run(path, dry_run=True), loading.run(path)

    assert moved_state() == before
    assert all(outcome.created == outcome.read for outcome in report.files.values())
    assert (dry.files, report.notes) == (report.files, [])
    assert Post.objects.get(hidden_at__isnull=False).hidden_at == hidden_at
    assert not User.objects.filter(is_staff=True).exists()

    again = loading.run(path)
    assert (moved_state(), sum(outcome.created for outcome in again.files.values())) == (before, 0)


def test_a_later_export_adds_only_what_is_new(site, export):
    earlier = export()
    factories.views(imported("10"), 3)
    factories.likes(factories.post(site), 2)
    before, later = state(), export()
    start_over()
    loading.run(earlier)
    report = loading.run(later)
    assert moved_state() == before
    assert [report.files[stem].created for stem in ("posts", "likes", "views")] == [1, 2, 3]


def test_the_sources_own_files_still_continue_after_a_move(site, export, load):
    delete_many([imported("13").pk])
    deletion.purge()
    deletion.delete_account(user_id=imported("4", User).pk)
    likes.remove(user_id=imported("2", User).pk, post_id=imported("10").pk)
    follows.remove(follower_id=imported("1", User).pk, followed_id=imported("2", User).pk)
    before, path = state(), export()
    start_over()
    loading.run(path)

    load(**EVERYTHING)
    assert moved_state() == before
    views = live("10")[1]
    load(views=EVERYTHING["views"] + "10,z,2019-05-01T09:00\n")
    assert live("10")[1] == views + 1


def test_an_export_does_not_double_a_source_that_both_sites_imported(load, export):
    load(**EVERYTHING)
    before, path = state(), export()
    start_over()
    load(**EVERYTHING)
    loading.run(path)
    assert state() == before


def test_a_sites_own_export_changes_nothing_there(site, export):
    path = export()
    delete_many([Post.objects.get(title="=1+1").pk])
    deletion.purge()
    likes.remove(user_id=site.pk, post_id=imported("10").pk)
    before = state()
    report = loading.run(path)
    assert (state(), numbers(report.files["posts"])) == (before, (0, 10, 0))


def test_rows_cannot_return_to_their_own_site_through_another(site, export):
    path = export()
    manifest = path / "export.json"
    text = manifest.read_text().replace('"site": "', '"site": "other-')
    manifest.write_text(text.replace('"forum"', f'"{exporting.Identity.objects.get()}"'))
    with pytest.raises(Refusal, match="would duplicate"):
        loading.run(path)


def test_an_export_leaves_out_the_posts_of_an_account_that_is_being_deleted(post, tmp_path):
    factories.likes(post, 1)
    factories.views(post, 1)
    deletion.close_accounts([post.author_id])
    written = exporting.run(tmp_path / "export").rows
    assert [written[stem] for stem in ("users", "posts", "likes", "views")] == [1, 0, 0, 0]


def test_an_export_is_private_and_holds_no_secret_or_viewer(site, tmp_path):
    token = tokens.issue(user_id=site.pk)
    path = tmp_path / "new" / "export"
    assert "likes" in printed("export_data", path)

    assert stat.S_IMODE(path.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.iterdir()} == {0o600}
    text = "".join(file.read_text() for file in path.iterdir())
    for secret in (site.password, token, str(site.viewer_key), site.viewer_key.hex):
        assert secret not in text
    views = rows(path / "views.csv")
    assert {view["viewer"] for view in views} == {"1", "2", "3", "imported-1", "imported-2"}
    assert all(view["created_at"].endswith(":00:00.000000Z") for view in views)


texts = st.text(st.sampled_from("=+-@'\"\\.,;\t\r\n aé\uff1d🙂"), min_size=1, max_size=8)


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(texts, min_size=40, max_size=40))
def test_any_text_is_no_formula_in_the_file_and_survives_the_trip(db, export, bodies):
    start_over()
    author = factories.user("author", display_name="-2+3")
    for body in bodies:
        factories.post(author, title="+cmd", body=body)
    before, path = state(), export()
    cells = [
        cell
        for name in ("users", "posts")
        for row in rows(path / f"{name}.csv")
        for cell in row.values()
    ]
    assert not [cell for cell in cells if cell.startswith((*"=+-@\t\r\n \uff1d",))]
    start_over()
    loading.run(path)
    assert moved_state() == before


def test_an_apostrophe_in_other_files_is_text(load):
    load(users=USERS, posts=POSTS.replace("First", "'=1+1"))
    assert imported("10").title == "'=1+1"


@pytest.mark.django_db(transaction=True)
def test_an_export_is_one_snapshot(tmp_path, post):
    factories.likes(post, 2)

    def meanwhile(label, done, total):
        factories.at_once(lambda: factories.likes(post, 1))

    manifest = exporting.run(tmp_path / "export", progress=meanwhile)
    assert (manifest.rows["users"], manifest.rows["likes"]) == (3, 2)
    assert Like.objects.count() > 2


def test_an_export_never_overwrites_and_a_failed_one_leaves_nothing(post, folder, monkeypatch):
    taken = folder(users="precious")
    with pytest.raises(CommandError, match="is not empty"):
        printed("export_data", taken)
    assert (taken / "users.csv").read_text() == "precious"

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(output.os, "fsync", disk_full)
    empty = folder()
    with pytest.raises(CommandError, match="No space left on device"):
        printed("export_data", empty)
    assert not list(empty.iterdir())


def test_an_incomplete_copy_of_an_export_is_noticed(site, export, tmp_path):
    path = export()
    start_over()
    bare = shutil.copytree(path, tmp_path / "bare", ignore=shutil.ignore_patterns("*.json"))
    with pytest.raises(Refusal, match=r"export\.json is missing"):
        loading.run(bare)
    (path / "follows.csv").unlink()
    assert loading.run(path, dry_run=True).notes == ["follows has 0 rows, but was exported with 7."]


def test_an_export_that_was_cut_in_a_last_cell_is_refused(load, export):
    load(users=USERS, posts=POSTS, likes="user,post,created_at\n1,10,2019-05-01\n2,10,2019-05-02\n")
    path = export()
    start_over()
    header, first, _ = (path / "likes.csv").read_text().splitlines()
    (path / "likes.csv").write_text(f"{header}\n{first[:-11]}")
    with pytest.raises(Refusal, match=r"likes\.csv, line 2: the file is cut short"):
        loading.run(path)
    assert not User.objects.exists()
