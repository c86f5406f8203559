from playwright.sync_api import expect

from engagement.models import Like
from tests import factories


def test_a_signed_in_reader_tries_a_request_with_nothing_loaded_from_elsewhere(visit, live_server):
    post, requested = factories.post(), []
    page = visit(user=factories.user())
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/api/docs/")
    page.get_by_text("Like post", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_placeholder("id").fill(str(post.pk))
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"changed": true')
    assert Like.objects.get().post_id == post.pk
    assert all(url.startswith(live_server.url) for url in requested)
