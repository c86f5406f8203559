from django.db.models.functions import Now

from engagement.models import CarriedLikes, CarriedViews
from feed.models import Post
from tests import factories
from tests.feed.moderation import staff
from tests.feed.pages.markup import Document
from tests.feed.stats.steps import ago, settle


def charts(response):
    return [chart["aria-label"] for chart in Document(response).find("svg", role="img")]


def test_a_post_has_a_chart_and_a_table_of_its_life(member, user):
    post = factories.post(user, created_at=ago(10))
    factories.likes(post, 3)
    factories.likes(post, 1, created_at=ago(9))
    factories.views(post, 8)
    response = member.get(f"/posts/{post.pk}/stats/")
    assert charts(response) == ["Likes by day: 4 in the range", "Views by day: 8 in the range"]
    page = Document(response)
    assert len(page.find("rect")) == 3
    assert len(page.find("th", scope="row")) >= 11
    assert "Likes per 100 views 50" in " ".join(page.text.split())


def test_what_has_no_date_or_name_is_named(member, user):
    post = factories.post(user)
    CarriedLikes.objects.create(post=post, likes=1200)
    CarriedViews.objects.create(post=post, views=9000)
    text = Document(member.get(f"/posts/{post.pk}/stats/")).text
    for words in ("With no date1,2009,000", "and 9,000 with no date", "13.3 over all time"):
        assert words in text
    likers = member.get(f"/posts/{post.pk}/likes/").text
    assert "1,200 likes came from an import without names" in likers
    assert "Nobody yet" not in likers


def test_an_author_is_compared_with_the_period_before(member, user):
    post = factories.post(user, created_at=ago(50))
    factories.likes(post, 3)
    factories.likes(post, 2, created_at=ago(45))
    settle()
    response = member.get("/stats/")
    assert "up 50% from 2" in response.text
    assert Document(response).find("a", href=f"/posts/{post.pk}/stats/")


def test_an_author_with_nothing_lately_opens_on_all_time(member, user):
    factories.likes(factories.post(user, created_at=ago(1000)), 2, created_at=ago(900))
    settle()
    assert "Likes by month: 2 in the range" in charts(member.get("/stats/"))
    assert charts(member.get("/stats/?range=30d")) == []


def test_a_bad_range_is_explained_above_what_was_typed(member):
    response = member.get("/stats/?from=2021-03-11&to=2021-03-10&by=")
    assert response.status_code == 400
    assert "From: The range would start after its end" in response.text
    assert Document(response).find("input", name="from", value="2021-03-11")


def test_each_download_on_a_page_is_a_file_that_excel_reads(member, user):
    factories.likes(factories.post(user, title="Łódź"), 2)
    settle()
    links = [link["href"] for link in Document(member.get("/stats/")).find("a", download=None)]
    series, posts = (member.get(f"/stats/{link}").content.decode() for link in links)
    assert series.startswith("\ufeffstart,likes,views")
    assert ",Łódź," in posts


def test_a_guest_is_asked_to_sign_in(client, db):
    assert client.get("/stats/").url == "/login/?next=/stats/"


def test_the_admin_keeps_the_community_and_each_source_apart(member):
    factories.likes(factories.post(title="Of the community", tags=["ours"]), 2)
    factories.views(factories.item(title="Of the shop", tags=["theirs"]), 5)
    settle()
    desk = staff.signed_in(staff.moderator())
    community, shop = desk.get("/admin/stats/"), desk.get("/admin/stats/shop/?sort=views")
    for words, ours in (("Of the community", 1), ("#ours", 1), ("Of the shop", 0), ("#theirs", 0)):
        assert (words in community.text, words in shop.text) == (ours, not ours)
    assert "Views by day: 5 in the range" in charts(shop)
    assert desk.get("/admin/stats/nothing/").status_code == 404
    assert member.get("/admin/stats/").status_code == 302


def test_moderators_see_the_chart_of_a_hidden_post(post):
    factories.likes(post, 2)
    Post.objects.update(hidden_at=Now())
    page = staff.signed_in(staff.moderator()).get(f"/admin/feed/post/{post.pk}/change/")
    assert "Likes by hour: 2 in the range" in charts(page)
