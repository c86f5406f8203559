"""Counting sources in an export."""

from datetime import timedelta

import pytest
from django.utils import timezone

from engagement import counts
from engagement.models import Like
from feed.importer import loading
from feed.importer.errors import Refusal
from feed.models import Post, Source, User
from feed.sources import choices, items, readers, sources
from feed.sources.models import Key, LastChoice
from tests import factories
from tests.feed.importer.conftest import POSTS, USERS, details, start_over, state

IDS = ["7", "7.0", " 7", "7\u00a0", "1.23457E+17", "'7", "=7", "NULL", "/a b/\n"]


@pytest.fixture
def shop(load):
    load(users=USERS, posts=POSTS)
    factories.source(origins=["https://example.org", "http://localhost:4000"], guest_likes=True)
    Source.objects.filter(name="shop").update(max_browser_items=12)
    factories.source("empty")
    for name in IDS:
        item, reader = factories.item(name), factories.reader(name)
        choices.press(source="shop", user_id=reader.pk, post_id=item.pk, liked=name != "7")
    item = factories.item("tea", title="Tea", body="#x", url="https://example.org/t", tags=["a-b"])
    factories.item("page", unclaimed=True, hidden_at=timezone.now() - timedelta(days=1))
    guest = factories.reader("guest:1", guests=True)
    choices.press(source="shop", user_id=guest.pk, post_id=item.pk, liked=True)
    factories.views(item, 2)
    return Source.objects.get(name="shop")


def settings_and_choices():
    fields = ("name", "unlisted", "origins", "guest_likes", "max_browser_items")
    made = LastChoice.objects.values_list("user__external_id", "post__external_id", "at")
    return sorted(Source.objects.values_list(*fields)), sorted(made)


def test_a_source_comes_back_whole_and_unlisted(shop, export, client):
    before, path = (state(), settings_and_choices()), export()
    start_over()
    dry, report = loading.run(path, dry_run=True), loading.run(path)

    assert (state(), settings_and_choices()) == before
    assert (dry.files, report.notes) == (report.files, [])
    assert [row[2] for row in details(report)] == ["created hidden"]
    assert items.find("shop", IDS).keys() == readers.find("shop", IDS).keys() == set(IDS)
    tea = Post.objects.get(external_id="tea")
    assert (tea.tags, counts.live([tea.pk])[tea.pk][:2]) == (["a-b"], (1, 2))
    assert len(client.get("/api/v1/posts/").json()["results"]) == 2
    assert not any(counted.created for counted in loading.run(path).files.values())


def test_an_export_has_no_secret_of_a_source_and_none_who_were_forgotten(shop, export):
    key = factories.key()["Authorization"].split()[1]
    readers.forget(source="shop", external_id="guest:1")
    items.delete(source="shop", external_id="tea")
    path = export()
    text = "".join(file.read_text() for file in path.iterdir())
    assert not [each for each in (shop.secret, shop.viewer_salt, key, "guest:1") if each in text]

    start_over()
    assert [row[2] for row in details(loading.run(path))] == ["created hidden"]
    assert sources.find("shop").secret not in ("", shop.secret)
    assert (Key.objects.count(), Like.objects.count()) == (0, len(IDS) - 1)


def test_an_item_that_was_deleted_and_counted_again_comes_back(db, export):
    Post.objects.filter(pk=factories.item("tea").pk).delete()
    factories.item("tea")
    path = export()
    start_over()
    loading.run(path)
    assert list(items.find("shop", ["tea"])) == ["tea"]


def test_an_export_that_lost_its_sources_file_is_refused(shop, export):
    path = export()
    start_over()
    (path / "sources.csv").unlink()
    with pytest.raises(Refusal, match=r"sources\.csv is missing or damaged"):
        loading.run(path)
    assert not Post.objects.exists()


@pytest.mark.parametrize("taken", ["shop", "forum"])
def test_a_name_cannot_be_a_community_on_one_site_and_a_source_on_the_other(shop, export, taken):
    path = export()
    start_over()
    Source.objects.create(name=taken, unlisted=taken == "forum")
    with pytest.raises(Refusal, match=f"{taken} names an imported community on one"):
        loading.run(path)
    assert not User.objects.exists()


@pytest.mark.parametrize("options", [{}, {"source": "shop"}])
def test_a_community_cannot_be_imported_under_a_sources_name(db, folder, options):
    factories.source("shop")
    with pytest.raises(Refusal, match="shop is a site that counts its items here"):
        loading.run(folder("shop", users=USERS), **options)
    assert loading.run(folder(users=USERS)).source == "forum"
