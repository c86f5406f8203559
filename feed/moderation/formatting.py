"""Small pieces of admin HTML. Each escapes the text that it is given."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from engagement import days
from feed.images.models import Image
from feed.models import Post, User
from feed.moderation import bursts

UNITS = [("year", 365 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)]


def url(view: str, *args: object, **query: Any) -> str:
    return reverse(f"admin:{view}", args=args, query=query)


def link(href: str, text: object) -> SafeString:
    return format_html('<a href="{}"><bdi>{}</bdi></a>', href, text)


def counted(number: int, noun: str) -> str:
    plural = "replies" if noun == "reply" else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def wrong_hour(hour: Mapping[str, Any]) -> str:
    """One of `drift.wrong_hours`, in words."""
    nouns = {"likes": "like", "views": "view", "signed_in_views": "signed-in view"}
    faults = [
        f"{counted(abs(hour[name]), noun)} too {'few' if hour[name] > 0 else 'many'}"
        for name, noun in nouns.items()
        if hour[name]
    ]
    start = datetime.fromisoformat(hour["hour"]).astimezone(UTC)
    if start.hour == 0 and start < days.hours_since():
        return f"The day {start:%Y-%m-%d}: {', '.join(faults)}"
    return f"The hour from {start:%Y-%m-%d %H:%M} UTC: {', '.join(faults)}"


def at_most(number: int, most: int) -> str:
    """The number, or "1,000+" if it is above `most`."""
    return f"{most:,}+" if number > most else f"{number:,}"


def duration(span: timedelta) -> str:
    seconds = max(int(span.total_seconds()), 1)
    unit, size = next((unit for unit in UNITS if seconds >= 2 * unit[1]), UNITS[-1])
    return counted(seconds // size, unit)


def moment(at: datetime | None) -> str:
    """To the second, because likes that are seconds apart suggest a ring."""
    return format_html("<time>{}</time>", f"{at:%Y-%m-%d %H:%M:%S}") if at else "Undated"


def ago(at: datetime) -> SafeString:
    exact = f"{at:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time title="{}">{} ago</time>', exact, duration(timezone.now() - at))


def age(span: timedelta) -> str:
    """An account's age, marked if it counts as new."""
    return badges([(duration(span), "warn")]) if span < bursts.NEW_ACCOUNT else duration(span)


def badges(labels: Iterable[tuple[str, str]]) -> SafeString:
    pairs = ((tone, text) for text, tone in labels)
    return format_html_join("", ' <span class="badge {}">{}</span>', pairs)


def account(user: User) -> SafeString:
    name = link(url("feed_user_change", user.pk), user.username)
    return format_html("{}{}", name, account_state(user))


def account_state(user: User) -> SafeString:
    states = {
        ("Deleted", "bad"): user.deleted_at,
        ("Suspended", "bad"): user.suspended_at,
        ("Superuser" if user.is_superuser else "Staff", "plain"): user.is_staff
        or user.is_superuser,
    }
    return badges(state for state, holds in states.items() if holds)


def images(post: Post) -> list[Image]:
    return sorted(post.images.all(), key=lambda image: image.position)


def label(row: Post | User) -> str:
    """What to call an account or a post, which may have no text."""
    if isinstance(row, User) or row.title or row.body:
        return str(row)
    alts = [image.alt for image in images(row)]
    return f"Image: {alts[0]}"[:80] if alts and alts[0] else "Image"


def post(post: Post) -> SafeString:
    text = link(url("feed_post_change", post.pk), Truncator(label(post)).chars(79))
    return format_html("{}{}", text, post_state(post))


def post_state(post: Post) -> SafeString:
    states = {
        ("Reply", "plain"): post.parent_id,
        ("Locked", "warn"): post.locked_at,
        ("Deleted", "bad"): post.deleted_at,
        ("Held", "warn"): post.held_for,
        ("Hidden", "bad"): post.hidden_at and not post.held_for,
        ("Author suspended", "bad"): post.author_suspended,
        ("Kept out of trending", "warn"): not post.may_trend,
    }
    return badges(state for state, holds in states.items() if holds)


def buttons(links: Iterable[tuple[str, str]]) -> SafeString:
    pairs = ((href, text) for text, href in links)
    joined = format_html_join(" ", '<a class="act" href="{}">{}</a>', pairs)
    return format_html('<div class="acts">{}</div>', joined)


def subject(row: object) -> object:
    """A link to a post or an account. Anything else is left to describe itself."""
    return post(row) if isinstance(row, Post) else account(row) if isinstance(row, User) else row


def likes_given(user: Any) -> str:
    """For an account from `bounded_counts.add_activity`. A suspended one's likes are in no list."""
    if user.suspended_at:
        return str(user.like_total)
    return link(url("engagement_like_changelist", account=user.pk), user.like_total)


def likes_received(post: Any) -> str:
    """For a post from `bounded_counts.add_counts`."""
    return link(url("engagement_like_changelist", post=post.pk), f"{post.numbers.likes:,}")
