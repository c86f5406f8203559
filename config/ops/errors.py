import sys

import psycopg
from django import db
from django.http import HttpRequest, HttpResponse
from psycopg.errors import ReadOnlySqlTransaction

from feed.http import errors

DATABASE_DOWN = (db.OperationalError, db.InterfaceError, psycopg.OperationalError)


def server_error(request: HttpRequest) -> HttpResponse:
    """503 if Postgres is gone, too slow, or read-only as on a full disk. Otherwise 500."""
    error = sys.exception()
    cause = error.__cause__ if isinstance(error, db.Error) else error
    if isinstance(error, DATABASE_DOWN) or isinstance(cause, ReadOnlySqlTransaction):
        return errors.unavailable(request)
    return errors.server_error(request)
