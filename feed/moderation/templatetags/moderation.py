"""`feed.moderation.cells`, for the admin's templates."""

from django import template

from feed.moderation import cells

register = template.Library()

for cell in (
    cells.account,
    cells.account_state,
    cells.age,
    cells.ago,
    cells.buttons,
    cells.counted,
    cells.duration,
    cells.moment,
    cells.post,
    cells.post_state,
):
    register.filter(cell.__name__, cell)
