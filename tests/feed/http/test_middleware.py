import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("size", "status"), [(1000, 200), (2_000_000, 413)])
def test_files_count_towards_the_size_of_a_request(client, size, status):
    assert (
        client.post("/login/", {"file": SimpleUploadedFile("a", b"x" * size)}).status_code == status
    )


def test_control_characters_around_a_number_are_only_space(client):
    assert client.get("/api/v1/posts/?limit=%1c1").status_code == 200


def test_the_api_shortcut_still_checks_the_host_and_sets_the_policy(client):
    assert client.get("/api/v1/posts/", headers={"Host": "elsewhere.example"}).status_code == 400
    headers = client.get("/api/v1/posts/").headers
    assert headers["Cache-Control"] == "private, no-cache"
    assert headers["X-Content-Type-Options"] == "nosniff"
