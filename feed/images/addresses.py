"""Where images are served. A list needs many of these, so they do without `reverse`."""

from django.conf import settings


def full(key: str) -> str:
    return f"{settings.SITE_URL}/images/{key}.webp"


def thumbnail(key: str) -> str:
    return f"{settings.SITE_URL}/images/{key}-small.webp"
