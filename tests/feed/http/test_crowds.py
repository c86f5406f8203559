import pytest
from django.http import HttpResponseForbidden
from django.test import Client
from django.utils import timezone

from feed.http import crowds, pace
from feed.models import Post
from tests import factories


@pytest.fixture
def clock(monkeypatch):
    """A list with the time in it, which a test sets."""
    now = [1_000.0]
    monkeypatch.setattr(crowds, "monotonic", lambda: now[0])
    monkeypatch.setattr(crowds, "time", lambda: now[0])
    return now


@pytest.fixture(params=["/posts/{}/", "/api/v1/counts/?posts={}"])
def crowded(request, post, clock):
    """The address of the post's page or counts, which a crowd has just asked for."""
    path = request.param.format(post.pk)
    for _ in range(crowds.CROWD):
        Client().get(path)
    return path


def shows(response):
    return response.status_code == 200 and b'"results":[]' not in response.content


def hide(post):
    Post.objects.filter(pk=post.pk).update(hidden_at=timezone.now())


def test_a_crowd_shares_one_read(client, crowded, django_assert_num_queries):
    with django_assert_num_queries(0):
        response = client.get(crowded)
    assert shows(response)
    assert not response.cookies
    assert response["Cache-Control"] == "public, max-age=0, s-maxage=1"
    assert {"Cookie", "Authorization"} <= set(response["Vary"].split(", "))


def test_with_no_crowd_a_hidden_post_is_gone_at_once(client, post, clock):
    for _ in range(3 * crowds.CROWD):
        clock[0] += 0.1
        response = client.get(f"/posts/{post.pk}/")
    assert response["Cache-Control"] == "private, no-cache"
    hide(post)
    assert client.get(f"/posts/{post.pk}/").status_code == 404


def test_a_hidden_post_leaves_the_process_and_a_cache_within_two_seconds(
    client, post, crowded, clock
):
    hide(post)
    clock[0] += 0.49
    # nginx keeps it to the end of the second that is named.
    assert client.get(crowded)["X-Accel-Expires"] == "@1001"
    clock[0] += 0.02
    assert not shows(client.get(crowded))


def test_a_member_gets_nothing_from_the_crowd_and_gives_it_nothing(
    client, user, post, crowded, clock
):
    user.likes.create(post=post)
    client.force_login(user)
    clock[0] += 1
    own = client.get(crowded)
    assert own["Cache-Control"].startswith("private")
    assert "X-Accel-Expires" not in own
    shared = Client().get(crowded).content
    for personal in (b'"liked":true', b'aria-pressed="true"', b"csrfmiddlewaretoken"):
        assert personal not in shared
    assert b'"liked":true' in own.content or b'aria-pressed="true"' in own.content
    hide(post)
    assert not shows(client.get(crowded))


def test_a_token_is_never_answered_from_the_crowd(client, user, post, clock):
    path = f"/api/v1/counts/?posts={post.pk}"
    user.likes.create(post=post)
    for _ in range(crowds.CROWD):
        client.get(path)
    answer = client.get(path, headers=factories.bearer(user))
    assert answer.json()["results"][0]["liked"] is True
    assert answer["Cache-Control"] == "private, no-cache"


def test_tracking_parameters_neither_split_a_crowd_nor_reach_another_guest(client, post, clock):
    for number in range(crowds.CROWD):
        response = client.get(f"/posts/{post.pk}/?click=reader{number}")
    assert response["Cache-Control"].startswith("public")
    assert b"click" not in response.content


def test_another_order_of_the_replies_is_another_page(client, post, clock):
    for _ in range(crowds.CROWD):
        client.get(f"/posts/{post.pk}/")
    assert client.get(f"/posts/{post.pk}/?sort=best")["Cache-Control"] == "private, no-cache"


def test_a_crowd_that_has_left_is_forgotten(client, crowded, clock):
    clock[0] += crowds.STAYS_SECONDS
    assert client.get(crowded)["Cache-Control"] == "private, no-cache"


def test_polls_that_get_a_copy_still_slow_the_pace(client, post, clock, monkeypatch):
    monkeypatch.setattr(pace, "monotonic", lambda: clock[0])
    pace._pace.counted_at = clock[0]

    def poll(number):
        answer = client.get(f"/api/v1/counts/?posts={post.pk}", REMOTE_ADDR=f"203.0.113.{number}")
        return answer.json()["poll_after"]

    pauses = [poll(number) for number in range(100)]
    assert (pauses[0], pauses[-1]) == (5, 8)
    clock[0] += 1
    assert poll(100) == 20


def test_an_answer_is_not_shared_with_another_host_or_scheme(client, crowded):
    assert client.get(crowded, headers={"Host": "elsewhere.example"}).status_code == 400
    assert client.get(crowded, secure=True)["Cache-Control"] == "private, no-cache"


def members_only(get_response):
    return lambda request: get_response(request) if request.GET else HttpResponseForbidden()


@pytest.mark.parametrize("place", [0, 99])
def test_a_crowd_skips_no_middleware_that_an_operator_adds(post, clock, settings, place):
    settings.MIDDLEWARE = list(settings.MIDDLEWARE)
    settings.MIDDLEWARE.insert(place, f"{__name__}.members_only")
    client = Client()
    for _ in range(2 * crowds.CROWD):
        assert client.get(f"/posts/{post.pk}/?password=1").status_code == 200
    assert client.get(f"/posts/{post.pk}/").status_code == 403
