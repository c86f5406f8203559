from django.middleware.csrf import _does_token_match
from django.test import RequestFactory
from hypothesis import given
from hypothesis import strategies as st

from feed.pages import csrf


@given(st.from_regex(r"[a-zA-Z0-9]{32}", fullmatch=True))
def test_each_token_is_new_hides_the_secret_and_passes_djangos_check(secret):
    request = RequestFactory().get("/", CSRF_COOKIE=secret)
    first, second = csrf.token(request), csrf.token(request)
    assert first != second
    assert secret not in first
    assert _does_token_match(first, secret)


def test_a_reader_without_a_cookie_is_given_one():
    request = RequestFactory().get("/")
    assert _does_token_match(csrf.token(request), request.META["CSRF_COOKIE"])
    assert request.META["CSRF_COOKIE_NEEDS_UPDATE"]
