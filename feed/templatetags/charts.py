"""A post's charts, for its page in the admin."""

from functools import partial

from django import template

from feed.stats import dashboard, reports

register = template.Library()


@register.simple_tag
def post_chart(post_id: int) -> str:
    return dashboard.glance(partial(reports.for_post, post_id))
