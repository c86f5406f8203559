from datetime import UTC, datetime

from playwright.sync_api import expect

from tests import factories
from tests.feed.stats.steps import settle

MARCH = datetime(2021, 3, 10, tzinfo=UTC)


def test_without_a_script_an_author_picks_dates_sorts_and_downloads(visit, transactional_db):
    me = factories.user()
    liked, seen = (factories.post(me, title=title, created_at=MARCH) for title in ("Rye", "Spelt"))
    factories.likes(liked, 2, created_at=MARCH)
    factories.views(seen, 5, at=MARCH)
    factories.views(liked, 9, at=MARCH.replace(month=6))
    settle()
    page = visit("/stats/", user=me, java_script_enabled=False)

    page.get_by_text("Other dates").click()
    page.get_by_label("From").fill("2021-03-01")
    page.get_by_label("To", exact=True).fill("2021-03-31")
    page.get_by_role("combobox").select_option("week")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("img", name="Views by week: 5 in the range")).to_be_visible()
    page.get_by_text("The charts as a table").click()
    week = page.get_by_role("row", name="8 Mar to 14 Mar 2021")
    expect(week.get_by_role("cell")).to_have_text(["2", "5", "0", "5", "0", "2", "0"])

    titles = page.locator("#posts tbody a")
    expect(titles).to_have_text(["Rye", "Spelt"])
    page.locator("#posts").get_by_role("link", name="Views").click()
    expect(titles).to_have_text(["Spelt", "Rye"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download your posts as CSV").click()
    assert download.value.suggested_filename == f"{me}-posts-2021-03-01-to-2021-03-31.csv"
