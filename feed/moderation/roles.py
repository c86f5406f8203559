"""Who moderates, and whom a moderator may act on."""

from collections.abc import Sequence
from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.models import BooleanField, Model, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import Exact, IsNull

from feed.images.models import Image
from feed.models import Post, User
from feed.moderation.models import Case

GROUP = "Moderators"


def group() -> Group:
    """The Moderators group. Its one permission allows all of moderation, and nothing else."""
    moderators, _ = Group.objects.get_or_create(name=GROUP)
    moderators.permissions.add(
        Permission.objects.get(content_type__app_label="feed", codename="moderate_post")
    )
    return moderators


def create_group(**signal: Any) -> None:
    """Runs after every `migrate`. Django may not have created the permission yet."""
    applied = {model._meta.label for model in signal.get("apps", apps).get_models()}
    if {"auth.Group", "feed.Post"} <= applied:
        create_permissions(apps.get_app_config("feed"), verbosity=0)
        group()


def members() -> QuerySet[Any]:
    return User.groups.through.objects.filter(group__name=GROUP).values("user_id")


def appoint(user_ids: Sequence[int]) -> None:
    User.objects.filter(pk__in=user_ids).update(is_staff=True)
    group().user_set.add(*user_ids)


def demote(user_ids: Sequence[int]) -> None:
    User.objects.filter(pk__in=user_ids).update(is_staff=False)
    group().user_set.remove(*user_ids)


def out_of_reach(moderator: User, model: type[Model]) -> Q:
    """The accounts, posts or images that this moderator must leave alone."""
    if model is User:
        if moderator.is_superuser:
            return Q(pk=moderator.pk)
        return Q(is_staff=True) | Q(is_superuser=True)
    if moderator.is_superuser:
        return Q(pk=None)
    # A subquery looks up each author. A join might read every account.
    column = "owner_id" if model is Image else "author_id"
    by_superuser = User.objects.filter(pk=OuterRef(column)).values("is_superuser")
    return Q((column, moderator.pk)) | Q(Subquery(by_superuser, BooleanField()))


def readable_cases(moderator: User) -> Q:
    """The cases whose reports this moderator may read: not those against their own posts."""
    if moderator.is_superuser:
        return Q()
    post = Post.objects.filter(pk=OuterRef("post_id"))
    return ~Q(Exact(Subquery(post.values("author_id")), moderator.pk))


def readable_reports(moderator: User) -> Q:
    if moderator.is_superuser:
        return Q()
    case = Case.objects.filter(readable_cases(moderator), pk=OuterRef("case_id"))
    return Q(IsNull(Subquery(case.values("pk")), False))
