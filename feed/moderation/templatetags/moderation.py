"""`feed.moderation.formatting`, for the admin's templates."""

from django import template

from feed.images import addresses
from feed.models import Post
from feed.moderation import formatting, links

register = template.Library()

for function in (
    addresses.full,
    addresses.thumbnail,
    formatting.account,
    formatting.account_state,
    formatting.age,
    formatting.ago,
    formatting.buttons,
    formatting.counted,
    formatting.duration,
    formatting.images,
    formatting.moment,
    formatting.post,
    formatting.post_state,
):
    register.filter(function.__name__, function)


@register.filter("links")
def links_of(post: Post) -> list[links.Link]:
    return links.behind_text(post.html or "") if post.format == Post.Format.MARKDOWN else []
