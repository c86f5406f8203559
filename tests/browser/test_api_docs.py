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


def test_the_reference_offers_only_what_works_and_leads_back(visit):
    page = visit("/api/docs/", user=factories.user())
    page.get_by_role("button", name="Authorize", exact=True).click()
    expect(page.locator(".auth-container")).to_contain_text(["source's key", "token", "Reader"])
    expect(page.locator(".auth-container")).to_have_count(3)
    page.get_by_role("button", name="Close").last.click()
    page.locator(".opblock-summary-path[data-path='/api/v1/views/']").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/api/v1/views/") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.ok
    page.get_by_role("link", name="Back to Tallyfeed").click()
    expect(page.get_by_role("heading", name="Latest")).to_be_visible()
