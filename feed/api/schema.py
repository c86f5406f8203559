"""The OpenAPI document. An action declares what is its own, and what all share is added here."""

import functools
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import extend_schema

from engagement.storage import sql
from feed.api import codec, serializers
from feed.api.authentication import BearerAuthentication, HasKey, KeyAuthentication
from feed.models import USERNAME_PATTERN
from feed.sources.sources import NAME_PATTERN

INTRODUCTION = """
Make a token in your account settings and send it as `Authorization: Bearer TOKEN`. If you are
signed in to this site, the requests that you try here are already yours, and they are real.

Follow a list's `next` until it is null. Every error has the shape `Error`. Writes and searches are
rate limited: watch `RateLimit-Remaining`, and after a 429 wait for `Retry-After` seconds.
"""
ID = {"type": "integer", "format": "int64", "minimum": 1, "maximum": sql.MAX_ID}
IN_PATH = {
    "id": ID,
    "username": {"type": "string", "pattern": f"^{USERNAME_PATTERN}$"},
    "name": {"type": "string", "pattern": f"^{NAME_PATTERN}$"},
}


def operation(
    name: str,
    answer: Any,
    *,
    status: int = 200,
    body: Any = None,
    parameters: list[Any] | None = None,
    errors: tuple[int, ...] = (),
) -> Any:
    """Describe an action. `errors` are those that its method, input and policies do not imply."""
    return extend_schema(
        operation_id=name,
        summary=name.replace("_", " ").capitalize(),
        request=body,
        parameters=parameters,
        responses={status: answer} | dict.fromkeys(errors, serializers.Error),
    )


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> Any:
        described: Any = super().get_operation(*args, **kwargs)
        places = {parameter["in"] for parameter in described.get("parameters", [])}
        statuses = {401, 503}
        for applies, more in (
            ("query" in places, {400}),
            ("path" in places, {404}),
            (self.method != "GET", {403, 429}),
            (HasKey in self.view.permission_classes, {403}),
            (getattr(self.view, "throttle_scope", None), {429}),
            ("requestBody" in described, {400, 411, 413, 415}),
        ):
            statuses |= more if applies else set()
        responses = described["responses"]
        if any(parameter["name"] == "format" for parameter in described.get("parameters", [])):
            responses["200"]["content"]["text/csv"] = {"schema": {"type": "string"}}
        for status in statuses:
            responses[str(status)] = self._get_response_for_code(serializers.Error, str(status))
        for status, response in responses.items():
            response["description"] = HTTPStatus(int(status)).phrase
        described["responses"] = dict(sorted(responses.items()))
        return described

    def _resolve_path_parameters(self, variables: Any) -> list[dict[str, Any]]:
        return [
            {"name": name, "in": "path", "required": True, "schema": IN_PATH[name]}
            for name in variables
        ]

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False  # A list's shape is its whole page, which needs no array around it.

    def get_auth(self) -> list[Any]:
        # Only a browser can send the session's cookie, and it does so without being asked.
        return [scheme for scheme in super().get_auth() if "cookieAuth" not in scheme]

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.rpartition(".")[2].capitalize()]


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name, about = "token", "A member's or a service's token."

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": self.about}


class KeyScheme(BearerScheme):
    target_class = KeyAuthentication  # type: ignore[assignment]
    name, about = "key", "A source's key."


def _add_example_ids(part: Any) -> None:
    """Swagger UI's own example would be the maximum, rounded up by JavaScript."""
    if isinstance(part, dict) and part.get("maximum") == sql.MAX_ID:
        part.setdefault("example", 1)
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            _add_example_ids(inner)


@functools.cache
def document() -> dict[str, Any]:
    described = SchemaGenerator().get_schema(public=True)
    described["info"]["description"] = INTRODUCTION
    del described["components"]["securitySchemes"]["cookieAuth"]
    _add_example_ids(described)
    return described


@require_safe
def serve(request: HttpRequest) -> HttpResponse:
    return HttpResponse(codec.JSONRenderer().render(document()), codec.JSON)
