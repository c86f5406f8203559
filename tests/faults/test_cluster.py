import pytest

from config.stack import programs
from tests.faults import cluster
from tests.faults.drill import Drill

pytestmark = pytest.mark.skipif(not programs.PGBOUNCER.find(), reason="needs PgBouncer")


def test_two_hosts_behind_pgbouncer_keep_counting_through_a_sentinel_failover():
    with cluster.Cluster() as site:
        drill = Drill(site, accounts=200, seed=1)
        result = drill.run(cluster.primary_killed, seconds=2, clients=8, rest=0.02)
        assert result.problems == [], site.output
