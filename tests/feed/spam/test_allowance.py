import contextlib

import pytest
from django.db import connection

from engagement import likes
from feed.models import Post
from feed.posts import posts
from feed.spam import allowance, repeats, standing
from feed.spam.allowance import Exceeded
from feed.spam.models import Fingerprint, Use
from tests import factories
from tests.feed.spam.steps import ADVERT, let_pass, newcomer, words, write

pytestmark = pytest.mark.django_db


def how_many(author, most=12, **content):
    for done in range(most):
        try:
            write(author, **content)
        except Exceeded:
            return done
    return most


def like(post, *likers):
    for liker in likers:
        likes.add(user_id=liker.pk, post_id=post.pk)


@pytest.mark.parametrize("fields", [{}, {"signed_up": True, "is_staff": True}])
def test_other_accounts_have_no_allowance_and_pay_one_lookup(fields):
    author = factories.user(**fields)
    statements = []

    def note(execute, statement, *arguments):
        statements.append(statement)
        return execute(statement, *arguments)

    with connection.execute_wrapper(note):
        written = [write(author, ADVERT) for _ in range(7)]
    assert all(post.visible and not post.folded for post in written)
    assert sum("spam_" in statement for statement in statements) == 7


def test_deleting_gives_nothing_back(new):
    for _ in range(5):
        posts.delete(user_id=new.pk, post_id=write(new).pk)
    Post.objects.all().delete()
    assert how_many(new) == 0


def test_replies_have_an_allowance_of_their_own(new, post):
    assert (how_many(new), how_many(new, 20, reply_to=post.pk)) == (5, 15)


def test_a_day_holds_three_hours_of_it(new):
    written = []
    for _ in range(4):
        written.append(how_many(new))
        let_pass(hours=1)
    assert written == [5, 5, 5, 0]


@pytest.mark.parametrize("links", [1, 11, 30, 150])
def test_the_wait_is_exactly_long_enough(new, links):
    how_many(new)
    body = " ".join(f"https://a{n}.example" for n in range(links))
    with pytest.raises(Exceeded) as refusal:
        write(new, body)
    let_pass(seconds=refusal.value.wait_seconds - 60)
    with pytest.raises(Exceeded):
        write(new, body)
    let_pass(seconds=60)
    assert write(new, body).visible


@pytest.mark.parametrize(
    "link",
    [
        "https://a{}.example",
        "www.a{}.example",
        "<https://a{}.example>",
        "[here](https://a{}.example)",
        "[here](https://a{}.example 'a \"title\" > this')",
        "![here](https://a{}.example/x.png)",
        "[here](mailto:a{}@a.example)",
        "[here][ref] {}",
    ],
)
def test_every_form_of_link_counts_also_in_an_edit(new, link):
    def body(count):
        return " ".join(link.format(n) for n in range(count)) + "\n\n[ref]: https://b.example"

    with pytest.raises(Exceeded, match=r"10 links an hour.* or use fewer links now"):
        write(new, body(11), format="markdown")
    post = write(new, body(6), format="markdown")
    posts.edit(user_id=new.pk, post_id=post.pk, body=body(10))
    posts.edit(user_id=new.pk, post_id=post.pk, title="Keeping links costs nothing")
    with pytest.raises(Exceeded):
        posts.edit(user_id=new.pk, post_id=post.pk, body=body(11))
    assert Post.objects.get().html.count("<a ") == 10


def test_mentions_count_also_in_an_edit(new):
    names = [f"@{user.username}" for user in factories.users(11)]
    post = write(new, " ".join(names[:10]))
    with pytest.raises(Exceeded, match="10 mentions an hour"):
        posts.edit(user_id=new.pk, post_id=post.pk, body=names[10])


def test_an_account_is_flagged_when_it_could_not_do_the_same_again(new):
    flags = []
    for post in range(3):
        write(new, " ".join(f"https://a{post}.example/{n}" for n in range(3)))
        flags.append(standing.flagged().exists())
    assert flags == [False, False, True]


def test_it_grows_with_age_and_then_ends(new):
    let_pass(days=5)
    assert how_many(new) == 10
    let_pass(days=25)
    assert how_many(new, 40) == 40


def test_it_grows_once_for_each_established_liker(new, user):
    like(write(new), user)
    like(write(new), user)
    assert how_many(new) == 8 - 2


def test_a_ring_gains_nothing_even_once_it_is_old():
    ring = factories.users(4, signed_up=True)
    let_pass(days=40)
    for member in ring:
        like(write(member), *ring)
        write(member)
    new = newcomer()
    like(write(new), *ring, new, newcomer())
    assert how_many(new) == 5 - 1


def test_a_liked_member_who_outgrew_the_limits_helps_others(new, user):
    like(write(new), user)
    let_pass(days=27)
    write(new)
    like(write(later := newcomer()), new)
    assert standing.newcomer(later.pk).likers == 1


def test_old_records_are_pruned(new):
    write(new)
    let_pass(days=8)
    write(new)
    allowance.prune()
    repeats.prune()
    assert (Use.objects.count(), Fingerprint.objects.count()) == (1, 1)


@pytest.mark.django_db(transaction=True)
def test_parallel_requests_pass_no_rule(new):
    def attempt(author, body):
        def send():
            with contextlib.suppress(Exceeded):
                write(author, body)

        return send

    factories.at_once(*(attempt(new, words()) for _ in range(8)))
    assert sorted(Post.objects.values_list("folded", flat=True)) == [False] * 3 + [True] * 2
    factories.at_once(*(attempt(newcomer(), ADVERT) for _ in range(4)))
    assert Post.objects.filter(body=ADVERT, visible=True).count() == 1
