"""Chromium, against Django's live server on the tests' own database.

def test_something(visit):
    page = visit("/", user=factories.user())   # A browser of its own, signed in.
    expect(page.get_by_role("heading", name="Latest")).to_be_visible()

A script error, or anything that the Content-Security-Policy blocks, fails the test.
"""

import shutil
import threading

import pytest
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.http import HttpResponse
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests import factories
from tests.stack import wait_for

# Generous, since it only ends the wait for something that is not coming.
PATIENCE_MS = 30_000
PROGRAM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@pytest.fixture(scope="package")
def browser(django_db_setup):
    assert PROGRAM, "The browser tests need Chromium on PATH (Debian: apt install chromium)."
    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django would take for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = playwright.chromium.launch(executable_path=PROGRAM)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def caching_browser(browser):
    """Chromium with its back/forward cache, which Playwright turns off unless told not to."""
    caching = browser.browser_type.launch(
        executable_path=PROGRAM, ignore_default_args=["--disable-back-forward-cache"]
    )
    yield caching
    caching.close()


@pytest.fixture(scope="package")
def serving():
    """While it is clear, the server refuses requests. A page's last write outlives the page."""
    running, serve = threading.Event(), WSGIHandler.get_response

    def get_response(handler, request):
        return serve(handler, request) if running.is_set() else HttpResponse(status=503)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(WSGIHandler, "get_response", get_response)
        yield running


@pytest.fixture
def quiet_server(live_server, transactional_db, serving):
    """Emptying the tables can deadlock with a page's last request, so wait for it first."""
    busy = set()

    def started(**signal):
        busy.add(threading.current_thread())

    def finished(**signal):
        busy.discard(threading.current_thread())

    request_started.connect(started)
    request_finished.connect(finished)
    serving.set()
    yield
    serving.clear()
    wait_for(lambda: not any(thread.is_alive() for thread in busy.copy()), what="the last request")
    request_started.disconnect(started)
    request_finished.disconnect(finished)


@pytest.fixture
def visit(browser, live_server, quiet_server):
    """Open a path in a new browser, and return its page. Options go to `new_context`."""
    contexts, problems = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def visit(path=None, *, user=None, browser=browser, **options):
        # Chromium's own agent says that it is headless, and crawlers' views are not counted.
        options.setdefault("user_agent", factories.BROWSER)
        context = browser.new_context(base_url=live_server.url, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", note)
        if user:
            client = Client()
            client.force_login(user)
            name = settings.SESSION_COOKIE_NAME
            cookie = {"name": name, "value": client.cookies[name].value, "url": live_server.url}
            context.add_cookies([cookie])
        page = context.new_page()
        if path:
            page.goto(path)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems
