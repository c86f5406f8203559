"""Files as spreadsheets and other tools save them."""

import json
import shutil

import pytest
from django.core.management import CommandError

from feed.importer import loading, tables
from feed.importer.errors import Refusal
from feed.models import Post, User
from tests.feed.importer.conftest import POSTS, USERS, details, numbers, printed

CLEAN = 'id,username,display_name\n1,ada,"Ådå, the 1st; ""A"""\n2,bo,\n'
NAME = 'Ådå, the 1st; "A"'
SAME = {
    "a byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "bare CR and no last line break": CLEAN.replace("\n", "\r").rstrip(),
    "Excel's semicolons": 'sep=;\nid;username;display_name\n1;ada;"Ådå, the 1st; ""A"""\n2;bo;',
    "tabs": f"id\tusername\tdisplay_name\n1\tada\t{NAME}\n2\tbo\t\n",
    "a title, and empty rows": "Members,,\n\n" + CLEAN.replace("\n2", "\n,,\n  \n2") + ",,\n",
    "names as words": CLEAN.replace("id,username,display_name", "User ID,User Name ,displayName"),
    "spaces and a last separator": CLEAN.replace(",ada,", " , ada, ").replace("\n", ",\n"),
    "two files joined": CLEAN.replace("\n2", "\nid,username,display_name\n2"),
    "an index column": ',id,username,display_name\n0,1,ada,"Ådå, the 1st; ""A"""\n1,2,bo,\n',
}


def accounts():
    return sorted(User.objects.values_list("external_id", "username", "display_name"))


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_saved_another_way_gives_the_same_accounts(load, content):
    report = load(users=content)
    assert (accounts(), numbers(report.files["users"])) == (
        [("1", "ada", NAME), ("2", "bo", "")],
        (2, 0, 0),
    )


def test_json_lines_take_numbers_nulls_and_missing_keys(load):
    records = [
        {"ID": 1, "username": "ada", "displayName": NAME},
        {"username": "bo", "id": 2.0, "email": None},
    ]
    post = {
        "id": 2**63,
        "author": None,
        "body": "Hi",
        "created_at": 1556668800,
        "views": 3,
        "hidden": True,
    }
    load(Users_JSONL="\n\n".join(map(json.dumps, records)), posts_ndjson=json.dumps(post))
    assert accounts()[1:] == [("1", "ada", NAME), ("2", "bo", "")]
    stored = Post.objects.get(external_id=str(2**63), visible=False)
    assert stored.created_at.isoformat() == "2019-05-01T00:00:00+00:00"


def test_a_damaged_json_line_costs_only_itself(load):
    lines = [
        '{"id": 1, "username": "ada"}',
        '{"id": 2, "user',
        "[" * 5000,
        '{"id": {}, "username": "x"}',
    ]
    report = load(users_jsonl="\n".join([*lines, '{"id": 1e30, "username": "big"}']))
    assert [(row[1], row[3]) for row in details(report)] == [
        ("2", "the line is not a JSON object"),
        ("3", "the line is not a JSON object"),
        ("4", "id is a list or an object"),
        ("5", "id is a long number that has been rounded"),
    ]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("5,1,Hello, world,,2019-01-01,1", "the row has more than the 6 cells of the header"),
        ("5,1,No date\n", "created_at is empty"),
        (",1,Text,,2019-01-01,", "id is empty"),
        ("5,1,Text,,,", "created_at is empty"),
        ("1.23457E+17,1,Text,,2019-01-01,", "id is a long number that has been rounded"),
        ("5\0,1,Text,,2019-01-01,", "id holds a null character"),
        (f"{'5' * 201},1,Text,,2019-01-01,", "id has more than 200 characters"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_bad_row_is_rejected_and_the_rest_load(load, row, reason):
    report = load(users=USERS, posts=POSTS + row)
    assert report.files["posts"] == (2, {}, {reason: 1})
    assert details(report)[0][:2] == ("posts.csv", "4")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"users": "1,ada\n2,bo\n"},
            "users.csv, line 1: the header has no column named id or username",
        ),
        ({"users": "id,username,ID\n1,ada,2\n"}, "users.csv, line 1: two columns are named id"),
        ({"users": USERS + '4,"dee\n5,eve\n'}, "users.csv, line 5: a quoted cell is not closed"),
        ({"users": (USERS + "4,é\n").encode("cp1252")}, "users.csv, line 5: the text is not UTF-8"),
        ({"users": USERS.encode("utf-16")}, "users.csv, line 1: the text is not UTF-8"),
        ({"users": USERS + "x" * (tables.MAX_LINE + 1)}, "line 5: it has more than 1,000,000"),
        ({"users_jsonl": '[\n{"id": 1, "username": "a"}\n]'}, "line 1: JSON Lines needs one whole"),
        ({"users_jsonl": '{"id": 1, "name": "a"}'}, "no line is a JSON object with username"),
        ({"posts": POSTS + "5,1,Cut sh"}, "posts.csv, line 4: the file is cut short"),
        ({"users": "id,username,bio\n1,ada,\n2,b"}, "users.csv, line 3: the file is cut short"),
        ({"users_jsonl": '{"id": 1, "username": "a"}\n{"id": 2, "us'}, "line 2: the file is cut"),
        ({"actor_json": "{}", "likes_json": "{}"}, "is a Mastodon archive, which is not read"),
        ({"users": USERS, "users_jsonl": ""}, "Keep only one of users.csv and users.jsonl"),
        ({"users": USERS, "posts_xlsx": ""}, "posts.xlsx cannot be read"),
        ({"members": USERS}, "has none of users, posts, likes, views, follows"),
        (
            {"posts": POSTS.replace("2019-03-04T", "03/04/2019 ")},
            "posts.csv, line 2: created_at '03/04",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_by_name_line_and_cause(load, files, message):
    with pytest.raises(Refusal) as refusal:
        load(**files)
    assert message in str(refusal.value)
    assert not User.objects.exists()


def test_options_settle_the_encoding_and_the_order_of_dates(db, folder):
    posts = "id,author,body,created_at\n1,,Café,03/04/2019 10:00\n".encode("cp1252")
    printed("import_data", folder(posts=posts), "--encoding", "cp1252", "--dates", "day-first")
    assert Post.objects.values_list("body", "created_at__month").get() == ("Café", 4)


def test_what_was_not_read_is_named(load):
    report = load(
        users="id,username,source,is_staff\n1,ada,web,true\n", like="user,post\n", likes=""
    )
    assert report.notes == [
        "like.csv was not read: an import has no file of that name.",
        "users.csv: ignored the columns 'source', 'is_staff'.",
    ]
    assert User.objects.values_list("source", "is_staff").get() == ("forum", False)


def test_ids_that_a_data_frame_made_decimal_are_whole_again(load):
    load(users=USERS, posts=POSTS.replace("10,1,", "1.0E+01,1.0,"))
    assert Post.objects.get(external_id="10").author.username == "ada"


def test_any_text_can_name_a_source_but_for_a_slash(db, folder):
    path = folder("o'neil 100%(x)s", users=USERS, posts=POSTS, likes="user,post\n9,9\n")
    assert loading.run(path).files["posts"].created == 2
    with pytest.raises(CommandError, match="'a/b' cannot be part of an address"):
        printed("import_data", path, "--source", "a/b")
    with pytest.raises(CommandError, match="is one file"):
        printed("import_data", path / "users.csv")
    with pytest.raises(CommandError, match="Cannot list the folder"):
        printed("import_data", path / "absent")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("outbox_json", "is a Mastodon archive, which is not read"),
        ("tweets_js", "is a Twitter or X archive"),
        ("Posts_xml", "is packed. Unpack it"),
    ],
)
def test_a_packed_file_is_named_for_what_it_holds(db, folder, tmp_path, kind, name, message):
    packed = shutil.make_archive(tmp_path / "archive", kind, folder(**{name: ""}))
    with pytest.raises(CommandError, match=message):
        printed("import_data", packed)
