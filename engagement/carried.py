"""Totals that were imported without rows. They are in a post's counts, but in none of its hours."""

from engagement.models import CarriedLikes, CarriedViews


def likes(post_id: int) -> int:
    """How many of the post's likes came without names."""
    return sum(CarriedLikes.objects.filter(post_id=post_id).values_list("likes", flat=True))


def views(post_id: int) -> int:
    return sum(CarriedViews.objects.filter(post_id=post_id).values_list("views", flat=True))
