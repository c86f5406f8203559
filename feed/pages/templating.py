"""The Jinja2 environment of the public pages. A name that a template lacks is an error."""

import functools
from datetime import datetime
from typing import Any

import jinja2
from django.template import defaultfilters
from django.templatetags import static as assets
from django.urls import reverse
from django.utils.html import format_html

from feed.pages import drafts
from feed.posts import text
from feed.posts.cards import Card
from feed.templatetags.charts import post_chart

static = functools.cache(assets.static)


@functools.lru_cache(maxsize=4096)
def url(name: str, *arguments: int | str) -> str:
    return reverse(name, args=arguments)


@functools.cache
def icon(name: str) -> str:
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("feed/icons.svg"), name)


def environment(**options: Any) -> jinja2.Environment:
    options |= {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    engine = jinja2.Environment(**options)

    # A card holds no secret and is its own key, so readers share a rendering that is never stale.
    @functools.lru_cache(maxsize=0 if engine.auto_reload else 2048)
    def listed_card(card: Card, reason: str | None) -> str:
        macros: Any = engine.get_template("parts/card.html").module
        return macros.post_card(card, reason)

    engine.globals |= {
        "form_key": drafts.form_key,
        "icon": icon,
        "listed_card": listed_card,
        "post_chart": post_chart,
        "static": static,
        "url": url,
    }
    engine.filters |= {
        "avatar": text.avatar,
        "counted": lambda number, singular: f"{number:,} {text.noun(number, singular)}",
        "date": datetime.strftime,
        "headline": text.headline,
        "intcomma": "{:,}".format,
        "noun": text.noun,
        "one_line": text.one_line,
        "paragraphs": text.paragraphs,
        "short_number": text.short_number,
        "summary": text.summary,
        "timesince": defaultfilters.timesince_filter,
        "truncatechars": defaultfilters.truncatechars,
    }
    return engine
