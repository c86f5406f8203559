"""Every page that only reads, on a database that takes no write, as when its disk is full."""

import pytest

from tests.bench.site import Site, device, with_session, with_token
from tests.bench.survey.reading import PAGES
from tests.faults import disk
from tests.faults.faults import wait_for_row
from tests.stack import wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """No page has been read yet, so whatever is done on first use is still to do."""
    with Site(tmp_path_factory.mktemp("site"), posts=100, accounts=2_001) as site:
        site.db.execute("UPDATE feed_post SET title = 'Bread' WHERE id = %s", [site.viral])
        wait_for_row(site, "SELECT 1 FROM ranking_embedding WHERE post_id = %s", [site.viral])
        site.db.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        site.db.execute("SELECT pg_reload_conf()")
        wait_for(lambda: disk.is_read_only(site))
        yield site


def statuses(site, headers):
    paths = (page.format(id=site.viral, ids=site.viral) for page in PAGES)
    return {path: site.request("GET", path, headers=headers).status for path in paths}


def test_a_guest_gets_each_page_or_is_asked_to_sign_in(site):
    answers = statuses(site, device(1))
    assert {path for path, status in answers.items() if status not in (200, 302, 401)} == set()


def test_a_member_gets_each_page(site):
    answers = statuses(site, with_session(1))
    assert {path for path, status in answers.items() if status != 200} == set()


def test_a_token_gets_each_endpoint(site):
    answers = statuses(site, with_token(1))
    assert {path for path, status in answers.items() if "/api/" in path and status != 200} == set()
