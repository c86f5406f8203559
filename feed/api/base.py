"""The two bases of the API's viewsets. Both obey every policy that DRF lets a view declare."""

import functools
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from rest_framework import viewsets
from rest_framework.exceptions import MethodNotAllowed
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from feed.api import codec
from feed.api.errors import LengthRequired


class ViewSet(viewsets.ViewSet):
    request: Any
    lookup_field, lookup_value_converter = "id", "id"
    # A key of `ratelimits.RULES`. Without one, writes count as "write" and reads are free.
    throttle_scope: str | None = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # DRF would first ask a guest to sign in for a method that does not exist.
        if self.action is None:
            raise MethodNotAllowed(str(request.method))
        super().initial(request, *args, **kwargs)

    def options(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return Response(status=204)  # `Allow` has the methods, and the schema has the rest.

    def validate(self, serializer_class: type[Serializer], data: Any) -> dict[str, Any]:
        serializer = serializer_class(data=data)
        serializer.is_valid(raise_exception=True)
        return serializer.validated_data

    def validate_query(self, serializer_class: type[Serializer]) -> dict[str, Any]:
        return self.validate(serializer_class, self.request.query_params)

    def has_body(self) -> bool:
        meta = self.request._request.META
        return meta.get("CONTENT_LENGTH", "") not in ("", "0") or "HTTP_TRANSFER_ENCODING" in meta

    def validate_body(self, serializer_class: type[Serializer]) -> dict[str, Any]:
        meta = self.request._request.META
        # Django would take a chunked body for an empty one.
        if "HTTP_TRANSFER_ENCODING" in meta and not meta.get("CONTENT_LENGTH"):
            raise LengthRequired
        return self.validate(serializer_class, self.request.data)

    def paginate(self, results: list[Any], cursor: str | None, **about: Any) -> dict[str, Any]:
        """The body of a list, with the address of its next page."""
        request, url = self.request._request, None
        if cursor:
            query = urlencode(request.GET.dict() | {"cursor": cursor})
            url = f"{request.scheme}://{request.get_host()}{request.path}?{query}"
        return {"results": results, "next": url, **about}


class FastViewSet(ViewSet):
    """For likes, views, counts, events and lists of cards. It saves DRF's two largest costs.

    It builds each serializer once and remembers what it made of the latest queries, so those must
    depend on their input alone. And its actions answer with `respond`, which renders at once.
    """

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        response = super().dispatch(request, *args, **kwargs)
        if not isinstance(response, Response):
            # DRF's view and request refer to each other, which would leave them to the collector.
            vars(self).clear()
        return response

    def validate(self, serializer_class: type[Serializer], data: Any) -> dict[str, Any]:
        return _shared(serializer_class).run_validation(data or {})

    def validate_query(self, serializer_class: type[Serializer]) -> dict[str, Any]:
        request = self.request._request
        if "GET" in vars(request):  # Middleware may have replaced it.
            return super().validate_query(serializer_class)
        return _validated(serializer_class, request.META.get("QUERY_STRING", "")).copy()

    def respond(self, data: Any, status: int = 200) -> HttpResponse:
        return HttpResponse(self.request.accepted_renderer.render(data), codec.JSON, status)


@functools.cache
def _shared(serializer_class: type[Serializer]) -> Serializer:
    return serializer_class()


@functools.lru_cache(maxsize=64)
def _validated(serializer_class: type[Serializer], query: str) -> dict[str, Any]:
    """A crowd sends one query, and so does everyone who wants the first page of a list."""
    return _shared(serializer_class).run_validation(QueryDict(query.encode("latin-1")) or {})
