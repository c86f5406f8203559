import sys

import psycopg
from django import db
from django.http import HttpRequest, HttpResponse

from feed.http import errors

DATABASE_AWAY = (db.OperationalError, db.InterfaceError, psycopg.OperationalError)


def server_error(request: HttpRequest) -> HttpResponse:
    """503 if Postgres is gone or too slow, whether a view or a middleware found out. Else 500."""
    if isinstance(sys.exception(), DATABASE_AWAY):
        return errors.unavailable(request)
    return errors.server_error(request)
