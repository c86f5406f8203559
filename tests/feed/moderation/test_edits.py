import pytest

from feed import deletion
from feed.models import Post
from feed.moderation.models import Entry
from feed.posts import posts
from tests import factories
from tests.feed.moderation.staff import Form


def test_the_log_shows_the_text_that_an_edit_replaced(desk, post):
    url = f"/admin/feed/post/{post.pk}/change/"
    form = Form(desk.get(url)).values
    posts.edit(user_id=post.author_id, post_id=post.pk, body="<b>Written since</b>")
    desk.post(url, form | {"body": "Removed", "reason": "Abuse"})

    assert Entry.objects.get().replaced == {"body": "<b>Written since</b>"}
    for page in (url, "/admin/moderation/entry/"):
        assert "&lt;b&gt;Written since" in desk.get(page).text


@pytest.mark.parametrize(
    "delete",
    [
        lambda post: posts.delete(user_id=post.author_id, post_id=post.pk),
        lambda post: deletion.delete_account(user_id=post.author_id),
        lambda post: Post.objects.filter(pk=post.pk).delete(),
    ],
)
def test_the_replaced_text_goes_with_its_post(desk, delete):
    gone, kept = factories.post(), factories.post(body="Kept")
    for post in (gone, kept):
        url = f"/admin/feed/post/{post.pk}/change/"
        desk.post(url, Form(desk.get(url)).values | {"body": "Removed", "reason": "Abuse"})
    delete(gone)

    replaced = dict(Entry.objects.values_list("post_id", "replaced"))
    assert replaced == {gone.pk: None, kept.pk: {"body": "Kept"}}
