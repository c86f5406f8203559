from collections.abc import Callable
from time import perf_counter

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from config.ops import health, metrics, proxies
from engagement.storage.microbatch import traffic
from feed.http import errors

View = Callable[[HttpRequest], HttpResponse]

# Load balancers and Prometheus ask each host by its own address and without TLS, so these are
# answered before the check of the host name and the redirect to HTTPS.
PROBES: dict[str, View] = {"/healthz": health.view, "/metrics": metrics.view}


def operations(get_response: View) -> View:
    """The outermost middleware: answers probes, times requests and watches for proxies."""

    def answer(request: HttpRequest) -> HttpResponse:
        began = perf_counter()
        proxies.notice(request.META)
        if probe := PROBES.get(request.path_info):
            response = probe(request)
            response["Cache-Control"] = "no-store"
            return response
        if proxies.hides_address(request.META):
            response = errors.invalid(request, ValidationError("X-Forwarded-For is unreadable."))
        else:
            response = get_response(request)
        view = request.resolver_match.view_name if request.resolver_match else "none"
        metrics.latency(view, response.status_code // 100).observe(perf_counter() - began)
        return response

    def middleware(request: HttpRequest) -> HttpResponse:
        traffic.enter(request)
        try:
            return answer(request)
        finally:
            traffic.leave(request)

    return middleware
