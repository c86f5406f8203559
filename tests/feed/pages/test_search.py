"""What the search page and its endpoint say about a query. tests/ranking has what they find."""

import html
import re

import pytest

from tests import factories


@pytest.fixture(autouse=True)
def by_words(db, settings, tmp_path):
    settings.SEARCH_MODEL = str(tmp_path / "absent")


def link(page, pattern):
    return html.unescape(re.search(pattern, page)[1])


def test_the_page_says_what_it_searched_for_and_offers_the_typed_words(client):
    factories.post(body="Renewing a passport")
    page = client.get("/search/", {"q": "<b> pasport renewing", "sort": "newest"}).text
    assert "Showing results for <b><bdi>&lt;b&gt; passport renewing</bdi>" in page
    assert "Renewing a passport" in page
    page = client.get("/search/", {"q": "pasport"}).text
    page = client.get("/search/" + link(page, 'instead for <a href="([^"]+)"')).text
    assert "Nothing matches" in page
    assert "Showing results for" not in page


def test_another_reading_is_offered_with_the_rest_of_the_query(client):
    factories.post(body="Trains in Georgia")
    factories.post(body="Rains in Georgia, by bus")
    for _ in range(3):
        factories.post(body="More trains")
    asked = {"q": "rains -car"}
    assert client.get("/api/v1/search/", asked).json()["suggestions"] == ["trains -car"]
    page = client.get("/search/", asked).text
    assert "Trains in Georgia" not in page
    page = client.get("/search/" + link(page, 'Did you mean <a href="([^"]+)"')).text
    assert "Trains in Georgia" in page


def test_the_typed_words_are_kept_through_sorts_and_pages(client):
    factories.posts(21)
    page = client.get("/search/", {"q": "number", "correct": "false"}).text
    assert "correct=false" in link(page, 'rel="next" href="([^"]+)"')
    assert "correct=false" in link(page, 'href="([^"]+)">Newest')


def test_the_api_says_what_it_searched_for(client):
    post = factories.post(body="Renewing a passport")

    def answer(**query):
        body = client.get("/api/v1/search/", query).json()
        return [card["id"] for card in body["results"]], body["searched_for"], body["corrected"]

    assert answer(q="pasport") == ([post.pk], "passport", True)
    assert answer(q="passport") == ([post.pk], "passport", False)
    assert answer(q="pasport", correct="false") == ([], "pasport", False)


def test_people_are_shown_on_the_first_page_only(client):
    marta = factories.user("marta", display_name="Marta Nowak")
    page = client.get("/search/", {"q": "nowak"}).text
    assert 'href="/users/marta/"' in page
    assert "No posts match" in page
    factories.posts(2, author=marta)
    first = client.get("/api/v1/search/", {"q": "@marta", "limit": 1}).json()
    assert [person["username"] for person in first["people"]] == ["marta"]
    assert client.get(first["next"]).json()["people"] == []


def test_a_reply_is_found_and_leads_to_its_thread(client):
    root = factories.post(body="Where should we go?")
    reply = factories.post(body="Try Tbilisi", parent_id=root.pk)
    [card] = client.get("/api/v1/search/", {"q": "tbilsi"}).json()["results"]
    assert (card["id"], card["reply_to"]) == (reply.pk, root.pk)
    page = client.get("/search/", {"q": "tbilisi"}).text
    thread = client.get(link(page, r'href="([^"]+)">Replying to')).text
    assert root.body in thread
    assert reply.body in thread
