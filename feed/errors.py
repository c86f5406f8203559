"""Answers for requests that failed outside a view's own handling."""

from django.http import HttpRequest, HttpResponse
from django.views.csrf import csrf_failure
from django.views.defaults import bad_request, server_error
from django.views.defaults import page_not_found as not_found
from django.views.defaults import permission_denied as forbidden

__all__ = ["bad_request", "csrf_failure", "forbidden", "not_found", "server_error", "unavailable"]


def unavailable(request: HttpRequest) -> HttpResponse:
    return HttpResponse("The site cannot reach its database.", "text/plain", status=503)
