"""The ways in which files say that a post or account is not public."""

import json

import pytest

from feed.importer import dates, statuses
from feed.importer.errors import Refusal
from feed.models import Post, User
from tests.feed.importer.conftest import POSTS, USERS, details, numbers, printed, state

POSTS_BY_STATUS = {
    "deleted": "deleted=true|is_deleted=1|isDeleted=Y|Deleted At=2020-01-01|DeletionDate=2020-01-01"
    "|deleted=2020-01-01 10:00|deleted_by_id=7|removed=t|removed_by_category=moderator|trashed=x"
    "|date_deleted=1577836800|soft_deleted=TRUE|status=Trash|post_status=trash|state=REMOVED"
    "|discarded_at=2020-01-01",
    "private": "visibility=direct|visibility=private|Visibility=Followers-Only|privacy=FRIENDS"
    "|visibility=unlisted|private=yes|public=false|is_public=0|status=password-protected"
    "|post_password=0|archetype=private_message|audience=only me|members_only=1",
    "unpublished": "status=draft|status=auto-draft|status=Pending Review|status=scheduled"
    "|status=future|draft=true|published=false|is_published=no|published_at=|approved=0"
    "|published_at=2999-01-01|scheduled_at=2999-01-01|moderation_state=pending",
    "hidden": "hidden=true|hidden_at=2020-01-01|status=spam|is_spam=1|visible=false|approved=spam",
    "unknown": "status=wibble|status=2|status=archived|visibility=closed|visibility=0|deleted=2"
    "|published=perhaps|visibility=None",
    None: "status=open|status=closed|status=Answered|status=publish|visibility=PUBLIC|status="
    "|deleted=false|deleted_at=|deleted_at=NULL|deleted_at=0000-00-00 00:00:00|deleted_at=NaT"
    "|deleted_by=0|published=true|published=2020-01-01|published_at=2020-01-01|post_password="
    "|scheduled_at=2020-01-01|type=review|comment_status=wibble|locked=true|approved_at=",
}
USERS_BY_STATUS = {
    "deleted": "deleted=true|deleted_at=2020-01-01|status=closed|account_status=Deleted",
    "private": "protected=true|is_private=1",
    "hidden": "banned=1|is_banned=true|banned_at=2020-01-01|banned_until=2999-01-01|active=false"
    "|is_active=0|deactivated=yes|disabled=t|status=suspended|state=blocked|status=inactive",
    "unknown": "status=wibble",
    None: "status=active|state=CA|active=true|password=secret|banned_until=2020-01-01|approved=f",
}


@pytest.mark.parametrize(
    ("stem", "cell", "status"),
    [
        (stem, cell, status)
        for stem, cases in (("posts", POSTS_BY_STATUS), ("users", USERS_BY_STATUS))
        for status, cells in cases.items()
        for cell in cells.split("|")
    ],
)
def test_a_cell_gives_its_status(stem, cell, status):
    name, _, text = cell.partition("=")
    reader = statuses.Reader(stem, public=[], date_reader=dates.Reader())
    reader.claims(name)
    found = reader.read({name: text})
    assert (found and found.status) == status


def posts(columns, *rows):
    lines = [f"{n},1,Text {n},2019-01-01,{cells}\n" for n, cells in enumerate(rows, 10)]
    return f"id,author,body,created_at,{columns}\n" + "".join(lines)


def public():
    return sorted(Post.objects.filter(visible=True).values_list("external_id", flat=True))


def test_private_posts_are_counted_and_never_stored_nor_are_their_likes_and_views(load):
    report = load(
        users=USERS,
        posts=posts("deleted,status,post_password", "no,open,", "yes,,", ",draft,", ",,hunter2"),
        likes="user,post\n2,10\n2,11\n3,11\n",
        views="post,viewer,created_at\n12,x,2019-05-01\n",
    )
    assert Post.objects.get().external_id == "10"
    skipped = {f"{status} at the source": 1 for status in ("deleted", "unpublished", "private")}
    assert report.files["posts"] == (1, skipped, {})
    assert report.files["likes"] == (1, {"its account or post is not public at the source": 2}, {})
    assert report.files["views"] == (0, {"its post is not public at the source": 1}, {})
    assert [row[1:] for row in details(report)] == [
        ("3", "not stored", "deleted at the source", "id 11, deleted=yes"),
        ("4", "not stored", "unpublished at the source", "id 12, status=draft"),
        ("5", "not stored", "private at the source", "id 13, post_password"),
    ]
    assert numbers(load(likes="user,post\n1,11\n").files["likes"]) == (0, 1, 0)


def test_a_deleted_account_is_not_stored_nor_is_anything_of_its(load):
    report = load(
        users="id,username,email,deleted\n1,,ada@example.org,true\n2,bo,,false\n",
        posts=POSTS,
        likes="user,post\n1,11\n2,10\n",
        follows="follower,followed\n2,1\n",
    )
    assert (User.objects.get().username, public()) == ("bo", ["11"])
    assert [numbers(counts) for counts in report.files.values()] == [
        (1, 1, 0),
        (1, 1, 0),
        (0, 2, 0),
        (0, 1, 0),
    ]


def test_an_unknown_value_keeps_a_post_out_until_the_operator_calls_it_public(db, folder):
    path = folder(users=USERS, posts=posts("status", "open", "On Ice", "answered"))
    output = printed("import_data", path)
    assert "posts: 1 rejected: its status is an unknown value" in output
    assert "'status=on ice' (1). If one means public, import again with --public" in output
    assert public() == ["10", "12"]
    printed("import_data", path, "--public", "Status=on ice")
    assert public() == ["10", "11", "12"]


def test_the_operator_can_set_a_whole_column_aside(db, folder):
    path = folder(users=USERS, posts=posts("active,deleted", "no,no", "no,yes"))
    printed("import_data", path, "--public", "active")
    assert public() == ["10"]


def test_a_column_that_only_ever_says_yes_says_no_by_nothing(load):
    records = [{"id": n, "author": 1, "body": "Text", "created_at": "2019-01-01"} for n in (1, 2)]
    records[1]["public"] = True
    load(users=USERS, posts_jsonl="\n".join(map(json.dumps, records)))
    assert public() == ["2"]


def test_an_empty_cell_beside_yes_and_no_is_pointed_out(load):
    report = load(users=USERS, posts=posts("published", "yes", "no", ""))
    assert public() == ["10", "12"]
    assert report.notes == ["posts.csv: rows with these values count as public: 'published=' (1)."]


def test_the_strictest_column_and_the_strictest_row_of_an_id_win(load):
    file = posts("status,deleted", "published,yes", "spam,yes", "open,no") + "12,1,,,open,yes\n"
    load(users=USERS, posts=file)
    assert state()["posts"] == []


def test_a_flag_that_was_cleared_outweighs_its_old_date(load):
    load(users=USERS, posts=posts("hidden,hidden_at", "false,2020-01-01", ",2020-01-01"))
    assert public() == ["10"]
    load(users="id,username,is_banned,ban_reason\n4,dee,no,Spam\n5,eve,,Spam\n")
    assert User.objects.get(is_active=False).username == "eve"


def test_a_status_column_may_not_appear_twice(load):
    with pytest.raises(Refusal, match="two columns are named status"):
        load(users=USERS, posts=posts("status,status", "draft,open"))
