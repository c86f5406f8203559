"""The guide in docs/sources.md gives the answers that it shows."""

import importlib
import io
import json
import os
import re
import shlex
import subprocess
import sys
from datetime import date
from keyword import iskeyword
from pathlib import Path
from typing import get_args, get_origin, get_type_hints
from urllib.parse import parse_qs, urlsplit

import pytest
from django.conf import settings
from django.core.management import call_command
from django.test import Client

from engagement import counts
from feed.api import schema
from feed.api.sources import SourceViewSet
from feed.models import Post
from ranking import top
from ranking.search import indexing
from ranking.trending import trending
from tests.feed.api.test_docs import EXAMPLE, shortened
from tests.feed.api.test_schema import CHECKS
from tests.feed.sources.backend import Backend, like

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.usefixtures("no_model")]

MANUAL = Path(settings.BASE_DIR, "docs/sources.md").read_text()
PROGRAMS = Path(sys.executable).parent
BASE = "/api/v1/sources/{name}"


def jobs():
    counts.refresh()
    indexing.work(60)
    top.update(60)


def follow_the_guide(site_url, send):
    """`send` takes a `curl` command and the shell's variables, and returns the answer."""
    (make, _), (address, _), *examples = EXAMPLE.findall(MANUAL)
    assert len(examples) + 2 == MANUAL.count("\n$ ")
    arguments = re.fullmatch(r"KEY=\$\(\./run (.*) \| tail -n 1\)\n", make)[1].split()
    call_command(*arguments, stdout=(output := io.StringIO()))
    variables = {
        "KEY": output.getvalue().splitlines()[-1],
        "SHOP": address.strip().replace("SHOP=http://127.0.0.1:8000", site_url),
    }
    for command, shown in examples:
        expected = json.loads(shown or "null")
        assert shortened(send(command, variables), expected) == expected, command
        jobs()


def test_with_curl(live_server):
    def send(command, variables):
        env = variables | {"no_proxy": "*", "PATH": os.environ["PATH"]}
        return json.loads(subprocess.check_output(["bash", "-c", command], env=env) or "null")

    follow_the_guide(live_server.url, send)


def test_with_a_client_that_is_generated_from_the_schema(live_server, tmp_path, monkeypatch):
    (tmp_path / "schema.json").write_bytes(Client().get("/api/schema/").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = "--path schema.json --config config.json --meta none --output-path generated"
    command = [
        PROGRAMS / "openapi-python-client",
        "generate",
        *options.split(),
        "--fail-on-warning",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    monkeypatch.syspath_prepend(tmp_path)
    generated = importlib.import_module("generated")

    def send(command, variables):
        words = shlex.split(command.replace("\\\n", ""))
        body = json.loads(words[-1]) if "--json" in words else None
        method = "post" if body else "delete" if "DELETE" in words else "get"
        url = urlsplit(next(word for word in words if word.startswith("$SHOP")))
        described = schema.document()["paths"][url.path.replace("$SHOP", BASE)][method]
        module = f"generated.api.{described['tags'][0].lower()}.{described['operationId']}"
        call = importlib.import_module(module).sync_detailed
        types = get_type_hints(call)
        query = {name + "_" * iskeyword(name): given for name, given in parse_qs(url.query).items()}
        arguments = {name: typed(types[name], given) for name, given in query.items()}
        if body:
            arguments["body"] = types["body"].from_dict(body)
        options = {"token": variables["KEY"], "httpx_args": {"trust_env": False}}
        with generated.AuthenticatedClient(live_server.url, **options) as client:
            answer = call("shop", client=client, **arguments)
        assert answer.status_code.value < 300, answer.content
        return answer.parsed and answer.parsed.to_dict()

    follow_the_guide(live_server.url, send)


def typed(annotation, values):
    """A query parameter as the generated function takes it."""
    if get_origin(annotation) is list:
        return values
    [value] = values
    kind = next(iter(get_args(annotation)), annotation)
    return date.fromisoformat(value) if kind is date else kind(value)


def test_generated_requests_with_a_key_meet_no_5xx_and_no_answer_off_the_schema(
    live_server, tmp_path
):
    shop = Backend("shop")
    shop.save(*({"id": name, "title": "Green tea", "tags": ["0"]} for name in "012"))
    shop.send(*(like(item, reader) for item in "01" for reader in "012"))
    jobs()
    trending.recompute()
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "shop"\n')
    command = [
        PROGRAMS / "schemathesis",
        *("run", f"{live_server.url}/api/schema/", "--include-tag", "Sources"),
        *("--header", f"Authorization: {shop.headers['Authorization']}"),
        *("--checks", ",".join(CHECKS), "--phases", "fuzzing"),
        *("--seed", "1", "--max-examples", "10", "--generation-database", "none", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert Post.objects.count() > 3


def test_every_keyed_request_is_listed():
    for action in SourceViewSet.get_extra_actions():
        for method in action.mapping:
            assert f"`{method.upper()} {action.url_path}/" in MANUAL
