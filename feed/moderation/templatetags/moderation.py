"""`feed.moderation.formatting`, for the admin's templates."""

from django import template

from feed.moderation import formatting

register = template.Library()

for function in (
    formatting.account,
    formatting.account_state,
    formatting.age,
    formatting.ago,
    formatting.buttons,
    formatting.counted,
    formatting.duration,
    formatting.moment,
    formatting.post,
    formatting.post_state,
):
    register.filter(function.__name__, function)
