"""Turns the URLs that an operator sets into the settings that Django and Celery want.

Each parser raises ValueError with the form that it expects, and never repeats the URL.
"""

import re
import socket
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

import psycopg
from psycopg.conninfo import conninfo_to_dict
from redis.backoff import NoBackoff
from redis.retry import Retry

# A host that vanishes closes no connection. These notice in about ten seconds.
POSTGRES_OPTIONS = {
    "connect_timeout": 2,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
TCP_KEEPALIVE = {
    getattr(socket, name): value
    for name, value in (("TCP_KEEPIDLE", 3), ("TCP_KEEPINTVL", 2), ("TCP_KEEPCNT", 3))
    if hasattr(socket, name)
}
CACHE_SECONDS = 0.25
BROKER_SECONDS = 3
# With `db`, `username` and `password`, the URL parameters that both the cache and Celery can take.
REDIS_TLS_OPTIONS = (
    "ssl_cert_reqs",
    "ssl_ca_certs",
    "ssl_certfile",
    "ssl_keyfile",
    "ssl_check_hostname",
    "ssl_ca_path",
    "ssl_ca_data",
    "ssl_password",
    "ssl_ciphers",
)


def split(url: str, schemes: tuple[str, ...], form: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise ValueError(form)


def site(url: str) -> SplitResult | None:
    if not url:
        return None
    form = "an address with no path, like https://feed.example.org"
    parts = split(url.lower().removesuffix("/"), ("https", "http"), form)
    if parts.path or parts.query or parts.fragment or parts.username:
        raise ValueError(form)
    # Browsers send a host in ASCII, and leave out the usual port.
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return parts._replace(netloc=parts.netloc.removesuffix(usual_port).encode("idna").decode())


@dataclass(frozen=True)
class Mail:
    host: str = ""
    port: int = 25
    user: str = ""
    password: str = field(default="", repr=False)
    starttls: bool = False
    tls: bool = False


def mail(url: str) -> Mail:
    if not url:
        return Mail()
    ports = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}
    form = "like smtp+tls://USER:PASSWORD@HOST:587 (or smtp+ssl://, or smtp://)"
    parts = split(url, tuple(ports), form)
    return Mail(
        host=parts.hostname or "",
        port=parts.port or ports[parts.scheme],
        user=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
        # A password is never sent in the clear.
        starttls=parts.scheme == "smtp+tls" or (parts.scheme == "smtp" and bool(parts.password)),
        tls=parts.scheme == "smtp+ssl",
    )


def bucket(url: str) -> dict[str, str]:
    """Options for django-storages. Without credentials, boto3 would seek some on the network."""
    if not url:
        return {}
    form = "like https://ACCESS_KEY:SECRET_KEY@HOST/BUCKET?region=REGION"
    parts = split(url, ("https", "http"), form)
    name, _, folder = parts.path.strip("/").partition("/")
    if not (parts.username and parts.password and name) or parts.fragment:
        raise ValueError(form)
    return {
        "endpoint_url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "access_key": unquote(parts.username),
        "secret_key": unquote(parts.password),
        "bucket_name": name,
        "location": folder,
        "region_name": parameters(parts.query, allowed=("region",)).get("region", "us-east-1"),
    }


def database(url: str) -> dict[str, Any]:
    try:
        options = {**POSTGRES_OPTIONS, **conninfo_to_dict(url)}
        name = options.pop("dbname")
    except (psycopg.ProgrammingError, KeyError):
        raise ValueError("like postgresql://USER:PASSWORD@HOST:5432/DATABASE") from None
    return {
        "ENGINE": "config.postgres",
        "NAME": name,
        **{key.upper(): options.pop(key, "") for key in ("user", "password", "host", "port")},
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": options,
    }


@dataclass(frozen=True, repr=False)
class RedisSettings:
    cache_url: str
    cache_options: dict[str, Any]
    broker_url: str
    broker_options: dict[str, Any]
    passwords: list[str]


def redis(url: str) -> RedisSettings:
    cache: dict[str, Any] = {
        "SOCKET_CONNECT_TIMEOUT": CACHE_SECONDS,
        "SOCKET_TIMEOUT": CACHE_SECONDS,
    }
    broker = {
        "global_keyprefix": "tallyfeed-jobs:",
        "socket_timeout": BROKER_SECONDS,
        "socket_connect_timeout": BROKER_SECONDS,
        "socket_keepalive": True,
        "socket_keepalive_options": TCP_KEEPALIVE,
        # Beat sends every job again soon, so one lost with its worker need not be redelivered.
        "ack_emulation": False,
    }
    if url.startswith("redis+sentinel://"):
        return behind_sentinel(url, cache, broker)
    return one_server(url, cache, broker)


def one_server(url: str, cache: dict[str, Any], broker: dict[str, Any]) -> RedisSettings:
    """redis-py and Celery read a URL differently, so each gets one that is spelt its own way."""
    form = "like redis://:PASSWORD@HOST:6379/0 (or rediss://, unix:///PATH or redis+sentinel://)"
    is_socket = re.match(r"unix://([^/]*@)?/.", url)
    parts = urlsplit(url) if is_socket else split(url, ("redis", "rediss"), form)
    tls_options = REDIS_TLS_OPTIONS if parts.scheme == "rediss" else ()
    options = parameters(parts.query, allowed=("db", "username", "password", *tls_options))

    number = options.pop("db", "0" if is_socket else parts.path.strip("/") or "0")
    if not number.isdecimal() or parts.fragment:
        raise ValueError(form)
    user, password = options.pop("username", ""), options.pop("password", "")
    user = unquote(parts.username or "") or user
    password = unquote(parts.password or "") or password
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""

    if is_socket:
        place = login + quote(unquote(parts.path))
        cache_url = f"unix://{place}?db={number}"
        broker_url = f"redis+socket://{place}?virtual_host={number}"
    else:
        if tls_options:
            # Left alone, Celery would accept any certificate.
            check = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
            if check not in ("required", "optional", "none"):
                raise ValueError("a URL whose ssl_cert_reqs is required, optional or none")
            options["ssl_cert_reqs"] = check
        host = parts.netloc.rpartition("@")[2]
        query = f"?{urlencode(options)}" if options else ""
        cache_url = broker_url = f"{parts.scheme}://{login}{host}/{number}{query}"
    return RedisSettings(cache_url, cache, broker_url, broker, [password])


def parameters(query: str, *, allowed: tuple[str, ...]) -> dict[str, str]:
    found = dict(parse_qsl(query))
    if found.keys() - allowed:
        raise ValueError(f"a URL with no parameter other than {', '.join(allowed)}")
    return found


def behind_sentinel(url: str, cache: dict[str, Any], broker: dict[str, Any]) -> RedisSettings:
    form = "like redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/MASTER/0"
    location, _, query = url.removeprefix("redis+sentinel://").partition("?")
    netloc, _, path = location.partition("/")
    user, at, hosts = netloc.rpartition("@")
    master, _, number = path.partition("/")
    number = number or "0"
    if not master or not number.isdecimal():
        raise ValueError(form)
    nodes = [split(f"sentinel://{user}{at}{h}", ("sentinel",), form) for h in hosts.split(",")]
    sentinels = [(node.hostname, node.port or 26379) for node in nodes]
    sentinel_password = parameters(query, allowed=("sentinel_password",)).get("sentinel_password")

    def connection(seconds: float) -> dict[str, Any]:
        timeouts = {"socket_timeout": seconds, "socket_connect_timeout": seconds}
        # redis-py would otherwise try a dead sentinel several times before it asks the next.
        return {**timeouts, "password": sentinel_password, "retry": Retry(NoBackoff(), 0)}

    return RedisSettings(
        cache_url=f"redis://{user}{at}sentinel/{number}?service_name={quote(master)}",
        cache_options={
            **cache,
            "CONNECTION_FACTORY": "django_redis.pool.SentinelConnectionFactory",
            "SENTINELS": sentinels,
            "SENTINEL_KWARGS": connection(CACHE_SECONDS),
        },
        broker_url=";".join(f"{node.geturl()}/{number}" for node in nodes),
        broker_options={**broker, "master_name": master, "sentinel_kwargs": connection(1)},
        passwords=[unquote(nodes[0].password or ""), sentinel_password or ""],
    )
