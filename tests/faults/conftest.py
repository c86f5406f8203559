import pytest

from tests.faults import compaction
from tests.faults.drill import Drill
from tests.stack import Stack


@pytest.fixture(scope="package")
def site():
    with Stack(env={"TALLYFEED_WEB_WORKERS": "1", **compaction.ENV}) as site:
        yield site


@pytest.fixture(scope="package")
def drill(site):
    return Drill(site, accounts=200, seed=1)
