from typing import Any

from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from feed.api import authentication
from feed.http import budgets, ratelimits


class RateLimit(BaseThrottle):
    """The site's rate limits, by the view's `throttle_scope`. DRF's own miscount under load."""

    def allow_request(self, request: Request, view: Any) -> bool:
        scope = getattr(view, "throttle_scope", None)
        if view.action == "metadata" or (not scope and request._request.method in SAFE_METHODS):
            return True
        scope = "service" if authentication.is_service(request) else scope or "write"
        account = request.user.pk
        is_exact = account is not None or ratelimits.RULES[scope].exact_for_guests
        count = ratelimits.count if is_exact else budgets.charge
        try:
            ratelimits.enforce(request._request, count(request._request, scope, account=account))
        except ratelimits.RateLimited as error:
            self.seconds = error.wait_seconds
            return False
        return True

    def wait(self) -> int:
        return self.seconds
