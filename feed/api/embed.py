"""What other sites' pages call. No cookie is read here, and CORS never allows credentials."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils.cache import patch_vary_headers
from django.utils.functional import cached_property
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers as fields
from rest_framework.authentication import BaseAuthentication
from rest_framework.decorators import action
from rest_framework.exceptions import AuthenticationFailed, NotFound, PermissionDenied
from rest_framework.permissions import SAFE_METHODS, AllowAny, BasePermission
from rest_framework.request import Request

from feed.api import serializers
from feed.api.authentication import KeyAuthentication, KeyGrant, bearer_token
from feed.api.base import FastViewSet
from feed.api.schema import operation
from feed.http import links, pace
from feed.models import MAX_EXTERNAL_ID, Source
from feed.sources import browsers, ids, sources, tallies, visitors

UNLISTED = "Only a page at one of the source's origins may call this."
SCHEMES = {"reader": visitors.signed, "guest": visitors.guest}
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, DELETE",
    "Access-Control-Allow-Headers": "Authorization",
    "Access-Control-Max-Age": "7200",
}

ID = {"type": "string", "minLength": 1, "maxLength": MAX_EXTERNAL_ID}
ITEM = OpenApiParameter("item", ID, required=True)
ITEMS = OpenApiParameter(
    "item",
    {"type": "array", "items": ID, "minItems": 1, "maxItems": tallies.MAX_ITEMS},
    required=True,
    explode=True,
)
READER = OpenApiParameter("reader", ID, description="Whose hearts to give. Needs the key.")
ORIGIN = OpenApiParameter(
    "Origin", str, "header", required=True, description="One of the source's origins."
)


class ItemTally(fields.Serializer):
    item = fields.CharField()
    like_count = fields.IntegerField(min_value=0)
    view_count = fields.IntegerField(min_value=0)
    liked = fields.BooleanField(help_text="Whether the reader likes it. False without one.")


ItemTallyPage = serializers.page_of(
    ItemTally, poll_after=fields.IntegerField(help_text=serializers.POLL_AFTER)
)


class VisitorAuthentication(BaseAuthentication):
    """`Authorization: Reader TOKEN` or `Authorization: Guest KEY`."""

    def authenticate(self, request: Request) -> tuple[visitors.Visitor, None] | None:
        scheme, _, proof = request._request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if not (identify := SCHEMES.get(scheme.lower())):
            return None
        return identify(request.parser_context["view"].source, proof.strip()), None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class VisitorScheme(OpenApiAuthenticationExtension):
    target_class = VisitorAuthentication
    name = "visitor"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        about = "`Reader TOKEN`, which the source's backend signs, or `Guest KEY`."
        return {"type": "apiKey", "in": "header", "name": "Authorization", "description": about}


class IsVisitor(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return request.method in SAFE_METHODS or isinstance(request.user, visitors.Visitor)


class BrowserViewSet(FastViewSet):
    """Refuses a page that the source does not list, and a write that names no origin."""

    authentication_classes: Any = [VisitorAuthentication]
    permission_classes: Any = [AllowAny]
    origin = ""  # Once it is known to be allowed.

    @cached_property
    def source(self) -> Source:
        if source := sources.find(self.kwargs["name"]):
            return source
        raise NotFound("There is no such source.")

    @property
    def visitor(self) -> Any:
        user = self.request.user
        return user if isinstance(user, visitors.Visitor) else None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if origin := request._request.META.get("HTTP_ORIGIN"):
            # This site's own pages, such as the API's docs, run nobody else's script.
            if origin not in self.source.origins and origin != links.origin(request._request):
                raise PermissionDenied(UNLISTED)
            self.origin = origin
        super().initial(request, *args, **kwargs)
        if not origin and request._request.method not in SAFE_METHODS:
            raise PermissionDenied(UNLISTED)

    def handle_exception(self, exc: Exception) -> Any:
        unproven = isinstance(exc, visitors.Unproven)
        return super().handle_exception(AuthenticationFailed(str(exc)) if unproven else exc)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        patch_vary_headers(response, ["Origin"])
        if self.origin:
            response["Access-Control-Allow-Origin"] = self.origin
            response["Access-Control-Expose-Headers"] = "Retry-After"
            for name, value in PREFLIGHT.items() if request.method == "OPTIONS" else ():
                response[name] = value
        return super().finalize_response(request, response, *args, **kwargs)

    def ids(self, name: str = "item", most: int = tallies.MAX_ITEMS) -> list[str]:
        """They are in the query, because a browser would ask before it sent JSON."""
        given = self.request._request.GET.getlist(name)
        if not 0 < len(given) <= most:
            raise ValidationError(
                {name: f"Give 1 to {most} of these." if most > 1 else "Give one."}
            )
        if not all(map(ids.is_valid, given)):
            raise ValidationError({name: f"An id is {ids.RULE}."})
        return given


class ItemCountViewSet(BrowserViewSet):
    authentication_classes = [VisitorAuthentication, KeyAuthentication]

    @operation("read_item_counts", ItemTallyPage, parameters=[ITEMS, READER], errors=(403,))
    @action(["get"], detail=False, url_name="item_counts")
    def counts(self, request: Request, name: str) -> HttpResponse:
        """Display counts in the order asked for. An unknown item has zeros.

        Anyone may read them. `liked` is for the `reader` that a backend names with its key, or
        for the visitor who is signed in.
        """
        items = self.ids()
        if isinstance(request.auth, KeyGrant):
            [reader] = self.ids("reader", 1) if "reader" in request.query_params else [None]
            found, pause = tallies.read(name, items, reader=reader), pace.QUICKEST
        else:
            reader = self.visitor and self.visitor.external_id
            found = tallies.read(self.source.name, items, reader=reader)
            numbers = ((name, *tally.values()) for tally in found)
            pause = pace.poll_after(request._request, numbers)
        return self.respond(self.paginate(found, None, poll_after=pause))


class ItemViewViewSet(BrowserViewSet):
    throttle_scope = "view"

    @operation("record_item_views", serializers.Recorded, parameters=[ITEMS, ORIGIN])
    @action(["post"], detail=False, url_name="item_views")
    def views(self, request: Request, name: str) -> HttpResponse:
        """From a page: report items that were on screen for a second, as `views/` does for posts.

        An unknown item is created, within the source's caps.
        """
        if not self.visitor and bearer_token(request) is not None:
            raise AuthenticationFailed("A backend sends its views to `events/`.")
        recorded = browsers.view(
            request._request, source=self.source, visitor=self.visitor, ids=self.ids()
        )
        return self.respond({"recorded": recorded})


class ItemLikeViewSet(BrowserViewSet):
    permission_classes = [IsVisitor]
    throttle_scope = "like"

    @operation("like_item", serializers.Like, parameters=[ITEM, ORIGIN])
    @action(["post"], detail=False, url_name="item_like")
    def like(self, request: Request, name: str) -> HttpResponse:
        """From a page: like an item, as a signed reader or a guest. It is safe to repeat."""
        return self._change(browsers.like)

    @operation("unlike_item", serializers.Like, parameters=[ITEM, ORIGIN])
    @like.mapping.delete
    def unlike(self, request: Request, name: str) -> HttpResponse:
        """From a page: take the like back. It is safe to repeat."""
        return self._change(browsers.unlike)

    def _change(self, change: Any) -> HttpResponse:
        [item] = self.ids(most=1)
        result = change(self.request._request, source=self.source, visitor=self.visitor, item=item)
        return self.respond(result._asdict())
