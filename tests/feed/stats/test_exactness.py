"""Every series and table, held against a plain count of the rows through a random history."""

import random
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from django.db.models.functions import Now
from django.utils import timezone

from engagement import days, ledger, rollup
from engagement.models import CarriedLikes, CarriedViews, Like, ReconcileRun, Total
from engagement.reconcile import runs
from engagement.storage import batches, sql
from feed import deletion
from feed.models import Follow, Post, Reply, Source, User
from feed.moderation import suspension
from feed.posts import posts
from feed.stats import active, audit, reports, tally
from feed.stats.models import Subject
from feed.stats.ranges import midnight
from tests import factories
from tests.feed.stats.steps import query, settle

DAY = timedelta(days=1)
TAGS = ["hops", "malt", "a/b"]
SORTS = ("likes", "views", "replies")


class Site:
    """A community and a source, and what can happen to them."""

    def __init__(self, seed, settings):
        self.random, self.settings = random.Random(seed), settings
        self.today = timezone.now().date()
        self.views = []  # Kept here, since a roll-up deletes the rows.
        self.damaged = False
        self.forum = Source.objects.create(name="forum")
        for _ in range(6):
            self.join()
        factories.readers(3)
        for _ in range(12):
            self.write()

    def moment(self):
        back = self.random.choice([0, 1, 2, 5, 12, 40, 41, 70, 200])
        return midnight(self.today - back * DAY) + timedelta(minutes=self.random.randrange(1440))

    def pick(self, rows):
        return self.random.choice(list(rows.order_by("pk")) or [None])

    def member(self, **more):
        return self.pick(User.objects.filter(unlisted=False, is_active=True, **more))

    def post(self):
        return self.pick(Post.objects.filter(deleted_at=None))

    def tags(self):
        return self.random.sample(TAGS, self.random.randrange(3))

    def join(self):
        source = self.random.choice([None, None, self.forum])
        factories.users(1, created_at=self.moment(), source=source)

    def write(self):
        fields = {"created_at": self.moment(), "tags": self.tags()}
        parent = self.pick(Post.objects.filter(unlisted=False, visible=True))
        if self.random.random() < 0.25:
            factories.item(**fields)
        elif author := self.member():
            answers = parent and self.random.random() < 0.5
            factories.post(author, parent_id=parent.pk if answers else None, **fields)

    def like(self):
        post = self.post()
        likers = User.objects.filter(unlisted=post.unlisted, is_active=True)
        if liker := self.pick(likers.exclude(unlisted=True, external_id=None)):
            at = self.moment() if self.random.random() < 0.85 else None
            like = Like(user=liker, post=post, created_at=at)
            Like.objects.bulk_create([like], ignore_conflicts=True)

    def unlike(self):
        if like := self.pick(Like.objects.all()):
            like.delete()

    def view(self):
        post, at, signed_in = self.post(), self.moment(), self.random.random() < 0.4
        count = self.random.randint(1, 4)
        factories.views(post, count, at=at, signed_in=signed_in)
        self.views.append((post.pk, at, count, signed_in))

    def carry(self):
        model, name = self.random.choice([(CarriedLikes, "likes"), (CarriedViews, "views")])
        model.objects.update_or_create(post=self.post(), defaults={name: self.random.randrange(9)})

    def follow(self):
        one, other = self.member(), self.member()
        if one != other and not Follow.objects.filter(pk=(one.pk, other.pk)).delete()[0]:
            at = self.moment() if self.random.random() < 0.8 else None
            Follow.objects.create(follower=one, followed=other, created_at=at)

    def hide(self):
        post = self.post()
        Post.objects.filter(pk=post.pk).update(hidden_at=None if post.hidden_at else Now())

    def edit(self):
        change = self.random.choice([{"tags": self.tags()}, {"created_at": self.moment()}])
        Post.objects.filter(pk=self.post().pk).update(**change)

    def suspend(self):
        user = self.pick(User.objects.filter(unlisted=False, deleted_at=None))
        suspension.mark([user.pk], suspended_at=None if user.suspended_at else timezone.now())
        suspension.settle([user.pk], seconds=600)
        self.join()

    def delete(self):
        post, how = self.post(), self.random.random()
        if how < 0.5:
            posts.delete_many([post.pk])
        elif how < 0.8:
            sql.rows("DELETE FROM feed_post WHERE id = %(id)s", {"id": post.pk})
            ledger.sweep(range(post.pk, post.pk + 1))
        elif user := self.member():
            deletion.delete_account(user_id=user.pk)
            self.join()
        factories.item(created_at=self.moment())

    def repair(self):
        """Damage a total, let the sums take it up or not, and reconcile."""
        post = self.post()
        ledger.fold()
        Total.objects.filter(pk=post.pk).update(likes=77)
        self.random.choice([self.tally, self.fold])()
        runs.run(trigger=ReconcileRun.Trigger.COMMAND, post_ids=[post.pk])
        self.damaged = True

    def compact(self):
        self.settings.KEEP_HOUR_DAYS = max(self.settings.KEEP_HOUR_DAYS - 25, 8)
        self.settings.KEEP_VIEW_DAYS = max(self.settings.KEEP_HOUR_DAYS, 30)
        days.merge(seconds=600)
        rollup.run(seconds=600)

    def fold(self):
        ledger.fold()

    def purge(self):
        deletion.purge_batch()

    def tally(self):
        """One turn of the job, which may leave most of its queues for later."""
        tally.step()

    def recount(self):
        self.random.choice([tally.recount_stale, active.recount, tally.prune])()
        assert self.damaged or audit.take_turn() == []

    def live(self, steps):
        weights = {"like": 16, "view": 12, "write": 5, "follow": 5, "unlike": 3, "carry": 2}
        weights |= {"hide": 3, "edit": 3, "suspend": 2, "delete": 2, "repair": 1, "compact": 2}
        weights |= {"fold": 8, "tally": 6, "purge": 3, "recount": 2}
        for name in self.random.choices(list(weights), list(weights.values()), k=steps):
            getattr(self, name)()

    def events(self):
        """Each as its post (if it has one), its figure, its time, its amount and who was active."""
        by_id = {post.pk: post for post in Post.objects.all()}
        roots = dict(Reply.objects.values_list("post_id", "root_id"))
        for like in Like.objects.all():
            yield by_id[like.post_id], "likes", like.created_at, 1, like.user_id
        for model, name in ((CarriedLikes, "likes"), (CarriedViews, "views")):
            for post_id, amount in model.objects.values_list("post_id", name):
                yield by_id[post_id], name, None, amount, None
        for post_id, at, count, signed_in in self.views:
            for name in ("views", "member_views" if signed_in else "guest_views"):
                yield by_id.get(post_id), name, at, count, None
        for post in by_id.values():
            writer = None if post.unlisted else post.author_id
            yield post, "posts", post.created_at, int(post.parent_id is None), writer
            if post.parent_id and post.visible:
                yield by_id.get(roots[post.pk]), "replies", post.created_at, 1, None


def start_of(moment, by):
    day = moment.date()
    day = {"week": day - day.weekday() * DAY, "month": day.replace(day=1)}.get(by, day)
    return midnight(day) + timedelta(hours=moment.hour if by == "hour" else 0)


def check_series(report, events):
    span, found = report.span, report.series
    periods, parts = Counter(), defaultdict(Counter)
    for name, at, amount in events:
        if at is None:
            names = ["undated"]
        elif at < span.since:
            names = ["before", "previous"] if at >= span.previous_since else ["before"]
        elif at >= span.until:
            names = ["after"]
        else:
            names = ["totals"]
            periods[name, start_of(at, span.by)] += amount
        for part in [*names, "all_time"]:
            parts[part][name] += amount
    for name in found.columns.keys() - {"active_members"}:
        assert found.columns[name] == [periods[name, start] for start in found.starts], name
        assert sum(found.columns[name]) == found.totals[name]
        for part in ("totals", "previous", "before", "after", "undated", "all_time"):
            assert getattr(found, part)[name] == parts[part][name], (name, part)


def check_table(rows, key, asked, span, events, *, limit):
    """`events` are each a key, a figure, a time and an amount."""
    numbers = defaultdict(Counter)
    for owner, name, at, amount in events:
        if asked.get("range") == "all" or (at and span.since <= at < span.until):
            numbers[owner][name] += amount
    for row in rows:
        assert [row[name] for name in SORTS] == [numbers[row[key]][name] for name in SORTS]
    best = sorted((each[asked["sort"]] for each in numbers.values()), reverse=True)
    assert [row[asked["sort"]] for row in rows if row[asked["sort"]]] == [
        number for number in best[:limit] if number
    ]


def check_site(site, source, asked, events):
    own = [each for each in events if each[0].source_id == source]
    people = [
        ("signups", None if user.source == site.forum else user.created_at, 1)
        for user in User.objects.filter(is_active=True, unlisted=bool(source))
        if not source or user.external_id
    ]
    if not source:
        people += [("followers", at, 1) for _, at in follows()]
    report = reports.for_site(source, asked)
    check_series(report, [each[1:4] for each in own] + people)
    for table, key, owners in (
        ("posts", "id", lambda post: [post.pk]),
        ("tags", "tag", lambda post: post.tags),
        *([] if source else [("authors", "username", lambda post: [post.author.username])]),
    ):
        spread = [(owner, *each[1:4]) for each in own for owner in owners(each[0])]
        check_table(report.tables[table], key, asked, report.span, spread, limit=reports.TOP_ROWS)
    if report.span.by != "hour":
        busy = Counter(day for day, _ in {(at.date(), who) for *_, at, _, who in own if at and who})
        by_period = defaultdict(list)
        for day in (report.span.first + n * DAY for n in range(report.span.days)):
            by_period[start_of(midnight(day), report.span.by)].append(busy[day])
        averages = [round(sum(each) / len(each), 2) for each in by_period.values()]
        assert report.series.columns["active_members"] == averages


def follows():
    return Follow.objects.filter(follower__is_active=True).values_list("followed_id", "created_at")


def check_author(user, asked, events):
    own = [each for each in events if each[0].author_id == user.pk]
    people = [("followers", at, 1) for followed, at in follows() if followed == user.pk]
    report = reports.for_author(user.pk, asked)
    check_series(report, [each[1:4] for each in own] + people)
    rows = report.tables["posts"]
    while report.cursor:
        report = reports.for_author(user.pk, asked | {"cursor": report.cursor})
        rows += report.tables["posts"]
    assert len({row["id"] for row in rows}) == len(rows)
    spread = [(each[0].pk, *each[1:4]) for each in own]
    check_table(rows, "id", asked, report.span, spread, limit=None)


def check(site):
    settle()
    assert audit.take_turn() == []
    site.damaged = False
    events = [each for each in site.events() if each[0] and each[0].visible]
    today, sort = site.today, lambda: site.random.choice(SORTS)
    for asked in (
        query(today - 2 * DAY, today, by="hour", sort=sort()),
        query(today - 41 * DAY, today - DAY, by="day", sort=sort()),
        query(today - 70 * DAY, today - 5 * DAY, by="week", sort=sort()),
        query(range="all", by="month", sort=sort()),
    ):
        for source in (None, "shop"):
            check_site(site, source, asked, events)
        for user in User.objects.filter(unlisted=False, is_active=True)[:6]:
            check_author(user, asked, events)
        for post in Post.objects.filter(visible=True).order_by("pk")[:8]:
            own = [each[1:4] for each in events if each[0] == post]
            check_series(reports.for_post(post.pk, asked), own)


@pytest.mark.parametrize(("seed", "large"), [(1, 0), (2, 60), (3, 150), (4, 10_000)])
def test_every_series_equals_a_plain_count_of_the_rows(db, settings, monkeypatch, seed, large):
    settings.KEEP_HOUR_DAYS = 80
    monkeypatch.setattr(tally, "LARGE", large)
    monkeypatch.setattr(tally, "POSTS_AT_ONCE", 4)
    monkeypatch.setattr(batches, "ROWS", 15)
    monkeypatch.setattr(reports, "OWN_ROWS", 2)
    monkeypatch.setattr(reports, "TOP_ROWS", 2)
    site = Site(seed, settings)
    for _ in range(2):
        site.live(180)
        check(site)
    # Both ways of reading a subject have been tried, and views have been rolled up.
    assert Subject.objects.filter(summed=True).exists() == (large < 10_000)
    assert sql.rows("SELECT 1 FROM engagement_viewsums")
