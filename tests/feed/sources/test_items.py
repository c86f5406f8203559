import pytest
from django.utils import timezone

from engagement import likes, viewers, views
from engagement.visibility import PostUnavailable
from feed.models import Post, TaggedPost
from feed.posts import cards, unrendered
from feed.sources import choices, items, tallies
from tests import factories

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("elsewhere", [None, "blog"])
def test_only_its_source_can_count_or_show_an_item(elsewhere):
    item, reader = factories.item("a", url="https://shop.test/a"), factories.reader("r")
    now, viewer = timezone.now(), viewers.account(user_id=reader.pk, key=reader.viewer_key)

    with pytest.raises(PostUnavailable):
        likes.add(user_id=reader.pk, post_id=item.pk, source=elsewhere)
    assert views.record([(item.pk, viewer)], now=now, source=elsewhere) == 0
    assert cards.for_list([item.pk], reader_id=None, source=elsewhere) == []

    assert choices.press(source="shop", user_id=reader.pk, post_id=item.pk, liked=True).changed
    assert views.record([(item.pk, viewer)], now=now, source="shop") == 1
    [card] = cards.for_list([item.pk], reader_id=reader.pk, source="shop")
    assert (card.url, card.author.username, card.liked) == ("https://shop.test/a", "shop", True)
    assert tallies.read("shop", ["b", "a"], reader="r") == [
        {"item": "b", "like_count": 0, "view_count": 0, "liked": False},
        {"item": "a", "like_count": 1, "view_count": 1, "liked": True},
    ]


def test_an_items_text_links_to_nothing_of_the_communitys_however_it_is_rendered():
    factories.user("ada")
    factories.source()
    body = "<b>Ask</b> @ada about #tea"
    items.save("shop", [{"id": "a", "body": body, "tags": ["mugs"]}])
    first = Post.objects.get().html

    items.save("shop", [{"id": "a", "title": "A mug"}])
    unrendered.render()

    item = Post.objects.get()
    assert item.html == first == '<p dir="auto">&lt;b&gt;Ask&lt;/b&gt; @ada about #tea</p>'
    assert (item.title, item.tags) == ("A mug", ["mugs"])
    assert TaggedPost.objects.get().tag == "shop/mugs"
