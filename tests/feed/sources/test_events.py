import functools
import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts, rollup, viewers
from engagement.models import DailySalt, Like, ReconcileRun, View
from engagement.reconcile import runs
from feed import deletion
from feed.models import Post, RetiredName, Tombstone, User
from feed.sources import choices, events, items, readers
from feed.sources.models import LastChoice
from tests import factories
from tests.engagement import steps
from tests.feed.api.client import error
from tests.feed.sources.backend import Backend, like, unlike, view

NOON = datetime(2020, 3, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)

_numbers = itertools.count()


def outcome(changed, unchanged):
    return {"changed": changed, "unchanged": unchanged, "rejected": []}


def test_a_first_like_needs_no_item_and_no_reader(shop):
    assert shop.send(like("mug", "ada")) == outcome(1, 0)
    assert shop.send(like("mug", "ada")) == outcome(0, 1)
    assert shop.counts("mug", "ada") == (1, 0, True)
    assert shop.counts("mug", "bob") == (1, 0, False)


def test_ids_that_differ_at_all_are_different(shop):
    ids = ["a", "A", " a", "a ", "a\r\n", "a\n", '{"a",\\}', "NULL", "%s", "\xe9", "e\u0301"]
    ids.append("\U0001f600" * 200)
    assert shop.send(*(like(each, each) for each in ids)) == outcome(len(ids), 0)
    assert [shop.counts(each, each) for each in ids] == [(1, 0, True)] * len(ids)


def test_two_sources_can_use_the_same_ids(shop):
    blog = Backend("blog")
    shop.send(like("1", "1"), view("1", "v"))
    assert blog.counts("1", "1") == (0, 0, False)

    assert blog.send(unlike("1", "1"), view("1", "v"), view("1", "w")) == outcome(2, 1)
    blog.remove("readers/", "1")
    blog.remove("items/", "1")

    assert shop.counts("1", "1") == (1, 1, True)
    assert len(set(View.objects.values_list("viewer"))) == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        *(({"item": bad}, "`item`") for bad in (None, "", 7, ["a"], "a\0", "a" * 201)),
        *(({"reader": bad}, "`reader`") for bad in (None, "", 7, "a\0", "a" * 201)),
        *(({"at": bad}, "`at`") for bad in ("", "soon", 7, {}, "9999-01-01", "0001-01-01T00+01")),
        ({"type": "love"}, "`type`"),
        ({"viewer": "v"}, "`viewer`"),
        ({"type": "view", "viewer": "v"}, "`viewer`"),
    ],
)
def test_a_bad_event_is_rejected_alone_and_creates_nothing(shop, change, named):
    answer = shop.send(like("other", "bob") | change, like("mug", "ada"))

    [rejected] = answer["rejected"]
    assert (answer["changed"], rejected["index"]) == (1, 0)
    assert named in rejected["reason"]
    assert (Post.objects.count(), User.objects.exclude(external_id=None).count()) == (1, 1)


def test_a_batch_past_the_limit_is_refused_whole(shop):
    refusal = error(shop.post("events/", {"events": [like("mug", "ada")] * 1001}), 400)
    assert "at most 1,000" in refusal["message"]
    assert not Post.objects.exists()


def test_events_keep_their_own_times_and_date_a_new_item(shop):
    local = {"at": "2020-03-02T00:30:00+09:00"}
    shop.send(like("mug", "ada", NOON + HOUR), like("mug", "ada", NOON), view("mug", "v") | local)

    assert Like.objects.get().created_at == Post.objects.get().created_at == NOON
    assert View.objects.values_list("day", "created_at").get() == (NOON.date(), NOON + 3.5 * HOUR)


@pytest.mark.parametrize("year", [1, 1969, 1999])
def test_any_past_time_is_counted_and_reconciles(shop, year):
    at = NOON.replace(year=year)
    assert shop.send(like("mug", "ada", at), view("mug", "v", at)) == outcome(2, 0)
    counts.refresh()

    assert shop.counts("mug") == (1, 1, False)
    assert runs.run(trigger=ReconcileRun.Trigger.COMMAND, dry_run=True).repairs == []


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.booleans(), min_size=1, max_size=5), st.randoms())
def test_the_latest_choice_stands_however_batches_are_ordered_and_repeated(shop, likes, shuffler):
    item = f"item-{next(_numbers)}"
    history = [
        (like if each else unlike)(item, "ada", NOON + n * HOUR) for n, each in enumerate(likes)
    ]
    arriving = shuffler.sample(history * 2, 2 * len(history))
    while arriving:
        size = shuffler.randint(1, 3)
        events.apply("shop", arriving[:size])
        del arriving[:size]

    assert shop.counts(item, "ada") == (int(likes[-1]), 0, likes[-1])
    assert events.apply("shop", history) == outcome(0, len(history))


def test_events_without_times_apply_in_order_and_outrank_older_ones(shop):
    assert shop.send(like("mug", "ada"), unlike("mug", "ada")) == outcome(2, 0)
    assert shop.send(like("mug", "ada", NOON)) == outcome(0, 1)

    assert shop.send(like("mug", "ada", timezone.now() + timedelta(minutes=4))) == outcome(1, 0)
    assert Like.objects.get().created_at <= timezone.now()
    assert shop.send(unlike("mug", "ada")) == outcome(1, 0)


def test_a_replay_cannot_undo_what_the_reader_did_in_a_browser(shop):
    shop.send(like("mug", "ada", NOON))
    pair = Like.objects.values("user_id", "post_id").get()
    choices.press(source="shop", liked=False, **pair)

    assert shop.send(like("mug", "ada", NOON)) == outcome(0, 1)


def test_a_past_view_counts_once_a_day_whenever_it_is_sent_again(shop):
    signed_in = like("mug", "v", NOON) | {"type": "view"}
    batch = [view("mug", "v", NOON + hours * HOUR) for hours in (0, 1, 24)] + [signed_in]
    assert shop.send(*batch) == outcome(3, 1)
    DailySalt.objects.all().delete()
    viewers.forget_old_salts()

    assert shop.send(*batch) == outcome(0, 4)
    assert len(set(View.objects.filter(signed_in=True).values_list("viewer"))) == 3


def test_a_view_of_a_day_that_is_summed_already_is_rejected_and_not_counted_twice(shop, settings):
    settings.KEEP_VIEW_DAYS = 30
    shop.send(view("mug", "v", NOON))
    steps.compact()

    answer = shop.send(view("mug", "v", NOON), view("mug", "v", NOON + 24 * HOUR))

    assert answer["rejected"] == [{"index": 0, "reason": rollup.SUMMED}]
    assert shop.counts("mug") == (0, 2, False)


def test_a_hidden_item_and_a_suspended_reader_are_rejected(shop):
    factories.item("hidden", hidden_at=NOON)
    User.objects.filter(pk=factories.reader("banned").pk).update(suspended_at=NOON)

    answer = shop.send(like("hidden", "ada"), view("hidden", "v"), like("mug", "banned"))

    reasons = [each["reason"] for each in answer["rejected"]]
    assert reasons == [events.NO_ITEM, events.NO_ITEM, events.NO_READER]


def test_a_deleted_items_id_starts_again_from_nothing(shop):
    shop.save({"id": "mug", "title": "A mug"})
    shop.send(like("mug", "ada"), view("mug", "v", NOON))

    for _ in range(2):
        shop.remove("items/", "mug")
    assert shop.counts("mug", "ada") == (0, 0, False)
    shop.send(like("mug", "bob"))
    deletion.purge()

    assert shop.counts("mug", "ada") == (1, 0, False)
    assert (Post.objects.get().title, Like.objects.count(), View.objects.count()) == ("", 1, 0)


def test_a_forgotten_reader_leaves_every_count_and_no_trace(shop):
    shop.send(like("mug", "ada"), like("pot", "ada"), like("pot", "bob"))
    shop.send(like("mug", "ada") | {"type": "view"})

    for _ in range(2):
        shop.remove("readers/", "ada")

    assert [shop.counts(item, "ada") for item in ("mug", "pot")] == [(0, 1, False), (1, 0, False)]
    assert not User.objects.filter(external_id="ada").exists()
    assert not User.objects.filter(viewer_key=View.objects.get().viewer).exists()
    assert shop.send(like("mug", "ada")) == outcome(1, 0)
    deletion.purge()
    assert shop.counts("mug", "ada") == (1, 1, True)
    assert LastChoice.objects.count() == 2
    assert not Tombstone.objects.exists()
    assert not RetiredName.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_concurrent_batches_that_create_the_same_items_and_readers_are_exact():
    shop = Backend("shop")
    for turn in range(3):
        names = [f"{turn}-{n}" for n in range(20)]
        pairs = list(itertools.product(names, names))
        batch = [kind(*pair, NOON) for pair in pairs for kind in (like, view)]
        described = [{"id": name, "title": name} for name in names]
        shuffled = random.Random(turn).sample

        results = factories.at_once(
            *(
                functools.partial(events.apply, "shop", shuffled(batch, len(batch)))
                for _ in range(5)
            ),
            *(functools.partial(items.save, "shop", shuffled(described, 20)) for _ in range(3)),
        )

        assert sum(result["changed"] for result in results[:5]) == len(batch)
        assert not any(result["rejected"] for result in results[:5])
        assert {shop.counts(name, name) for name in names} == {(20, 20, True)}
    assert Post.objects.exclude(title="").count() == Post.objects.count() == 60
    assert User.objects.exclude(external_id=None).count() == 60


@pytest.mark.django_db(transaction=True)
def test_batches_beside_deletions_neither_deadlock_nor_miscount():
    shop = Backend("shop")
    names = list("abcdef")
    pairs = list(itertools.product(names, names))

    def send(kind, step):
        for _ in range(6):
            events.apply("shop", [each(*pair) for pair in pairs[::step] for each in (kind, view)])

    def remove(function):
        for name in names:
            function(source="shop", external_id=name)
            deletion.purge_batch()

    factories.at_once(
        *(functools.partial(send, kind, step) for kind in (like, unlike) for step in (1, -1)),
        *(functools.partial(remove, function) for function in (items.delete, readers.forget)),
    )
    deletion.purge()
    counts.refresh()

    for name in names:
        assert shop.counts(name)[0] == Like.objects.filter(post__external_id=name).count()
