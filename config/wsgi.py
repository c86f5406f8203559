import gc
import os
import re
import sys
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import django
from django.conf import settings
from django.core.cache import close_caches
from django.core.handlers.base import reset_urlconf
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, reset_queries
from django.urls import get_resolver

from config.ops import assets
from config.postgres.base import DatabaseWrapper
from feed.http.downloads import LongResponse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup(set_prefix=False)
DatabaseWrapper.statement_seconds = settings.STATEMENT_SECONDS
assets.collect()
handler = WSGIHandler()
# Connections stay open, and the start of the next request checks the database's again.
request_finished.disconnect(close_caches)
request_finished.disconnect(close_old_connections)
request_finished.disconnect(reset_urlconf)  # The next request sets it first.
if not settings.DEBUG:
    request_started.disconnect(reset_queries)  # None are logged.

# Import every view now, so that no reader waits for it and the collector can leave it all alone.
get_resolver().reverse_dict  # noqa: B018
gc.collect()
gc.freeze()
# A like needs the GIL back after each trip to Postgres or Redis, and by default waits 5 ms for
# every thread that is computing.
sys.setswitchinterval(0.001)

CHARSET = re.compile(r";\s*charset[^;]*", re.IGNORECASE)


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    # The site speaks UTF-8. Django would decode with any codec that a client names, even hex.
    environ["CONTENT_TYPE"] = CHARSET.sub("", environ.get("CONTENT_TYPE", ""))
    response: Any = handler(environ, start_response)
    if isinstance(response, LongResponse):
        return response
    # Granian sends a list in one write. A stream would hold a thread until it has been read.
    with closing(response):
        return [b"".join(response)]
