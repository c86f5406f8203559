"""docs/api.md says what the site does."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from django.conf import settings

from engagement.storage import sql
from feed.api import schema
from feed.counting import events, views
from feed.http import ratelimits
from feed.http.errors import CODES
from feed.models import MAX_BODY, MAX_TITLE
from feed.moderation.reports import MAX_REASON
from feed.posts import idempotency
from ranking.search.search import MAX_QUERY
from tests.stack import Stack

MANUAL = Path(settings.BASE_DIR, "docs/api.md").read_text()
# A command goes on over indented lines. What follows it, up to the next, is its output.
EXAMPLE = re.compile(r"^\$ (.*\n(?:    .*\n)*)((?:[^$`].*\n)*)", re.MULTILINE)
# Times and cursors differ from run to run.
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=cursor=)\d+")


def shortened(actual, like):
    """The answer with only the fields that the manual shows."""
    if isinstance(like, dict):
        return {name: shortened(actual[name], value) for name, value in like.items()}
    if isinstance(like, list):
        return [shortened(*pair) for pair in zip(actual, like, strict=True)]
    return actual


def test_every_example_gives_the_answer_shown():
    with Stack() as site:
        examples = EXAMPLE.findall(MANUAL.replace("http://127.0.0.1:8000", site.url))
        script = "set -e\n" + "".join(f"{command}printf '\\0'\n" for command, _ in examples)
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=settings.BASE_DIR,
            env=site.env | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert len(examples) == MANUAL.count("\n$ ")
    for (command, shown), printed in zip(examples, done.stdout.split("\0")[:-1], strict=True):
        expected, actual = (json.loads(MOMENT.sub("", text) or "null") for text in (shown, printed))
        assert shortened(actual, expected) == expected, command


def test_every_endpoint_is_listed():
    for path, operations in schema.document()["paths"].items():
        name = path.removeprefix("/api/v1/").replace("{id}", "ID").replace("{username}", "USERNAME")
        name = name.replace("{name}", "NAME")
        for method in operations:
            assert f"`{method.upper()} {name}`" in MANUAL


def test_every_error_code_is_listed():
    rows = re.findall(r"^\| (\d{3}) \| `(\w+)`", MANUAL, re.MULTILINE)
    assert {int(status): code for status, code in rows} == CODES


@pytest.mark.parametrize(
    ("row", "limit"),
    [
        ("Request body", settings.DATA_UPLOAD_MAX_MEMORY_SIZE),
        ("Query parameters", settings.DATA_UPLOAD_MAX_NUMBER_FIELDS),
        ("Title", MAX_TITLE),
        ("Body of a post", MAX_BODY),
        ("Reason for a report", MAX_REASON),
        ("Search query", MAX_QUERY),
        ("`counts/`", views.MAX_POSTS),
        ("`events`", events.MAX_EVENTS),
        ("`viewer`", events.MAX_VIEWER),
        ("`Idempotency-Key`", idempotency.MAX_KEY),
        ("from 1", sql.MAX_ID),
    ],
)
def test_the_stated_limits_are_the_real_ones(row, limit):
    assert re.search(rf"{row} \| {limit:,}[ ;]", MANUAL)


def test_the_stated_rate_limits_are_the_real_ones():
    for scope, rule in ratelimits.RULES.items():
        stated = rule.per_account, rule.per_address, rule.seconds
        numbers = r" \| ".join(f"{number:,}" if number else "none" for number in stated)
        assert re.search(rf"^\| `{scope}` \| [^|]+ \| {numbers} \|$", MANUAL, re.MULTILINE), scope
