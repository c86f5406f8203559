import csv
import io
from datetime import UTC, datetime

import pytest

from engagement.models import CarriedLikes, CarriedViews
from feed.accounts import follows
from feed.models import Post
from feed.stats import reports, series
from tests import factories
from tests.engagement.steps import compact
from tests.feed.api.client import Api, error
from tests.feed.stats.steps import ago, settle

LONG_AGO = datetime(2021, 3, 10, 14, 30, tzinfo=UTC)  # A Wednesday.
THAT_DAY = {"from": "2021-03-10", "to": "2021-03-10"}


@pytest.fixture
def staff(db):
    return Api(factories.user(is_staff=True))


@pytest.fixture
def old_post(post):
    Post.objects.update(created_at=LONG_AGO)
    factories.likes(post, 3, created_at=LONG_AGO)
    factories.views(post, 2, at=LONG_AGO, signed_in=True)
    factories.views(post, 4, at=LONG_AGO.replace(hour=16))
    return post


def busy(answer):
    return {row["start"]: (row["likes"], row["views"]) for row in answer["series"] if row["views"]}


def rows(response):
    assert response["Content-Type"] == "text/csv; charset=utf-8"
    assert response["Content-Disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(response.text)))


def test_a_post_opens_on_its_life_and_its_parts_add_up(author, old_post):
    factories.views(old_post, 6, at=LONG_AGO.replace(month=4))
    factories.likes(old_post, 1, created_at=None)
    CarriedLikes.objects.create(post=old_post, likes=10)
    CarriedViews.objects.create(post=old_post, views=500)
    answer = author.read(f"posts/{old_post.pk}/stats/")
    assert (answer["from"], answer["to"], answer["by"]) == ("2021-03-10", "2021-04-10", "day")
    assert answer["totals"] == {
        "likes": 3,
        "views": 12,
        "member_views": 2,
        "guest_views": 10,
        "replies": 0,
        "likes_per_100_views": 25,
    }
    assert (answer["undated"]["likes"], answer["undated"]["views"]) == (11, 500)
    assert (answer["like_count"], answer["view_count"]) == author.live(old_post) == (14, 512)


def test_a_week_starts_on_monday_and_counts_only_its_days_in_the_range(author, old_post):
    factories.views(old_post, 9, at=LONG_AGO.replace(day=9))
    answer = author.read(f"posts/{old_post.pk}/stats/", by="week", **THAT_DAY)
    assert busy(answer) == {"2021-03-08T00:00:00Z": (3, 6)}
    assert answer["previous"]["views"] == answer["before"]["views"] == 9


def test_merged_hours_come_from_a_posts_rows_or_are_refused(
    author, old_post, settings, monkeypatch
):
    path, hourly = f"posts/{old_post.pk}/stats/", THAT_DAY | {"by": "hour"}
    compact()
    settle()
    hours = {"2021-03-10T14:00:00Z": (3, 2), "2021-03-10T16:00:00Z": (0, 4)}
    assert busy(author.read(path, **hourly)) == busy(author.read(path)) == hours
    assert "merged into days" in error(author.get("me/stats/", hourly), 400)["fields"]["by"][0]
    # Hours in which nothing happened are known.
    assert len(author.read("me/stats/", by="hour", range="30d")["series"]) == 720
    with monkeypatch.context() as patch:
        patch.setattr(series, "MAX_ROWS", 8)
        assert "merged into days" in error(author.get(path, hourly), 400)["message"]
    settings.KEEP_VIEW_DAYS = 30
    compact()
    assert "merged into days" in error(author.get(path, hourly), 400)["message"]
    assert busy(author.read(path)) == {"2021-03-10T00:00:00Z": (3, 6)}


@pytest.mark.parametrize(
    ("asked", "field", "words"),
    [
        ({"from": "yesterday"}, "from", "such as 2026-01-31"),
        ({"to": "2021-02-30"}, "to", "such as 2026-01-31"),
        ({"from": "0001-01-01"}, "from", "from 1000 to 8999"),
        ({"to": "9999-12-31"}, "to", "from 1000 to 8999"),
        ({"from": "2021-03-11", "to": "2021-03-10"}, "from", "after its end"),
        ({"from": "2021-01-01", "to": "2021-12-31", "by": "hour"}, "by", "8,760 hours"),
        ({"from": "1000-01-01", "to": "8999-12-31"}, "by", "96,000 months"),
        ({"by": "year"}, "by", "hour, day, week, month"),
        ({"range": "7d", "to": "2021-01-01"}, "range", "not both"),
        ({"sort": "id; --"}, "sort", "likes, views, replies"),
        ({"cursor": "x"}, "cursor", "not a cursor"),
        ({"format": "csv", "table": "tags"}, "table", "no table of tags"),
    ],
)
def test_a_bad_range_is_refused_with_its_reason(member, asked, field, words):
    assert words in error(member.get("me/stats/", asked), 400)["fields"][field][0]


@pytest.mark.parametrize("by", ["day", "week", "month"])
def test_a_stray_ancient_date_leaves_the_default_range_usable(author, post, by):
    Post.objects.update(created_at=LONG_AGO.replace(year=1))
    assert author.read(f"posts/{post.pk}/stats/", by=by)["from"] == "1000-01-01"
    factories.likes(post, 1)
    assert author.read(f"posts/{post.pk}/stats/", by=by)["totals"]["likes"] == 1


@pytest.mark.parametrize("day", ["1000-01-01", "8999-12-31"])
@pytest.mark.parametrize("by", ["hour", "week", "month"])
def test_the_remotest_days_are_merely_empty(staff, day, by):
    assert staff.read("site/stats/", **{"from": day, "to": day, "by": by})["totals"]["likes"] == 0


def test_only_staff_see_the_site_and_a_guest_sees_nothing(guest, member, staff, post):
    for path in ("me/stats/", "site/stats/", f"posts/{post.pk}/stats/"):
        error(guest.get(path), 401)
        error(guest.get(path, {"format": "csv"}), 401)
    error(member.get("site/stats/"), 403)
    assert len(staff.read("site/stats/")["series"]) == 30


def test_an_author_sees_their_own_numbers_against_the_period_before(author, post, user):
    factories.likes(post, 2)
    factories.likes(post, 5, created_at=ago(45))
    factories.likes(factories.post(user, parent_id=post.pk), 7)
    follows.add(follower_id=user.pk, followed_id=post.author_id)
    settle()
    answer = author.read("me/stats/")
    assert [answer["totals"][name] for name in ("likes", "replies", "followers")] == [2, 1, 1]
    assert (answer["previous"]["likes"], answer["like_count"]) == (5, 7)
    assert [(row["id"], row["title"], row["likes"]) for row in answer["posts"]] == [
        (post.pk, post.body, 2)
    ]


def test_an_authors_table_goes_on_through_ties_and_zeros(member, user, monkeypatch):
    monkeypatch.setattr(reports, "OWN_ROWS", 2)
    written = factories.posts(7, user)
    for post, views in zip(written, (3, 1, 1, 1), strict=False):
        factories.views(post, views)
    settle()
    answer, seen = {"next": "me/stats/?sort=views"}, []
    while answer["next"]:
        answer = member.read(answer["next"])
        seen += [row["id"] for row in answer["posts"]]
    assert seen == [written[place].pk for place in (0, 3, 2, 1, 6, 5, 4)]


def test_a_hidden_post_leaves_the_tables_before_any_job_runs(staff, post):
    factories.likes(post, 1)
    settle()
    assert len(staff.read("site/stats/")["posts"]) == 1
    Post.objects.update(hidden_at=ago())
    assert staff.read("site/stats/")["posts"] == []


def test_viewing_makes_nobody_active_and_names_nobody(staff, member, user, post):
    Post.objects.update(created_at=ago(100))
    member.view(post)
    settle()
    answer = staff.get("site/stats/", {"sort": "views"})
    assert answer.json()["totals"]["member_views"] == 1
    assert answer.json()["totals"]["active_members"] == 0
    assert f'"{user.username}"' not in answer.text


def test_the_series_as_csv_has_the_same_numbers(author, old_post):
    [row] = rows(author.get(f"posts/{old_post.pk}/stats/", THAT_DAY | {"format": "csv"}))
    [period] = author.read(f"posts/{old_post.pk}/stats/", **THAT_DAY)["series"]
    assert row == {name: str(value) for name, value in period.items()}


def test_the_schema_offers_the_file(client, db):
    described = client.get("/api/schema/").json()["paths"]["/api/v1/me/stats/"]["get"]
    assert described["responses"]["200"]["content"].keys() == {"application/json", "text/csv"}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@a", "\t=1", "\uff1d1", "'a", '=a,"b"\n=c'])
def test_text_in_a_file_is_never_a_formula(staff, text):
    post = factories.post(factories.user(display_name=text), title=text, tags=[text])
    factories.likes(post, 1)
    settle()
    for table, column in (("posts", "title"), ("authors", "display_name"), ("tags", "tag")):
        [row] = rows(staff.get("site/stats/", {"format": "csv", "table": table}))
        assert (row[column], row["likes"]) == (f"'{text}", "1")
