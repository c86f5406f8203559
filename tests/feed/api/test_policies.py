"""What a view declares to DRF, and what an operator adds to Django, applies to every endpoint."""

import pytest
from django.http import HttpResponse, QueryDict
from django.utils.deprecation import MiddlewareMixin
from rest_framework.permissions import BasePermission
from rest_framework.throttling import BaseThrottle

from feed.api.urls import router
from tests import factories
from tests.feed.api.client import Api, error

ENDPOINTS = [
    pytest.param(route.callback, method, path, id=f"{method} {path}")
    for route in router.urls
    for method in route.callback.actions
    if method != "head"
    for path in [str(route.pattern).replace("<id:id>", "1").replace("<username:username>", "ada")]
]


class Nobody(BasePermission):
    def has_permission(self, request, view):
        return False


class Never(BaseThrottle):
    def allow_request(self, request, view):
        return False


@pytest.mark.parametrize(("view", "method", "path"), ENDPOINTS)
def test_declared_permissions_and_throttles_are_obeyed(user, monkeypatch, view, method, path):
    backend = Api(factories.user(is_staff=True) if path == "site/stats/" else user, service=True)
    if path.startswith("sources/"):
        path, headers = path.replace("<str:name>", "shop"), factories.key("shop")
        guest = {"Authorization": f"Guest {'0' * 20}"}
        backend = Api(headers=guest if path.endswith(("/like/", "/views/")) else headers)
    monkeypatch.setattr(view.cls, "throttle_classes", [Never])
    error(backend.request(method, path), 429)
    monkeypatch.setitem(view.initkwargs, "permission_classes", [Nobody])
    error(backend.request(method, path), 403)


def teapot(get_response):
    return lambda request: HttpResponse(status=418)


class TeapotHook(MiddlewareMixin):
    def process_view(self, *arguments):
        return HttpResponse(status=418)


@pytest.mark.parametrize("name", ["teapot", "TeapotHook"])
@pytest.mark.parametrize("place", [0, -1, 99])
def test_middleware_that_an_operator_adds_is_never_skipped(member, settings, name, place):
    middleware = list(settings.MIDDLEWARE)
    middleware.insert(place, f"{__name__}.{name}")
    settings.MIDDLEWARE = middleware
    assert member.post("posts/1/like/").status_code == 418


def one_to_a_page(get_response):
    def middleware(request):
        request.GET = QueryDict("limit=1")
        return get_response(request)

    return middleware


def test_a_query_that_middleware_replaces_is_the_one_that_is_read(guest, settings):
    factories.posts(3)
    assert len(guest.ids("posts/", limit=2)) == 2
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.one_to_a_page"]
    assert len(guest.ids("posts/", limit=2)) == 1


def test_a_query_means_the_same_each_time_that_it_is_sent(guest):
    wanted = factories.post(factories.user(), body="#café", tags=["café"])
    factories.posts(2)
    for path in ("posts/?tag=caf%C3%A9", "posts/?tag=café") * 2:
        assert [card["id"] for card in guest.get(path).json()["results"]] == [wanted.pk]
