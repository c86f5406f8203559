import random

import pytest
from django.utils import timezone

from engagement import counts
from engagement.models import Like
from engagement.storage import sql
from feed import deletion, signals
from feed.accounts import mutes
from feed.importer import loading, plans
from feed.importer import threads as placing
from feed.models import MAX_DEPTH, Mute, Post, Reply, User
from feed.posts import cards, lists, posts, threads
from tests import factories
from tests.feed.importer.conftest import USERS, details, numbers, start_over, state

HEADER = "id,author,body,created_at,reply_to,status\n"


def rows(*written):
    """A posts file. `b>a` is a reply to a, and a status may follow a colon."""
    lines = []
    for row in written:
        place, _, status = row.partition(":")
        key, _, parent = place.partition(">")
        lines.append(f"{key},1,{key},2020-01-01,{parent},{status}\n")
    return HEADER + "".join(lines)


def shape():
    """By its text, each visible post's chain of posts up to the root. A gap is `-`."""
    names = dict(Post.objects.filter(visible=True).values_list("pk", "body"))
    places = Reply.objects.in_bulk()
    chains = {}
    for pk, name in names.items():
        above = [pk]
        while above[-1] in places:
            assert places[above[-1]].in_thread
            above.append(places[above[-1]].parent_id)
        if pk in places:
            assert (places[pk].root_id, places[pk].depth) == (above[-1], len(above) - 1)
        chains[name] = " ".join(names.get(each, "-") for each in above[1:])
    return chains


def find(body):
    return Post.objects.get(body=body)


def front_page():
    return {card.body for card in lists.latest(reader_id=None).cards}


def reply_counts():
    names = dict(Post.objects.filter(visible=True).values_list("pk", "body"))
    return {names[pk]: found.replies for pk, found in counts.live(list(names)).items()}


def test_replies_may_come_before_their_parents_and_be_dated_before_them(load, folder):
    file = HEADER + "c,1,c,2019-01-01,b,\nb,2,b,2020-01-01,a,\na,3,a,2021-01-01,,\n"
    dry = loading.run(folder(users=USERS, posts=file), dry_run=True)
    report = load(users=USERS, posts=file)
    assert (dry.files, numbers(report.files["posts"])) == (report.files, (3, 0, 0))
    assert shape() == {"a": "", "b": "a", "c": "b a"}

    load(posts=rows("d>c"))
    assert (shape()["d"], front_page()) == ("c b a", {"a"})


def test_a_parent_that_is_missing_deleted_or_rejected_leaves_a_gap(load):
    file = rows("a", "b>a:deleted", "c>b:trash", "d>c", "e>lost", "f>lost", "h>g")
    report = load(users=USERS, posts=file + "g,1,g,never,i,\ni,1,,2020-01-01,a,\n")
    assert shape() == {"a": "", "d": "- - a", "e": "-", "f": "-", "h": "- - a"}
    assert (front_page(), find("e").parent_id) == ({"a"}, find("f").parent_id)
    assert [row[1:] for row in details(report) if row[2] == "under a gap"] == [
        (line, "under a gap", "reply_to is not among the posts", "lost") for line in "67"
    ]


def test_a_parent_that_arrives_later_fills_its_gap(load):
    load(users=USERS, posts=rows("a", "c>b", "d>c", "f>e", "h>g") + "e,1,,2020-01-01,a,\n")
    factories.post(body="own", parent_id=find("d").pk)
    load(posts=rows("b>a", "e>a", "g>a:deleted", "i>d"))
    assert shape() == {
        "a": "",
        "b": "a",
        "c": "b a",
        "d": "c b a",
        "own": "d c b a",
        "i": "d c b a",
        "e": "a",
        "f": "e a",
        "h": "- a",
    }
    assert {name: n for name, n in reply_counts().items() if n} == {
        "a": 8,
        "b": 4,
        "c": 3,
        "d": 2,
        "e": 1,
    }


def test_a_reply_to_a_post_that_was_deleted_here_joins_its_thread(load):
    load(users=USERS, posts=rows("a", "b>a"))
    posts.delete_many([find("b").pk])
    deletion.purge()
    load(posts=rows("a", "b>a", "c>b"))
    assert shape() == {"a": "", "c": "- a"}


@pytest.mark.parametrize("nothing", ["0", "-1", "NULL", r"\N", "None", "0.0"])
def test_a_tools_word_for_no_parent_is_no_parent_unless_a_post_has_that_id(load, nothing):
    load(users=USERS, posts=rows(f"a>{nothing}"))
    assert shape() == {"a": ""}
    load(posts=rows(nothing, f"b>{nothing}"))
    assert shape()["b"] == nothing


@pytest.mark.parametrize("grouped", ['"1,002"', "1.002", "1\u00a0002"])
def test_a_parent_may_be_written_in_thousands_unless_ids_are(load, grouped):
    load(users=USERS, posts=rows("1002", f"a>{grouped}"))
    load(posts=rows(grouped, f"b>{grouped}"))
    assert (shape()["a"], shape()["b"]) == ("1002", grouped.strip('"'))


def test_cycles_are_reported(load):
    report = load(users=USERS, posts=rows("a>b", "b>a", "c>a", "d>d", "e", "g>f"))
    assert report.files["posts"].rejected == {"reply_to leads into a cycle": 4}
    assert numbers(load(posts=rows("f>g")).files["posts"]) == (0, 0, 1)
    assert shape() == {"e": "", "g": "-"}


def test_a_chain_ends_at_the_greatest_depth(load):
    chain = [f"p{n + 1}>p{n}" for n in range(MAX_DEPTH + 2)]
    report = load(users=USERS, posts=rows(*reversed(chain)))
    too_deep = "its thread would be more than 1,000 replies deep"
    assert report.files["posts"].rejected == {too_deep: 2}
    assert Reply.objects.get(pk=find(f"p{MAX_DEPTH}").pk).depth == MAX_DEPTH
    assert load(posts=rows("top", "p0>top")).files["posts"].rejected == {too_deep: 1}


@pytest.mark.parametrize("status", ["private", "draft", "spam", "7"])
def test_replies_under_a_post_that_is_not_public_stay_out_of_sight(load, status):
    thread = ["b>a", "c>b:deleted", "d>c"]
    load(users=USERS, posts=rows(f"a:{status}", *thread))
    load(posts=rows("e>d", "f>c"))
    assert shape() == {}
    assert Post.objects.count() == (5 if status == "spam" else 0)

    load(posts=rows("a", *thread, "e>d", "f>c"))
    assert shape() == {"a": "", "b": "a", "d": "- b a", "e": "d - b a", "f": "- b a"}


def test_stored_replies_follow_a_parent_that_stops_being_public(load):
    load(users=USERS, posts=rows("a", "b>a", "c>b", "d>b", "e>b:spam", "other"))
    Post.objects.filter(body="d").update(hidden_at=timezone.now())
    report = load(posts=rows("a:private"))
    assert shape() == {"other": ""}
    assert ("hidden", "private at the source", "id c, by a post above it") in [
        row[2:] for row in details(report)
    ]
    load(posts=rows("a:published"))
    assert shape() == {"other": "", "a": "", "b": "a", "c": "b a"}


def test_deleting_a_private_post_does_not_publish_its_replies(load):
    both = "id,author,body,created_at,reply_to,private,deleted\nx,1,x,2020-01-01,,yes,yes\n"
    load(users=USERS, posts=both + "y,1,y,2020-01-01,x,,\n")
    load(posts=rows("a:private", "b>a"))
    for _ in range(2):
        load(posts=rows("a:deleted", "b>a", "z>x"))
    assert not Post.objects.exists()


def test_replies_to_a_private_account_are_not_stored(load):
    users = "id,username,status\n1,one,\n2,two,private\n3,three,deleted\n"
    file = rows("b>a", "d>c") + "a,2,a,2020-01-01,,\nc,3,c,2020-01-01,,\n"
    load(users=users, posts=file)
    load(posts=rows("e>a"))
    assert shape() == {"d": "-"}
    load(users=users.replace("private", ""), posts=file)
    assert shape() == {"d": "-", "a": "", "b": "a"}


def test_a_parent_whose_author_leaves_during_the_import_becomes_a_gap(db, folder):
    def leave(label, done, total):
        if (label, done) == ("Checking posts", total):
            deletion.close_accounts([User.objects.get(external_id="2").pk])

    file = rows("a", "c>b") + "b,2,b,2020-01-01,a,\n"
    loading.run(folder(users=USERS, posts=file), progress=leave)
    assert shape() == {"a": "", "c": "- a"}


def test_an_import_that_is_killed_while_it_joins_threads_is_finished_by_the_next(load, monkeypatch):
    load(users=USERS, posts=rows("a", "c>b", "d>c"))
    with monkeypatch.context() as patch:
        patch.setattr(placing, "finish", lambda planner, planned: None)
        load(posts=rows("b>a"))
    load(posts=rows("b>a"))
    assert (shape()["d"], reply_counts()["a"]) == ("c b a", 3)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_any_split_of_the_rows_gives_the_same_threads(load, monkeypatch, seed):
    monkeypatch.setattr(plans, "BATCH", 4)
    chance = random.Random(seed)
    parents = {f"p{n}": f"p{chance.randrange(max(n - 4, 0), n)}" for n in range(1, 30)} | {"p0": ""}
    deleted = set(chance.sample(sorted(parents), 8))
    written = [f"{key}>{up}:{'deleted' * (key in deleted)}" for key, up in parents.items()]
    load(users=USERS, posts=rows(*written))
    whole = shape(), reply_counts()
    for key in parents.keys() - deleted:
        above = [key]
        while parents[above[-1]]:
            above.append(parents[above[-1]])
        assert whole[0][key] == " ".join("-" if up in deleted else up for up in above[1:])

    start_over()
    chance.shuffle(written)
    for part in [*sql.split(written, 10), written]:
        load(users=USERS, posts=rows(*part))
    assert (shape(), reply_counts()) == whole


def test_formats_locks_tags_and_mentions_are_there_at_once(load):
    report = load(
        users=USERS,
        posts="id,author,body,created_at,Format,locked\n"
        "1,1,*one* #Rye @bo,2020-01-01,Markdown,yes\n"
        "2,1,*two*,2020-01-01,,\n"
        "3,1,<b>three</b>,2020-01-01,html,\n",
    )
    one, two, three = Post.objects.order_by("external_id")
    assert all(part in one.html for part in ("<em>one</em>", "/users/bo/"))
    assert one.tags == ["rye"]
    assert "*two*" in cards.for_post(two.pk, reader_id=None).html
    assert [threads.place(post.pk, reader_id=None).locked for post in (one, two)] == [True, False]
    assert ("<strong>three</strong>" in three.html, report.details) == (True, None)


def test_an_import_notifies_nobody(load, monkeypatch):
    sent = []
    for signal in (signals.post_written, signals.followed):
        monkeypatch.setattr(signal, "send", lambda *args, **named: sent.append(named))
    load(
        users=USERS,
        posts=rows("a", "b>a"),
        likes="user,post\n2,a\n",
        follows="follower,followed\n1,2\n",
    )
    assert (sent, Like.objects.get().quiet) == ([], True)


def test_mutes_and_blocks_arrive_and_stay_removed(load):
    files = {"mutes": "user,target\n1,2\n1,1\n", "blocks": "user,target\n1,2\n3,1\n"}
    report = load(users=USERS, **files)
    assert report.files["mutes"].rejected == {"nobody can mute themselves": 1}
    Mute.objects.filter(user__username="ada", kind="block").delete()
    report = load(follows="follower,followed\n1,3\n3,1\n2,1\n", **files)
    assert state()["mutes"] == [("ada", "mute", "bo"), ("cy", "block", "ada")]
    assert report.files["follows"].skipped == {"one blocks the other here": 2}


def test_a_block_ends_follows_and_mutes_have_the_sites_limit(load, monkeypatch):
    monkeypatch.setattr(mutes, "MAX_MUTES", 2)
    load(users=USERS, follows="follower,followed\n1,2\n2,1\n3,1\n", mutes="user,target\n1,3\n")
    report = load(blocks="user,target\n1,2\n1,3\n")
    assert report.files["blocks"].rejected == {"an account can mute and block at most 2": 1}
    assert state()["follows"] == [("cy", "ada", None)]


def test_an_export_gives_the_same_threads(load, export):
    load(users=USERS, posts=rows("a", "b>a", "c>b", "e>lost", "f>a:deleted", "g>f"))
    member, leaver = factories.user("member"), factories.user("leaver")

    def write(body, parent=None, author=member):
        reply_to = parent and find(parent).pk
        posts.create(author_id=author.pk, body=body, reply_to=reply_to, format="markdown")

    write("root")
    for body, parent in ["hc", "ih", "ja", "kj", "lk", "ma", "nm", "oa", ("p", "root"), "qp"]:
        write(body, parent, leaver if body in "hm" else member)
    Post.objects.filter(body="a").update(locked_at=timezone.now())
    Post.objects.filter(body="j").update(hidden_at=timezone.now())
    posts.delete_many([find(body).pk for body in ("b", "root", "o")])
    deletion.purge()
    posts.delete_many([find("k").pk])
    deletion.close_accounts([leaver.pk])
    deletion.clear_out([leaver.pk])
    Mute.objects.create(user=member, target=find("a").author, kind="block")

    def site():
        order = [Post.objects.get(pk=pk).body for pk in threads.beneath(find("a").pk).ids]
        found = state()
        return shape(), order, reply_counts(), found["mutes"], [row[:-2] for row in found["posts"]]

    before, path = site(), export()
    assert (before[0]["l"], before[0]["q"], before[1]) == ("- - a", "p -", [*"cigln"])
    start_over()
    dry, report = loading.run(path, dry_run=True), loading.run(path)
    assert (site(), dry.files) == (before, report.files)
    assert all(outcome.created == outcome.read for outcome in report.files.values())
    assert not any(outcome.created for outcome in loading.run(path).files.values())
    assert site() == before

    load(posts=rows("late>b", "lost"))
    assert (shape()["late"], shape()["e"]) == ("- a", "lost")
