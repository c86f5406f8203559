"""The admin site: its sign-in, its menu, and the pages that belong to no one model."""

from functools import wraps
from typing import Any, NamedTuple

from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.decorators import method_decorator

from feed.moderation import access, confirming, decisions, overview, statistics, unsent
from feed.site import current

MENU = [
    ("Reports", "moderation_case_changelist"),
    ("Held", "moderation_heldpost_changelist"),
    ("Flagged", "spam_standing_changelist"),
    ("Suspicious", "moderation_burst_changelist"),
    ("Posts", "feed_post_changelist"),
    ("Accounts", "feed_user_changelist"),
    ("Likes", "engagement_like_changelist"),
    ("Log", "moderation_entry_changelist"),
    ("Statistics", "stats"),
    ("Count health", "health"),
]
SUPERUSER_MENU = [
    ("Site", "site_site_changelist"),
    ("Invitations", "joining_invitation_changelist"),
    ("Sources", "feed_source_changelist"),
    ("Tokens", "feed_apitoken_changelist"),
]


class Tab(NamedTuple):
    name: str
    url: str
    current: bool


class AddsOnce(admin.ModelAdmin):
    """An add form that is sent twice adds one row, even where no unique field would stop it."""

    @transaction.atomic
    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        key = unsent.key_of(request)
        if key and decisions.is_repeat(access.user(request), key.form_id):
            self.message_user(request, "That was added already.")
            return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")
        response = super().add_view(request, *args, **kwargs)
        # The form is shown again if it had errors, and then its key stays unused.
        transaction.set_rollback(isinstance(response, TemplateResponse))
        return response


class ModerationSite(admin.AdminSite):
    index_title = "Overview"
    index_template = "admin/moderation/index.html"
    enable_nav_sidebar = False
    empty_value_display = "—"

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Whatever another app registers is for superusers, whatever permissions others hold.

        Whoever can edit groups can raise their own rights, and a periodic task can run any job.
        """
        admin_class = admin_class or admin.ModelAdmin
        if not issubclass(admin_class, access.ForModerators):
            admin_class = type(
                admin_class.__name__, (access.ForSuperusers, AddsOnce, admin_class), {}
            )
        super().register(model_or_iterable, admin_class, **options)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Django's own would redirect a form to the sign-in page, and drop what was typed."""
        protected = super().admin_view(view, cacheable)

        @wraps(protected)
        def keeping_forms(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            if request.method == "POST":
                if request.user.is_authenticated:
                    unsent.forget(request)
                elif response := unsent.keep(request):
                    return response
            return protected(request, *args, **kwargs)

        return keeping_forms

    def get_urls(self) -> list[Any]:
        return [
            path("decide/<slug:kind>/", self._page(confirming.view), name="decide"),
            path("health/", self._page(overview.health), name="health"),
            path("stats/", self._page(statistics.view), name="stats"),
            path("stats/<str:source>/", self._page(statistics.view), name="source_stats"),
            path("unsent/<slug:form_id>/", self._page(unsent.view), name="unsent"),
            *super().get_urls(),
        ]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        user = access.user(request)
        menu = (MENU if user.is_moderator else []) + (SUPERUSER_MENU if user.is_superuser else [])
        urls = [(name, reverse(f"admin:{view}")) for name, view in menu]
        tabs = [Tab(name, url, request.path.startswith(url)) for name, url in urls]
        name = current.site().display_name
        return super().each_context(request) | {
            "site_header": name,
            "site_title": f"{name} admin",
            "tabs": tabs,
            "form_key": unsent.new_key(user.pk),
        }

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if not access.user(request).is_moderator:
            raise PermissionDenied("This account is not in the Moderators group.")
        others = [
            app
            for app in self.get_app_list(request)
            if not self._is_moderation(app["models"][0]["model"])
        ]
        summary = overview.summary(access.user(request))
        return super().index(request, summary | {"app_list": others})

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one sign-in form, the site's, so its limits on guessing hold here too."""
        if self.has_permission(request):
            return redirect("admin:index")
        if request.user.is_authenticated:
            raise PermissionDenied("Only moderators can open the admin.")
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("password_change")

    def autocomplete_view(self, request: HttpRequest) -> HttpResponse:
        # No form uses it, and it would count a whole table.
        raise Http404

    def _is_moderation(self, model: type[Model]) -> bool:
        return isinstance(self.get_model_admin(model), access.ForModerators)

    def _page(self, view: Any) -> Any:
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if not access.user(request).is_moderator:
                raise PermissionDenied
            return view(request, **arguments)

        return self.admin_view(guarded)
