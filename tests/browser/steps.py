"""What the browser tests do to a page, and look for on it."""

import time

from playwright.sync_api import expect

from tests import factories
from tests.browser.conftest import PATIENCE_MS


def card(page, post):
    return page.locator(f"#post-{post.pk}")


def heart(page, post):
    return card(page, post).get_by_role("button", name="Like")


def expect_likes(page, post, count, liked):
    expect(heart(page, post).locator("b")).to_have_text(str(count))
    expect(heart(page, post)).to_have_attribute("aria-pressed", str(liked).lower())


def sign_in(page, username):
    """Send the sign-in or sign-up form."""
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(factories.PASSWORD)
    page.locator("main .actions button").click()


def set_hidden(page, hidden):
    """Go to another tab or come back. A headless browser's own tabs are always visible."""
    page.evaluate(
        """(value) => {
            Object.defineProperty(document, "visibilityState", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        "hidden" if hidden else "visible",
    )


class Held:
    """A slow network: matching requests wait until the test lets them through."""

    def __init__(self, page, pattern):
        self.page, self.waiting, self.holding = page, [], True
        page.route(pattern, self._arrive)

    def _arrive(self, route):
        if self.holding:
            self.waiting.append(route)
        else:
            route.continue_()

    def next(self):
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not self.waiting:
            assert time.monotonic() < deadline, "The page sent no request."
            self.page.wait_for_timeout(10)
        return self.waiting.pop(0)

    def answer_one(self):
        """Let one request through, and wait until the page has reacted with the next."""
        self.next().continue_()
        self.waiting.insert(0, self.next())

    def answer_all(self):
        self.holding = False
        while self.waiting:
            self.waiting.pop(0).continue_()
