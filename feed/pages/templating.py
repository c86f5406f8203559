"""The Jinja2 environment of the public pages. A name that a template lacks is an error."""

import functools
from datetime import datetime
from typing import Any

import jinja2
from django.conf import settings
from django.forms import Form
from django.template import defaultfilters
from django.templatetags import static as assets
from django.urls import reverse
from django.utils.html import format_html
from jinja2 import nodes
from jinja2.compiler import CodeGenerator
from jinja2.visitor import NodeTransformer
from markupsafe import Markup

from feed.http import links
from feed.images import addresses
from feed.pages import csrf, drafts
from feed.posts import text
from feed.posts.cards import Card, Picture
from feed.site import current

static = functools.cache(assets.static)

MAX_PICTURE_HEIGHT = 512
# A list has excerpts but a thread has whole replies, and long ones would fill the memory if kept.
MAX_SHARED_TEXT = 5_000


@functools.lru_cache(maxsize=4096)
def url(name: str, *arguments: int | str) -> str:
    return reverse(name, args=arguments)


@functools.cache
def icon(name: str) -> str:
    markup = '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, static("feed/icons.svg"), name)


@functools.lru_cache(maxsize=4096)
def tally(number: int, singular: str, exact: bool) -> str:
    """A count and its noun, in the elements that site.js keeps current."""
    figure = f"{number:,}" if exact else text.short_number(number)
    return format_html(
        '<b>{}</b> <span class="noun">{}</span>', figure, text.noun(number, singular)
    )


def local(address: str) -> str:
    """One of the site's addresses as a path, which works under any of its host names."""
    return address.removeprefix(settings.SITE_URL)


def portrait(person: Any) -> str:
    """The path of an avatar, or "". A card's author has its address, and an account its key."""
    key = getattr(person, "avatar", "")
    return local(addresses.thumbnail(key) if key else getattr(person, "avatar_url", None) or "")


def fitted(picture: Picture) -> tuple[int, int]:
    """The width and height at which to show an image, so that a tall one leaves room to read."""
    height = min(picture.height, MAX_PICTURE_HEIGHT)
    return max(picture.width * height // picture.height, 1), height


class _Constants(NodeTransformer):
    """Makes a call such as `url("latest")` when its template is compiled, not for each page."""

    FUNCTIONS: dict[str, Any] = {"icon": icon, "static": static, "url": url}

    def visit_Call(self, call: Any) -> nodes.Node:
        function = isinstance(call.node, nodes.Name) and self.FUNCTIONS.get(call.node.name)
        if not (function and call.args and all(isinstance(arg, nodes.Const) for arg in call.args)):
            return self.generic_visit(call)
        value = function(*(arg.value for arg in call.args))
        text = nodes.Const("".join(value), lineno=call.lineno)
        return nodes.MarkSafe(text, lineno=call.lineno) if function is icon else text


class _Compiler(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Any = None) -> None:
        super().visit_Template(_Constants().visit(node).set_environment(self.environment), frame)


def environment(**options: Any) -> jinja2.Environment:
    options |= {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    engine = jinja2.Environment(**options)
    engine.code_generator_class = _Compiler

    # A card holds no secret and is its own key, so readers share a rendering that is never stale.
    # Its values are compared many times faster than the card itself.
    @functools.lru_cache(maxsize=0 if engine.auto_reload else 2048)
    def rendered(*values: Any, **look: Any) -> str:
        macros: Any = engine.get_template("parts/card.html").module
        return macros.post_card(Card(*values), **look)

    def thread_card(card: Card, **look: Any) -> str:
        render = rendered if len(card.body + card.html) <= MAX_SHARED_TEXT else rendered.__wrapped__
        return render(*vars(card).values(), thread=True, **look)

    def listed_cards(cards: list[Card], reasons: dict[int, str]) -> str:
        parts = [rendered(*vars(card).values(), reason=reasons.get(card.id)) for card in cards]
        return Markup("".join(parts))

    @functools.lru_cache(maxsize=0 if engine.auto_reload else 1)
    def blank_fields(form: Form) -> str:
        template = engine.get_template("parts/compose_fields.html")
        return Markup(template.render(form=form, compact=True, restored=False))

    engine.globals |= {
        "blank_fields": blank_fields,
        "form_key": drafts.form_key,
        "icon": icon,
        "last_known_site": current.last_known,
        "listed_cards": listed_cards,
        "masked_token": csrf.token,
        "origin": links.origin,
        "reverse": reverse,
        "static": static,
        "thread_card": thread_card,
        "url": url,
    }
    engine.filters |= {
        "avatar": text.avatar,
        "counted": lambda number, singular: f"{number:,} {text.noun(number, singular)}",
        "date": datetime.strftime,
        "fitted": fitted,
        "headline": text.headline,
        "intcomma": "{:,}".format,
        "local": local,
        "noun": text.noun,
        "one_line": text.one_line,
        "paragraphs": text.paragraphs,
        "portrait": portrait,
        "short_number": text.short_number,
        "summary": text.summary,
        "tally": tally,
        "timesince": defaultfilters.timesince_filter,
        "truncatechars": defaultfilters.truncatechars,
    }
    return engine
