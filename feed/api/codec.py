"""JSON in and JSON out, whatever the request says that it accepts."""

from typing import Any

import orjson
from django.http import HttpRequest
from rest_framework import exceptions, negotiation, parsers, renderers
from rest_framework.request import Request

JSON = "application/json"


class JSONRenderer(renderers.BaseRenderer):
    """It also writes dataclasses, so a card needs no serializer on its way out."""

    media_type, format, charset = JSON, "json", None

    def render(self, data: Any, *args: Any, **kwargs: Any) -> bytes:
        return b"" if data is None else orjson.dumps(data, option=orjson.OPT_UTC_Z)


class JSONParser(parsers.BaseParser):
    media_type = JSON

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            data = orjson.loads(self.read(parser_context["request"]._request))
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(f"The body is not valid JSON: {error}.") from None
        if not isinstance(data, dict):
            raise exceptions.ParseError("The body must be a JSON object.")
        return data

    def read(self, request: HttpRequest) -> bytes:
        # `body` refuses an oversized request unread. Reading the stream would not.
        return request.body


class IgnoreAccept(negotiation.BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Any) -> Any:
        # Another site's form or script can send any text, but cannot label it as JSON. That is all
        # that guards the views of signed-out readers, who have no CSRF token.
        for parser in parsers:
            if parser.media_type == request._request.content_type:
                return parser
        advice = f"Send the body with Content-Type: {parsers[0].media_type}."
        raise exceptions.UnsupportedMediaType("", advice)

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type
