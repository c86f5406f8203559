import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command

from feed.accounts import follows
from feed.api import serializers
from feed.counting import events
from feed.posts import cards, likers
from ranking.trending import trending
from tests import factories

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
]


def test_the_schema_is_valid_openapi_with_nothing_guessed(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")


@pytest.mark.parametrize(
    ("shape", "source"),
    [
        (serializers.Card, cards.Card),
        (serializers.Tally, cards.Tally),
        (serializers.Liker, likers.Liker),
        (serializers.Outcome, events.BatchResult),
    ],
)
def test_the_schema_leaves_out_no_field(shape, source):
    assert shape().fields.keys() == {name for name in source.__annotations__ if name[0] != "_"}


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_generated_requests_meet_no_5xx_and_no_answer_off_the_schema(
    live_server, settings, tmp_path
):
    settings.RATE_LIMIT_SCALE = 100
    user, other = factories.user(), factories.user("0")
    follows.add(follower_id=user.pk, followed_id=other.pk)
    for post in [*factories.posts(3, user), *factories.posts(22, other)]:
        factories.likes(post, 3)
    trending.recompute()
    token = factories.bearer(user, service=True)["Authorization"]
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{live_server.url}/api/schema/", "--header", f"Authorization: {token}"),
        *("--checks", ",".join(CHECKS), "--phases", "fuzzing"),
        *("--seed", "1", "--max-examples", "15", "--generation-database", "none", "--no-color"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
