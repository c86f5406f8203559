"""`feed.moderation.formatting` and a few more helpers, for the admin's templates."""

from typing import Any

from django import template
from django.contrib.admin.templatetags import admin_list
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst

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
    formatting.counted,
    formatting.duration,
    formatting.images,
    formatting.moment,
    formatting.post,
    formatting.post_state,
    formatting.wrong_hour,
):
    register.filter(function.__name__, function)


@register.filter("links")
def links_of(post: Post) -> list[links.Link]:
    return links.behind_text(post.html or "") if post.format == Post.Format.MARKDOWN else []


@register.inclusion_tag("admin/moderation/parts/rows.html")
def labelled_rows(changelist: Any) -> dict[str, Any]:
    """Django's table of results. Each cell also has its column's name, which a phone shows."""
    headers = list(admin_list.result_headers(changelist))
    rows = [
        [_labelled(cell, header["text"]) for cell, header in zip(cells, headers, strict=True)]
        for cells in admin_list.results(changelist)
    ]
    return {"headers": headers, "rows": rows}


def _labelled(cell: str, label: Any) -> str:
    if "action-checkbox" in cell.partition(">")[0]:
        return cell
    tag, _, rest = cell.partition(" ")
    return format_html('{} data-label="{}" {}', SafeString(tag), capfirst(label), SafeString(rest))
