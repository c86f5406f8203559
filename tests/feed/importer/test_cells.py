"""A bad optional cell costs that cell, and nothing else."""

import csv
import io
import json

import pytest

from engagement.models import Like
from feed.importer import loading
from feed.models import Post, User
from feed.posts import posts as posting
from tests import factories
from tests.feed.importer.conftest import USERS, details, numbers, printed, start_over, state
from tests.feed.importer.test_loading import imported, live

USER = {"id": 1, "username": "ada"}
POST = {"id": 10, "author": 1, "body": "Text", "created_at": "2019-01-01"}


def table(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({name: None for row in rows for name in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("stem", "column", "cell", "stored"),
    [
        ("users", "bio", "word " * 100 + "x", "word " * 99 + "…"),
        ("users", "bio", "a\0b", "ab"),
        ("users", "display_name", "🇯🇵" * 41, "🇯🇵" * 39 + "…"),
        ("users", "username", "ada\0", "ada"),
        ("users", "email", "ada@example.org\0", ""),
        ("users", "created_at", "yesterday", None),
        ("posts", "title", "Rye\0", "Rye"),
        ("posts", "title", "x" * 301, "x" * 298 + "…"),
        ("posts", "body", "x" * 200_000, "x" * 29_998 + "…"),
        ("posts", "format", "bbcode", "plain"),
        ("posts", "url", "javascript:x()", ""),
        ("posts", "tags", "rye,???", ["rye"]),
        ("posts", "may_trend", "perhaps", True),
        ("posts", "edited_at", "2999-01-01", None),
        ("posts", "views", "n/a", None),
        ("posts", "views", "#REF!", None),
        ("posts", "likes", "-3", None),
        ("likes", "created_at", "0000-00-00", None),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_cell_is_mended_and_listed_and_all_rows_load(load, stem, column, cell, stored):
    rows = {"users": USER, "posts": POST, "likes": {"user": 1, "post": 10}}
    rows[stem] = rows[stem] | {column: cell}
    report = load(**{name: table(row) for name, row in rows.items()})

    assert [numbers(counts) for counts in report.files.values()] == [(1, 0, 0)] * 3
    assert live("10") == (1, 0)
    assert [row[:3] for row in details(report)] == [(f"{stem}.csv", "2", "changed")]
    if stored is not None:
        assert getattr({"users": User, "posts": Post}[stem].objects.get(), column) == stored


def test_each_bad_cell_of_a_row_is_listed_in_a_dry_run_too(db, folder):
    post = POST | {"views": "n/a", "edited_at": "soon", "title": {"rendered": "Rye"}}
    path = folder(users=USERS, posts_jsonl=json.dumps(post))
    dry, real = loading.run(path, dry_run=True), loading.run(path)
    assert details(dry) == details(real)
    assert sorted(row[3].split()[0] for row in details(real)) == ["edited_at", "title", "views"]
    assert loading.run(path).changes.total() == 1  # The total, which each import reads again.


def test_a_line_break_is_one_character_however_it_is_saved(load):
    report = load(users=table(USER | {"bio": "a\r\n" * 250}))
    assert (User.objects.get().bio, report.details) == ("a\n" * 249 + "a", None)


def test_an_account_without_a_username_gets_one(load):
    load(users="id,username,display_name\n1,,Ada L\n2,,\n")
    assert sorted(User.objects.values_list("username", flat=True)) == ["Ada_L", "user2"]


def test_a_databases_null_is_nothing_but_the_word_is_text(load):
    load(
        users="id,username,display_name,bio\n1,ada,Null,NULL\n",
        posts=table(POST | {"author": "NULL", "title": r"\N", "tags": "NULL", "url": "NULL"}),
    )
    assert User.objects.values_list("display_name", "bio").get(username="ada") == ("Null", "")
    post = Post.objects.get()
    assert (post.title, post.tags, post.author.display_name) == ("", [], "Unknown author")


def test_rows_may_leave_out_their_last_cells(load):
    report = load(users="id,username,bio,notes\n1,ada,Baker\n2,bo,,x\n3,cy")
    assert numbers(report.files["users"]) == (3, 0, 0)
    assert imported("1", User).bio == "Baker"


@pytest.mark.parametrize("column", ["deleted_at", "visibility", "hidden", "post_password", "type"])
def test_a_row_that_ends_before_a_status_is_not_public_nor_are_its_replies(load, column):
    header = f"id,author,body,created_at,reply_to,{column}\n"
    report = load(users=USERS, posts=header + "1,1,Text,2019-01-01,\n2,1,Reply,2019-01-02,1,\n")
    assert not Post.objects.exists()
    assert f"'{column}=(missing)' (1)" in report.notes[0]


@pytest.mark.parametrize(
    "cell",
    [{"hidden_at": "#REF!"}, {"deleted": "#N/A"}, {"visibility": "pub\0"}, {"reply_to": "1\0"}],
    ids=str,
)
def test_a_bad_cell_that_could_restrict_a_post_never_makes_it_public(load, cell):
    load(users=USERS, posts=table(POST | cell))
    assert not Post.objects.filter(visible=True).exists()


@pytest.mark.parametrize(
    ("cells", "active"),
    [
        ("suspended_at=2021-01-01 suspended_till=2021-01-08", True),
        ("banned=1 ban_reason=Spam ban_expires_at=2021-01-08", True),
        ("status=suspended suspended_until=2021-01-08", True),
        ("suspended_at=2021-01-01 suspended_till=2999-01-08", False),
        ("suspended_at=2021-01-01 suspended_till=", False),
        ("suspended_at=2021-01-01 suspended_till=0000-00-00", False),
        ("suspended_at=2021-01-01 suspended_till=#REF!", False),
        ("suspended_at=#REF! suspended_till=2021-01-08", False),
        ("suspended_at=2022-01-01 suspended_till=2021-01-08", False),
        ("banned=1 silenced_till=2021-01-08", False),
    ],
)
def test_only_a_suspension_that_has_plainly_ended_is_over(load, cells, active):
    report = load(users=table(USER | dict(cell.split("=") for cell in cells.split())))
    assert User.objects.get().is_active == active
    assert ("changed" if active else "created suspended") in [row[2] for row in details(report)]


def by(*authors):
    return table(*(POST | {"id": n, "author": author} for n, author in enumerate(authors)))


def usernames():
    return list(Post.objects.order_by("external_id").values_list("author__username", flat=True))


def test_authors_without_a_users_file_keep_their_posts_and_names(db, folder):
    path = folder(posts=by("José Ñu", 7, "bo@example.org", 7), likes="user,post\n7,0\n")
    dry, report = loading.run(path, dry_run=True), loading.run(path)
    assert usernames() == ["Jose_Nu", "user7", "bo", "user7"]
    assert (dry.files, details(dry), live("0")[0]) == (report.files, details(report), 1)
    assert [row[2] for row in details(report)] == ["changed"] * 4


def test_a_later_users_file_fills_in_a_stand_in_that_nobody_has_claimed(load, export):
    load(posts=by(1, 2, 3))
    path = export()
    start_over()
    loading.run(path)
    User.objects.filter(external_id="2").update(password="chosen")
    report = load(users="id,username,bio,banned\n1,ada,Baker,\n2,bo,,\n3,cy,,yes\n")
    assert (usernames(), report.filled_in) == (["ada", "user2", "cy"], 2)
    assert (imported("1", User).bio, imported("2").visible) == ("Baker", False)
    assert load(users="id,username\n1,eve\n").filled_in == 0


def test_an_author_may_be_a_username_or_a_grouped_number(load):
    users = "id,username,private\n1002,ada,\n2,bo,yes\n"
    report = load(
        users=users, posts=by("Ada", "1,002", "bo", "\uff11\uff10\uff10\uff12", "1 009", "#REF!")
    )
    assert usernames() == ["ada", "ada", "ada", "user1009", "unknown_forum"]
    assert numbers(report.files["users"]) == (1, 1, 0)
    assert [row[4] for row in details(report) if row[2] == "changed"] == ["1009", "#REF!"]


@pytest.mark.parametrize("users", ["id,username,private\n1,Lovelace, Ada,yes\n", ""])
def test_an_author_whose_row_is_lost_may_be_private_and_gets_no_stand_in(load, users):
    report = load(users=users, posts=by(1))
    assert report.files["posts"].rejected == {"author is not among the users": 1}


def test_the_author_of_only_private_posts_gets_no_stand_in(load):
    load(posts=table(POST | {"private": "yes"}, POST | {"id": 11, "author": 2, "reply_to": 10}))
    assert not User.objects.exists()


def test_html_is_converted_if_format_says_so_and_else_pointed_out(db, folder):
    factories.user("native")
    text = {"title": "Tea &amp; cake", "body": '<p>Hello @native <a href="b">there</a></p>'}
    page = {"format": "HTML", "url": "https://example.org/a"}
    rows = [
        POST | text | page,
        POST | text | {"id": 11},
        POST | text | {"id": 12, "format": "text"},
    ]
    output = printed("import_data", folder(users=USERS, posts=table(*rows)))

    post = imported("10")
    assert (post.title, post.format, post.url) == ("Tea & cake", "markdown", page["url"])
    assert post.body == r"Hello \@native [there](https://example.org/b)"
    assert "mention" not in post.html
    assert imported("11").body == text["body"]
    assert "posts: 1 with a warning: the text looks like HTML" in output


@pytest.mark.parametrize(
    "cell",
    [
        "Pale Ale, c++",
        "pale-ale;C++;c++",
        "<pale-ale><c++>",
        "|pale-ale|c++|",
        '{"pale ale",c++}',
        '["Pale Ale", "c++"]',
        "['Pale Ale', 'c++']",
        "#Pale-Ale #c++",
        "pale-ale c++",
    ],
)
def test_tags_are_read_however_they_are_listed(load, cell):
    load(users=USERS, posts=table(POST | {"tags": cell}))
    assert imported("10").tags == ["pale-ale", "c++"]


def test_a_space_is_part_of_a_tag_in_a_file_that_has_commas(load):
    load(users=USERS, posts=table(POST | {"tags": "new york"}, POST | {"id": 11, "tags": "a,b"}))
    assert imported("10").tags == ["new-york"]


def test_given_tags_have_pages_and_outlast_an_edit(load, client):
    load(users=USERS, posts_jsonl=json.dumps(POST | {"tags": ["C#", "rye"]}))
    post = imported("10")
    posting.edit(user_id=post.author_id, post_id=post.pk, body="Now #rye and #spelt")
    [card] = client.get("/api/v1/posts/", {"tag": "c#"}).json()["results"]
    assert (card["tags"], card["html"].count("/tags/rye/")) == (["c#", "rye", "spelt"], 1)
    assert '/tags/c%23/" class="tag">#c#</a>' in client.get("/tags/c%23/").text


def test_carried_likes_add_to_the_rows_and_are_replaced_by_a_later_total(load):
    load(users=USERS, posts=table(POST | {"likes": 40}), likes="user,post\n2,10\n")
    assert live("10")[0] == 41
    assert load(posts=table(POST | {"likes": 7})).carried_likes == 1
    load(posts=table(POST | {"likes": ""}))
    assert (live("10")[0], Like.objects.count()) == (8, 1)


def test_a_like_count_is_the_whole_count_with_or_without_its_rows(load):
    counted = table(POST | {"like_count": 40}, POST | {"id": 11, "like_count": 40})
    load(users=USERS, posts=counted, likes="user,post\n2,10\n2,10\n3,10\n9,10\n")
    before = state()
    assert (live("10")[0], live("11")[0]) == (40, 40)
    assert (load(posts=counted).carried_likes, state()) == (0, before)


def test_an_export_keeps_tags_addresses_and_carried_likes(load, export):
    cells = {"tags": "c++,.net,Pale Ale", "url": "https://example.org/?a=1", "likes": 40}
    load(users=USERS, posts=table(POST | cells), likes="user,post\n2,10\n")
    before, path = state(), export()
    start_over()
    assert loading.run(path).details is None
    assert (state(), imported("10").tags) == (before, ["c++", ".net", "pale-ale"])
