"""JSON in and JSON out, whatever the request says that it accepts."""

from collections.abc import Iterable
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request

JSON = "application/json"


def read(request: HttpRequest) -> Any:
    """The decoded body, without DRF's detours for forms and files. No body is an empty object."""
    if request.META.get("CONTENT_LENGTH", "") in ("", "0"):
        return {}
    # Another site's form or script can send any text, but cannot label it as JSON. That is all
    # that guards the views of signed-out readers, who have no CSRF token.
    if request.content_type != JSON:
        raise exceptions.UnsupportedMediaType("", f"Send the body with Content-Type: {JSON}.")
    try:
        # `body` refuses an oversized request unread. Reading the stream would not.
        return orjson.loads(request.body)
    except orjson.JSONDecodeError as error:
        raise exceptions.ParseError(f"The body is not valid JSON: {error}.") from None


def response(data: Any, status: int = 200) -> HttpResponse:
    """An answer that is already rendered, so neither DRF nor Django has more to do for it."""
    return HttpResponse(JSONRenderer().render(data), JSON, status)


class JSONRenderer(renderers.BaseRenderer):
    media_type = JSON
    format = "json"

    def render(self, data: Any, *args: Any, **kwargs: Any) -> bytes:
        return orjson.dumps(data, option=orjson.OPT_UTC_Z)


class JSONParser(parsers.BaseParser):
    media_type = JSON

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        return read(parser_context["request"]._request)


class AlwaysJSON(negotiation.BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[Any]) -> Any:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[Any], format_suffix: str | None = None
    ) -> tuple[Any, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
