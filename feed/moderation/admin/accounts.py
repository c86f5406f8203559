from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from engagement.models import Like, ParkedLike
from engagement.storage import batches
from feed.accounts import accounts
from feed.models import Post, User
from feed.moderation import access, bounded_counts, formatting, lookup
from feed.moderation.actions import Kind
from feed.moderation.admin.base import SubjectAdmin
from feed.moderation.admin.forms import AccountForm, NewAccountForm
from feed.moderation.admin.lists import Choices, Scope
from ranking.models import Ring, RingMember

RECENT = 10


class State(Choices):
    title = "Show"
    parameter_name = "state"
    options = {
        "suspended": ("Suspended", Q(is_active=False)),
        "staff": ("Staff", Q(is_staff=True)),
    }


class InRing(Scope):
    title = "In"
    parameter_name = "ring"
    model = Ring

    def queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> QuerySet[User]:
        if not self.value():
            return queryset
        members = RingMember.objects.filter(ring=self.number, cleared=False)
        return queryset.filter(pk__in=list(members.values_list("user_id", flat=True)))


@admin.register(User)
class AccountAdmin(SubjectAdmin):
    heading = "Accounts"
    change_form_template = "admin/moderation/account.html"
    add_form_template = "admin/change_form.html"
    list_display = [formatting.account, "name", "joined", "age", "post_total", "like_total"]
    list_filter = [InRing, State]
    search_fields = ["username"]
    search_help_text = (
        f"The start of a name, @username, or a link or number. Shows the first {lookup.MATCHES}."
    )
    bulk = [
        (Kind.SUSPEND, "Suspend", "pk"),
        (Kind.UNSUSPEND, "Undo suspension", "pk"),
        (Kind.TRUST, "Trust", "pk"),
        (Kind.DISTRUST, "Stop trusting", "pk"),
        (Kind.CLEAR_RING, "Not in a ring", "pk"),
        (Kind.REMOVE_AVATAR, "Remove avatar", "pk"),
        (Kind.DELETE_ACCOUNT, "Delete", "pk"),
        (Kind.APPOINT, "Make moderator", "pk"),
        (Kind.DEMOTE, "Remove as moderator", "pk"),
    ]
    offered = [
        Kind.SUSPEND,
        Kind.UNSUSPEND,
        Kind.TRUST,
        Kind.DISTRUST,
        Kind.UNFLAG,
        Kind.CLEAR_RING,
        Kind.REMOVE_AVATAR,
        Kind.APPOINT,
        Kind.DEMOTE,
    ]
    deletion = Kind.DELETE_ACCOUNT
    log_filter = "account"
    edit_notice = "A moderator edited your profile."

    def find(self, request: HttpRequest, term: str) -> list[int]:
        return lookup.accounts(term, by_email=access.user(request).is_superuser)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return access.user(request).is_superuser

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return ["username", "email", "password1", "password2"]
        rights = ["username", "email", "is_staff", "is_superuser", "groups"]
        return [
            "display_name",
            "bio",
            *(rights if access.user(request).is_superuser else []),
            "reason",
            "message",
            "version",
        ]

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        kwargs["form"] = AccountForm if obj else NewAccountForm
        kwargs["widgets"] = {"groups": forms.CheckboxSelectMultiple}
        return super().get_form(request, obj, change, **kwargs)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except (ValidationError, IntegrityError):
            # Another request took the name after the form checked it. Now the form will say so.
            return super().changeform_view(request, *args, **kwargs)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> User:
        if change:
            return form.instance
        given = form.cleaned_data
        return accounts.create(
            username=given["username"], email=given["email"], password=given["password1"]
        )

    def save_changes(self, subject: User, changes: dict[str, Any]) -> dict[str, str]:
        account = User.objects.filter(pk=subject.pk)
        stored: Any = account.values("display_name", "bio").get()
        if changes.keys() & stored:
            profile = {name: changes.get(name, text) for name, text in stored.items()}
            accounts.update_profile(user_id=subject.pk, even_if_suspended=True, **profile)
        if "email" in changes:
            accounts.set_email(user_id=subject.pk, email=changes["email"], even_if_suspended=True)
        stored |= account.values("username").get()
        plain = changes.keys() & {"username", "is_staff", "is_superuser"}
        account.update(**{name: changes[name] for name in plain})
        if "groups" in changes:
            subject.groups.set(changes["groups"])
        return {name: text for name, text in stored.items() if name in changes}

    def decorate(self, request: HttpRequest, rows: list[User]) -> None:
        bounded_counts.add_activity(rows)

    def evidence(self, request: HttpRequest, subject: User) -> dict[str, Any]:
        bounded_counts.add_activity([subject], most=10_000)
        posts = Post.objects.filter(deleted_at=None).order_by("-created_at", "-pk")
        likes: QuerySet[Any] = Like.objects.order_by("-pk")
        if subject.suspended_at:
            likes = ParkedLike.objects.order_by("-post_id")
        with batches.by_index():
            written = batches.under(posts, "author_id", subject.pk)
            recent_posts = list(written.prefetch_related("images")[:RECENT])
            theirs = batches.under(likes, "user_id", subject.pk)
            recent_likes = list(theirs.prefetch_related("post__images")[:RECENT])
        bounded_counts.add_counts(recent_posts)
        return {
            "age": timezone.now() - subject.created_at,
            "posts": recent_posts,
            "likes": [
                (like, like.created_at and like.created_at - subject.created_at)
                for like in recent_likes
            ],
        }

    def name(self, user: User) -> str:
        return user.display_name

    @admin.display(description="Joined (UTC)")
    def joined(self, user: User) -> str:
        return formatting.moment(user.created_at)

    def age(self, user: User) -> str:
        return formatting.age(timezone.now() - user.created_at)

    @admin.display(description="Posts")
    def post_total(self, user: Any) -> str:
        return formatting.link(
            formatting.url("feed_post_changelist", author=user.pk), user.post_total
        )

    @admin.display(description="Likes")
    def like_total(self, user: Any) -> str:
        return formatting.likes_given(user)
