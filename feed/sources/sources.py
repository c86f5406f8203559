"""Finding, making and changing sources. Bad input raises `ValidationError`."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from urllib.parse import urlsplit

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, transaction

from engagement.storage import sql
from feed.models import Source, User

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"
DEFAULT_PORTS = {"http": 80, "https": 443}
HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|[0-9a-f]*:[0-9a-f:]+")


@transaction.atomic
def configure(
    name: str, *, origins: Iterable[str] | None = None, guest_likes: bool | None = None
) -> tuple[Source, bool]:
    """Make or change a source, and say whether it is new. A setting that is None stays as it is."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValidationError(
            "A source's name has up to 100 of the letters a to z, digits and _ . -,"
            " and starts with a letter or a digit."
        )
    source, created = Source.objects.select_for_update(no_key=True).get_or_create(
        name=name, defaults={"unlisted": True}
    )
    if not source.unlisted:
        raise ValidationError(f"{name!r} is the name of an imported community. Choose another.")
    if origins is not None:
        source.origins = list(dict.fromkeys(map(clean_origin, origins)))
    if guest_likes is not None:
        source.guest_likes = guest_likes
    source.secret_seed = source.secret_seed or secrets.token_urlsafe(32)
    source.viewer_salt = source.viewer_salt or secrets.token_urlsafe(32)
    source.save()
    author = {"source": source, "unlisted": True, "password": make_password(None)}
    User.objects.get_or_create(username=author_name(name), defaults=author)
    return source, created


def renew_secret(name: str) -> None:
    """Replace the secret, which ends every reader's token that was signed with it."""
    Source.objects.filter(name=name, unlisted=True).update(secret_seed=secrets.token_urlsafe(32))


def author_name(source: str) -> str:
    """The username of the account that all of a source's items belong to."""
    return f"~source.{hashlib.sha256(source.encode()).hexdigest()[:32]}"


def clean_origin(text: str) -> str:
    """The origin as a browser sends it: in lower case, with no default port and no slash."""
    problem = ValidationError(
        f"{text!r} is not an origin. Give a scheme and a host, with no path or wildcard,"
        " such as https://example.com or http://localhost:4000."
    )
    try:
        url = urlsplit(text.strip())
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError:
        raise problem from None
    extra = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
    if extra or url.scheme not in DEFAULT_PORTS or not HOST.fullmatch(host):
        raise problem
    origin = f"{url.scheme}://[{host}]" if ":" in host else f"{url.scheme}://{host}"
    return origin if port in (None, DEFAULT_PORTS[url.scheme]) else f"{origin}:{port}"


FIELDS = [field.attname for field in Source._meta.concrete_fields]
FIND = f"SELECT {', '.join(FIELDS)} FROM feed_source WHERE name = %(name)s AND unlisted"


def find(name: str) -> Source | None:
    """The source with exactly this name. An imported community is none."""
    if re.fullmatch(NAME_PATTERN, name):
        for values in sql.prepared(FIND, {"name": name}):
            return Source.from_db(DEFAULT_DB_ALIAS, FIELDS, values)
    return None
