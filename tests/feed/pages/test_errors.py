import pytest
from django.db import OperationalError

from feed.http import errors
from feed.posts import timelines


def test_no_error_page_needs_the_database(rf):
    # This test has no database, and its requests have no session or user.
    for path, kind in (("/posts/1/", "text/html"), ("/api/v1/posts/1/", "application/json")):
        request = rf.get(path)
        answers = [
            errors.bad_request(request, Exception()),
            errors.csrf_failure(request),
            errors.forbidden(request, Exception()),
            errors.not_found(request, Exception()),
            errors.server_error(request),
            errors.unavailable(request),
        ]
        assert [answer.status_code for answer in answers] == [400, 403, 403, 404, 500, 503]
        assert all(answer["Content-Type"].startswith(kind) for answer in answers)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(KeyError, 500, "The fault is ours"), (OperationalError, 503, "Back in a moment")],
)
def test_a_failing_view_gets_a_friendly_page(client, db, monkeypatch, error, status, words):
    def fail(**arguments):
        raise error("private detail")

    monkeypatch.setattr(timelines, "latest", fail)
    client.raise_request_exception = False
    response = client.get("/")
    assert response.status_code == status
    assert words in response.text
    assert "private detail" not in response.text


@pytest.mark.parametrize("path", ["/nope/", "/posts/0/", f"/posts/{'9' * 30}/", "/users/%00/"])
def test_what_does_not_exist_is_a_friendly_404(client, db, path):
    response = client.get(path)
    assert response.status_code == 404
    assert "There is nothing here" in response.text


def test_an_unknown_api_path_has_the_apis_error_shape(client, db):
    assert client.get("/api/v1/nope/").json()["error"]["code"] == "not_found"


def test_an_oversized_form_names_the_limit(member):
    response = member.post(
        "/posts/new/", "body=" + "a" * 2**20, content_type="application/x-www-form-urlencoded"
    )
    assert response.status_code == 413
    assert "1,048,576 bytes" in response.text


@pytest.mark.parametrize("path", ["/logout/", "/posts/1/like/"])
def test_opening_a_buttons_address_is_a_friendly_405(member, path):
    response = member.get(path)
    assert (response.status_code, response["Allow"]) == (405, "POST")
    assert "Go back and use its button" in response.text
