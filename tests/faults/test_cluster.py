import json

import pytest

from config.stack import programs
from tests.faults import cluster
from tests.faults.drill import Drill
from tests.faults.test_outages import Post
from tests.stack import wait_for

pytestmark = pytest.mark.skipif(not programs.PGBOUNCER.find(), reason="needs PgBouncer")


@pytest.fixture(scope="module")
def site():
    with cluster.Cluster() as site:
        yield site


@pytest.fixture(scope="module")
def drill(site):
    return Drill(site, accounts=200, seed=1)


def test_two_hosts_behind_pgbouncer_keep_counting_through_a_sentinel_failover(site, drill):
    result = drill.run(cluster.primary_killed, seconds=2, clients=8, rest=0.02)
    assert result.problems == [], site.output


def test_hosts_leave_a_primary_that_still_answers_after_a_failover_on_request(site, drill):
    site.wait_until_redundant()
    post = Post(drill, likes=3)
    post.wait_until_cached_as(3)
    with site.redis(site.primary_port()) as old:
        # Left alone, the sentinels would demote it after ten seconds, and drop its clients.
        old.execute_command("ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client|kill")
        with site.failover(), site.sentinel() as sentinel:
            sentinel.sentinel_failover(cluster.MASTER)

        def is_left_alone():
            old.config_resetstat()
            for _ in range(5):
                post.listed()
            return "cmdstat_evalsha" not in old.info("commandstats")

        post.like()
        wait_for(is_left_alone, 30, "the host to leave the old primary")
        assert old.info()["role"] == "master"
    assert json.loads(site.manage("reconcile", "--json"))["posts"] == []
    assert post.like() == 5
