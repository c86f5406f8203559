"""Malformed and oversized requests get a 4xx that names the cause, before any work on posts."""

import pytest

from engagement.storage.sql import MAX_ID
from tests.feed.api.client import Api, error


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"posts": [1', "not valid JSON"),
        (b'{"posts": "\xff"}', "not valid JSON"),
        ('{"posts": ["\\ud800"]}', "not valid JSON"),
        ('{"posts": [NaN]}', "not valid JSON"),
        ("[" * 100_000 + "]" * 100_000, "depth"),
        ("[" * 1025 + "]" * 1025, "depth"),
        ("[" * 1024 + "]" * 1024, "JSON object"),
        ("null", "JSON object"),
        ("", "posts: Send a list"),
        ({"posts": "1"}, "posts: Send a list"),
        ({"posts": [1] * 101}, "at most 100"),
        *(
            ({"posts": [bad]}, "whole number")
            for bad in (0, -1, MAX_ID + 1, 10**30, 1.5, "1", True)
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_body_is_refused_without_a_query(guest, django_assert_num_queries, body, cause):
    with django_assert_num_queries(0):
        assert cause in error(guest.post("views/", body), 400)["message"]


def test_input_at_the_limits_is_accepted(guest):
    assert guest.post("views/", {"posts": [MAX_ID] * 100}).json() == {"recorded": 0}
    assert guest.post("views/", '{"posts": []}'.ljust(2**20)).json() == {"recorded": 0}
    assert guest.ids("counts/", posts=",".join([str(MAX_ID)] * 100)) == []
    assert guest.ids("counts/", posts="") == []


def test_a_body_over_a_mebibyte_is_refused(guest):
    response = guest.post("views/", '{"posts": []}'.ljust(2**20 + 1))
    assert "1,048,576 bytes" in error(response, 413)["message"]


def test_a_chunked_body_is_not_taken_for_an_empty_one(guest):
    response = guest.post("views/", headers={"Transfer-Encoding": "chunked"})
    assert "Content-Length" in error(response, 411)["message"]


def test_a_batch_over_a_thousand_events_is_refused_whole(user):
    response = Api(user, service=True).post("events/", {"events": [{}] * 1001})
    assert "at most 1,000" in error(response, 400)["fields"]["events"][0]


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("posts/?limit=0", "limit"),
        ("posts/?limit=-1", "limit"),
        ("posts/?limit=²", "limit"),
        ("posts/?limit=" + "9" * 5000, "limit"),
        ("posts/?cursor=abc", "cursor"),
        ("posts/?cursor=9999999999999999999_1", "cursor"),
        ("posts/?external_id=%00", "external_id"),
        ("liked/?cursor=1_2", "cursor"),
        ("trending/?cursor=abc", "cursor"),
        ("search/?q=a&sort=oldest", "sort"),
        ("search/?q=a&sort=", "sort"),
        ("search/?q=%00", "q"),
        ("counts/", "posts"),
        ("counts/?posts=1,,2", "posts"),
        (f"counts/?posts={MAX_ID + 1}", "posts"),
        ("counts/?posts=1" + ",1" * 100, "posts"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_parameter_is_named(member, path, field):
    assert list(error(member.get(path), 400)["fields"]) == [field]


def test_too_many_parameters_are_refused(guest):
    assert "1,000" in error(guest.get("posts/?" + "a=1&" * 1001), 400)["message"]


@pytest.mark.parametrize("path", ["nothing/", "posts/abc/", "posts/-1/", f"posts/{10**30}/like/"])
def test_a_path_that_cannot_exist_is_a_json_404(member, path):
    error(member.get(path), 404)
    error(member.post(path), 404)


def test_a_wrong_method_is_told_the_right_ones(guest):
    response = guest.put("posts/1/like/")
    error(response, 405)
    assert response["Allow"] == "POST, DELETE, OPTIONS"


def test_a_missing_slash_keeps_the_method_and_the_query(member):
    response = member.post("posts?a=1", {"body": "Hello"})
    assert (response.status_code, response["Location"]) == (308, "/api/v1/posts/?a=1")


def test_the_answer_is_json_whatever_is_accepted(guest):
    response = guest.get("posts/?format=api", headers={"Accept": "text/html"})
    assert response.json() == {"results": [], "next": None}
