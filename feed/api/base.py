"""What every viewset shares."""

import functools
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.request import Request
from rest_framework.viewsets import ViewSet

from feed.api import authentication, codec
from feed.http import ratelimits


class Resource(ViewSet):
    """A viewset whose actions check their input with `inputs` and answer with `codec.response`.

    Serializers, in `shapes`, only describe them to the schema.
    """

    request: Any

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        method = str(request.method).lower()
        self.action = "metadata" if method == "options" else self.action_map.get(method)  # type: ignore[assignment]
        return Request(request, *self.policies(), parser_context={})

    @classmethod
    @functools.cache
    def policies(cls) -> tuple[Any, Any, Any]:
        """Parsers, authenticators and negotiator. They hold no state, so one set serves all."""
        view = cls()
        return view.get_parsers(), view.get_authenticators(), view.get_content_negotiator()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # There is one format and one version, and actions `spend` for themselves, which leaves
        # just these of DRF's steps.
        request.accepted_renderer = codec.JSONRenderer()
        if self.action is None:
            raise MethodNotAllowed(str(request.method))
        self.perform_authentication(request)
        self.check_permissions(request)

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return HttpResponse(status=204)  # `Allow` has the methods, and the schema has the rest.

    def _allowed_methods(self) -> list[str]:
        return [*map(str.upper, self.action_map), "OPTIONS"]

    @property
    def user_id(self) -> Any:
        """The signed-in account's id, or None."""
        return self.request.user.id

    def spend(self, scope: str) -> None:
        """Count this request against a rate limit. Service tokens have one of their own."""
        if authentication.is_service(self.request):
            scope = "service"
        ratelimits.spend(self.request._request, scope, account=self.user_id)

    def page(self, results: list[Any], next_cursor: str | None, **about: Any) -> HttpResponse:
        url = None
        if next_cursor:
            request = self.request._request
            query = urlencode(request.GET.dict() | {"cursor": next_cursor})
            url = f"{request.scheme}://{request.get_host()}{request.path}?{query}"
        return codec.response({"results": results, "next": url, **about})
