from collections import Counter

import pytest

from feed.models import Post
from feed.spam import standing
from tests import factories
from tests.feed.api.client import Api, error
from tests.feed.pages.browsing import Form
from tests.feed.pages.markup import Document
from tests.feed.spam.steps import ADVERT, sign_up, words, write

pytestmark = pytest.mark.django_db


def test_forty_link_posts_leave_three_on_a_full_first_page(client):
    factories.posts(25)
    api = Api(sign_up("seller")[0])
    for n in range(40):
        api.post("posts/", {"body": f"{words()} https://shop{n}.example/"})
    page = Api().read("posts/")["results"]
    assert len(page) == 20
    assert sum(card["author"]["username"] == "seller" for card in page) == 3
    assert len(Document(client.get("/")).find("a", href="/users/seller/")) == 3
    assert [row.account.username for row in standing.flagged()] == ["seller"]


def test_an_introduction_and_five_replies_go_through_at_once(user):
    ada, browser = sign_up("ada")
    hello = f"Hello! I keep bees, and write at https://bees.example. @{user.username} sent me."
    pages = [Form(browser.get("/posts/new/")).send(body=hello)]
    replies = ["Thanks!", "Thanks!", "Same here.", "Have you tried https://hives.example?", words()]
    for post, body in zip(factories.posts(5), replies, strict=True):
        pages.append(Form(browser.get(f"/posts/{post.pk}/reply/")).send(body=body))
    assert all(page.status_code == 200 and "moderator" not in page.text for page in pages)
    assert Post.objects.filter(author=ada, visible=True, folded=False).count() == 6
    assert not standing.flagged()


def test_identical_link_posts_give_a_few_posts_then_a_wait_and_a_flag():
    seller, _ = sign_up("seller")
    api = Api(seller)
    answers = [api.post("posts/", {"body": ADVERT}) for _ in range(120)]
    assert Counter(answer.status_code for answer in answers) == {201: 5, 429: 115}
    assert [answer.json().get("held") for answer in answers[:5]] == [None, True, True, True, True]
    assert "5 posts an hour" in error(answers[5], 429)["message"]
    assert "You can send this in 60 minutes." in error(answers[5], 429)["message"]
    assert 3_000 < int(answers[5]["Retry-After"]) <= 3_600
    assert Api().ids("posts/") == [answers[0].json()["id"]]
    assert standing.flagged().get().account == seller


def test_the_form_keeps_a_refused_text_and_says_when():
    ada, browser = sign_up("ada")
    for _ in range(5):
        write(ada)
    page = Form(browser.get("/posts/new/")).send(body="My sixth thought")
    assert page.status_code == 429
    assert 3_000 < int(page["Retry-After"]) <= 3_600
    assert "My sixth thought</textarea>" in page.text
    assert "You can send this in 60 minutes." in page.text


def test_a_ring_gets_one_advert_under_a_popular_post_and_is_flagged(post):
    ring = [Api(sign_up(f"seller{n}")[0]) for n in range(4)]
    for n, api in enumerate(ring * 2):
        api.post("posts/", {"body": f"{ADVERT}/{n} {'!' * n}", "reply_to": post.pk})
    assert len(Api().ids(f"posts/{post.pk}/replies/")) == 1
    assert standing.flagged().count() == 4


def test_a_link_in_a_bio_is_only_on_the_profile_and_passes_no_rank(client):
    seller, browser = sign_up("seller")
    Form(browser.get("/settings/")).send(bio=ADVERT)
    write(seller)
    [link] = Document(client.get("/users/seller/")).find("a", href="https://watches.example/buy")
    assert "nofollow" in link["rel"]
    assert "watches" not in client.get("/").text
