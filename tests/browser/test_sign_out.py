"""Back after signing out, with Chromium's back/forward cache on.

Playwright loses track of a page that comes from that cache, so these tests use Chromium's protocol.
"""

from contextlib import suppress

import pytest
from playwright.sync_api import Error

from engagement import likes
from tests import factories
from tests.stack import wait_for


class Tab:
    def __init__(self, page, site):
        self.page, self.site = page, site
        self.devtools = page.context.new_cdp_session(page)

    def run(self, expression):
        answer = self.devtools.send("Runtime.evaluate", {"expression": expression})
        return answer["result"].get("value")

    def wait(self, condition):
        loaded = f"document.readyState === 'complete' && !document.body.hidden && {condition}"

        def holds():
            with suppress(Error):  # The page is being replaced.
                return self.run(loaded)

        wait_for(holds, what=condition)

    def open(self, path):
        self.devtools.send("Page.navigate", {"url": self.site + path})
        self.wait(f"location.pathname === '{path}'")

    def back(self):
        history = self.devtools.send("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self.devtools.send("Page.navigateToHistoryEntry", {"entryId": entry["id"]})

    def sign_out(self):
        self.run("document.querySelector('[formaction$=\"logout/\"], #logout-form button').click()")
        self.wait("location.pathname === '/' && !document.querySelector('.menu')")


@pytest.fixture
def ada(transactional_db):
    return factories.user("ada", is_staff=True, is_superuser=True)


@pytest.fixture
def open_tab(visit, caching_browser, live_server, ada):
    def open_tab(javascript=True, browser=caching_browser):
        page = visit("/how-we-count/", user=ada, browser=browser, java_script_enabled=javascript)
        return Tab(page, live_server.url)

    return open_tab


def test_back_restores_a_members_page_from_the_cache(open_tab):
    tab = open_tab()
    tab.open("/liked/")
    tab.run("window.kept = true")
    tab.open("/trending/")
    tab.back()
    tab.wait("location.pathname === '/liked/'")
    assert tab.run("window.kept")


@pytest.mark.parametrize("javascript", [True, False])
@pytest.mark.parametrize("where", ["this tab", "another tab", "the admin"])
def test_back_after_signing_out_shows_nothing_personal(open_tab, ada, javascript, where):
    own, other = factories.post(ada), factories.post()
    likes.add(user_id=ada.pk, post_id=other.pk)
    public = [other.get_absolute_url()]
    private = ["/liked/", f"/posts/{own.pk}/likes/", "/posts/new/", "/settings/", "/admin/"]
    paths = [*private, *public] if where != "the admin" else [*public, *private]
    tab = open_tab(javascript)
    for path in paths:
        tab.open(path)
    if where == "another tab":
        second = Tab(tab.page.context.new_page(), tab.site)
        second.open("/liked/")
        second.sign_out()
        tab.open("/trending/")
    else:
        tab.sign_out()
    for path in reversed(paths):
        tab.back()
        tab.wait(f"location.pathname === '{path}'" if path in public else asks_to_sign_in(path))
        tab.wait("!document.querySelector('.menu, [aria-pressed=true]')")


def test_back_after_signing_out_does_not_use_the_disk_cache(open_tab, browser):
    tab = open_tab(browser=browser)
    tab.open("/liked/")
    tab.sign_out()
    tab.back()
    tab.wait(asks_to_sign_in("/liked/"))


def asks_to_sign_in(path):
    return f"location.pathname + location.search === '/login/?next={path}'"
