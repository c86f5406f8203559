"""URL parts shared by the pages and the API. What cannot exist is a 404 before any query."""

from django.urls import register_converter
from django.urls.converters import IntConverter, StringConverter

from feed.models import USERNAME_PATTERN


class IdConverter(IntConverter):
    regex = "[0-9]{1,18}"


class UsernameConverter(StringConverter):
    regex = USERNAME_PATTERN


def register() -> None:
    register_converter(IdConverter, "id")
    register_converter(UsernameConverter, "username")
