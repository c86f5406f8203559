import tracemalloc
from xml.sax.saxutils import quoteattr

import pytest

from feed.importer import loading
from feed.importer.errors import Refusal
from feed.models import Post, User
from tests.feed.importer.conftest import details, numbers, start_over, state
from tests.feed.importer.test_loading import imported, live

DAY = "2019-03-04T10:00:00.250"


def xml(root, *rows):
    lines = [
        "  <row "
        + " ".join(f"{k}={quoteattr(str(v))}" for k, v in ({"CreationDate": DAY} | row).items())
        + " />"
        for row in rows
    ]
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', f"<{root}>", *lines, f"</{root}>"])


def vote(post, kind, **more):
    return {"PostId": post, "VoteTypeId": kind, **more}


QUESTION = {"Id": 1, "PostTypeId": 1, "OwnerUserId": 1, "Title": "Is <b>&amp;</b> café?"}
QUESTION |= {"Body": "<p>Why <em>not</em>?</p>\n", "Tags": "<pale-ale><c++>", "ViewCount": 698}
FILES = {
    "Users_xml": xml(
        "users",
        {"Id": 1, "DisplayName": "Ada L", "AboutMe": "<p>Tea &amp; cake</p><p>Bread</p>"},
        {"Id": 2, "DisplayName": "bo", "AboutMe": "long " * 200},
    ),
    "Posts_xml": xml(
        "posts",
        QUESTION,
        {"Id": 2, "PostTypeId": 2, "ParentId": 1, "OwnerDisplayName": "gone", "Body": "<p>So.</p>"},
        {"Id": 3, "PostTypeId": 5, "Body": "<p>A tag wiki</p>"},
        {"Id": 4, "PostTypeId": 1, "Title": "Deleted", "DeletionDate": DAY},
    ),
    "Comments_xml": xml(
        "comments",
        {
            "Id": 1,
            "PostId": 2,
            "UserId": 2,
            "Score": 3,
            "Text": "# @bo *is* [it](http://a.org) <b>",
        },
        {"Id": 2, "PostId": 1, "UserDisplayName": "gone", "Score": 0, "Text": "Thanks"},
        {"Id": 3, "PostId": 4, "UserId": 2, "Score": 0, "Text": "Under a deleted question"},
    ),
    "Votes_xml": xml(
        "votes",
        *(vote(1, 2), vote(1, 2), vote(1, 3), vote(2, 2), vote(2, 1), vote(99, 2)),
        *(vote(1, 5, UserId=2), vote(1, 5, UserId=-1), vote(99, 5, UserId=2)),
    ),
}


def test_a_dump_gives_threads_with_their_tags_views_and_votes(load):
    report = load(**FILES)
    question, answer, comment = map(imported, ["1", "2", "comment-1"])

    assert (question.title, question.body) == (QUESTION["Title"], "Why *not*?")
    assert (question.tags, question.created_at.microsecond) == (["pale-ale", "c++"], 250_000)
    assert (answer.parent_id, comment.parent_id) == (question.pk, answer.pk)
    assert comment.body == r"\# \@bo *is* [it](http://a.org) \<b>"
    assert [live(key) for key in ("1", "2", "comment-1")] == [(4, 698), (1, 0), (3, 0)]
    assert question.likes.get().user.username == "bo"
    assert answer.author == imported("comment-2").author
    assert (question.author.display_name, question.author.bio) == ("Ada L", "Tea & cake\n\nBread")
    assert [numbers(each) for each in report.files.values()] == [(3, 0, 0), (4, 2, 0), (1, 0, 1)]
    assert [row[:3] for row in details(report)] == [
        ("Users.xml", "4", "changed"),
        ("Posts.xml", "6", "not stored"),
        ("Comments.xml", "5", "not stored"),
        ("Votes.xml", "11", "rejected"),
    ]
    assert "Left out, as tag wikis and the site's other pages: 1" in report.notes


def test_a_second_run_changes_nothing_and_an_export_gives_the_same_site(load, export):
    load(**FILES)
    before, again = state(), load(**FILES)
    assert (state(), again.carried_likes, again.carried_views) == (before, 0, 0)
    path = export()
    start_over()
    loading.run(path)
    assert state() == before


def test_a_later_dump_replaces_the_votes_unless_it_has_no_such_file(load):
    load(**FILES)
    load(Posts_xml=FILES["Posts_xml"])
    assert live("2")[0] == 1
    load(**FILES | {"Votes_xml": xml("votes", vote(1, 2))})
    assert (live("1")[0], live("2")[0]) == (2, 0)


def test_favourites_are_likes_without_the_users_file_which_may_follow(load):
    votes = xml("votes", vote(1, 5, UserId=2), vote(99, 5, UserId=3))
    load(Posts_xml=xml("posts", QUESTION), Votes_xml=votes)
    assert (live("1")[0], User.objects.count()) == (1, 2)
    load(**FILES | {"Votes_xml": votes})
    assert (live("1")[0], imported("1").likes.get().user.username) == (1, "bo")


def test_a_word_in_a_title_adds_no_tag(load):
    load(Posts_xml=xml("posts", QUESTION | {"Title": "Why #include?"}))
    assert imported("1").tags == ["pale-ale", "c++"]


def test_a_vote_that_is_repeated_counts_once(load):
    load(**FILES | {"Votes_xml": xml("votes", *(vote(1, 2, Id=key) for key in (1, 2, 2)))})
    assert live("1")[0] == 2


def test_a_folder_named_for_its_site_gives_addresses(db, folder):
    question = QUESTION | {"Body": '<a href="/help">Help</a>', "Tags": "|a|b|"}
    loading.run(folder("tea.stackexchange.com", Posts_xml=xml("posts", question)))
    assert Post.objects.values_list("url", "body", "tags").get() == (
        "https://tea.stackexchange.com/q/1",
        "[Help](https://tea.stackexchange.com/help)",
        ["a", "b"],
    )


SAVED = {
    "a byte order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "one line": lambda text: text.replace("\n", ""),
    "blank lines first": lambda text: "\n\n" + text,
    "UTF-16": lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
    "cp1252": lambda text: text.replace("utf-8", "windows-1252").encode("cp1252"),
    "control characters": lambda text: text.replace("Why", "W&#x1B;h\by&#0;"),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_dump_saved_another_way_gives_the_same_site(load, save):
    load(**FILES)
    clean = state()
    start_over()
    load(**{name: save(text) for name, text in FILES.items()})
    assert state() == clean


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        (FILES["Votes_xml"][:-30], "line 11: the file is cut short"),
        (FILES["Votes_xml"].removesuffix("</votes>"), "line 12: the file is cut short"),
        ("", "line 1: the file is cut short"),
        ("\n<votes>\n<row>\n</votes>", r"line 4: the XML is malformed \(mismatched tag\)"),
        ('<votes><row Id="é"/></votes>'.encode("cp1252"), "line 1: .* name its encoding"),
        ('<votes>\n<row Id="&a;"/></votes>', r"line 2: .*\(undefined entity\)"),
        ('<!DOCTYPE v [<!ENTITY a "aaaa">]><votes>&a;</votes>', "line 1: it has a DOCTYPE"),
        ('<!DOCTYPE v [<!ENTITY a SYSTEM "Users.xml">]><votes>&a;</votes>', "line 1: it has a DOC"),
        ('<?xml version="1.0" encoding="nope"?><votes/>', "line 1: its encoding cannot be read"),
        ("<html>Not found</html>", "line 1: it starts with <html>"),
        (xml("votes", vote(1, 5, UserId=1, CreationDate="03/04/2019")), "line 3: created_at"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_in_the_last_file_stops_the_import_before_it_writes(load, votes, message):
    with pytest.raises(Refusal, match=rf"Votes\.xml, {message}"):
        load(**FILES | {"Votes_xml": votes})
    assert not User.objects.exists()


def test_memory_does_not_grow_with_the_dump(db, folder):
    def peak(size):
        users = xml("users", *({"Id": n, "DisplayName": f"u{n}"} for n in range(size)))
        votes = xml("votes", *(vote(n, 2) for n in range(size)))
        path = folder(Posts_xml=xml("posts", QUESTION), Users_xml=users, Votes_xml=votes)
        tracemalloc.start()
        try:
            loading.run(path, dry_run=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2_000) * 1.3 > peak(8_000)
