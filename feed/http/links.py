from django.conf import settings
from django.http import HttpRequest


def origin(request: HttpRequest) -> str:
    """What turns a path into a whole address."""
    return settings.SITE_URL or f"{request.scheme}://{request.get_host()}"
