"""The admin's page of statistics, for the community or for one source."""

from functools import partial

from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from feed.models import Source
from feed.stats import dashboard, reports


def view(request: HttpRequest, source: str | None = None) -> HttpResponse:
    sources = list(Source.objects.filter(unlisted=True).order_by("pk").values_list("pk", flat=True))
    if source and source not in sources:
        raise Http404
    context = {"title": "Statistics", "source": source, "sources": sources}
    return dashboard.respond(
        request,
        partial(reports.for_site, source),
        page=partial(render, request, "admin/stats/site.html"),
        context=admin.site.each_context(request) | context,
        name=source or "site",
        names=dashboard.SOURCE_NAMES if source else dashboard.SITE_NAMES,
        post_url=lambda post_id: reverse("admin:feed_post_change", args=[post_id]),
    )
