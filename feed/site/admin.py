from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path

from feed.images import receiving
from feed.site import current
from feed.site.forms import SiteForm
from feed.site.models import Site


@admin.register(Site)
class SiteAdmin(admin.ModelAdmin):
    """One page, in place of a list. Django's own would hold a transaction open during an upload."""

    def get_urls(self) -> list[Any]:
        view = receiving.takes_images(self.admin_site.admin_view(self.edit))
        return [path("", view, name="site_site_changelist")]

    def edit(self, request: HttpRequest) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied("Only a superuser can change the site's settings.")
        sent = (request.POST, request.FILES) if request.method == "POST" else ()
        form = SiteForm(current.stored(), *sent)
        if form.save(user_id=request.user.pk or 0):
            messages.success(request, "The site's settings are saved.")
            return redirect(request.path)
        context = {"title": "Site settings", "form": form, "logo": current.stored().logo}
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, "admin/site/settings.html", context)
