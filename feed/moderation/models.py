from datetime import timedelta
from typing import Any

from django.db import models
from django.db.models import Func, Q
from django.db.models.functions import Now
from django.utils import timezone

from engagement import visibility
from engagement.keys import CascadeKey
from feed.models import Post, User

MAX_REASON = 500
MAX_MESSAGE = 1_000

# The log. It names accounts and posts without foreign keys, so that it outlives them.


class Decision(models.Model):
    """One thing that a moderator did, to one or many posts or accounts."""

    class Kind(models.TextChoices):
        HIDE = "hide", "Hid"
        RESTORE = "restore", "Restored"
        BAR = "bar", "Kept out of trending"
        UNBAR = "unbar", "Allowed to trend"
        LOCK = "lock", "Locked thread"
        UNLOCK = "unlock", "Unlocked thread"
        PIN = "pin", "Pinned"
        UNPIN = "unpin", "Unpinned"
        REMOVE_IMAGE = "remove-image", "Removed image"
        REMOVE_AVATAR = "remove-avatar", "Removed avatar"
        DISMISS = "dismiss", "Dismissed reports"
        REOPEN = "reopen", "Reopened reports"
        CLEAR = "clear", "Cleared of suspicion"
        CLEAR_RING = "clear-ring", "Found to be no ring"
        RELIST_RING = "relist-ring", "Listed as a ring again"
        APPROVE = "approve", "Approved"
        REJECT = "reject", "Rejected"
        HOLD = "hold", "Held again"
        TRUST = "trust", "Trusted"
        DISTRUST = "distrust", "Stopped trusting"
        UNFLAG = "unflag", "Dismissed flag"
        FLAG = "flag", "Flagged again"
        RECONCILE = "reconcile", "Reconciled"
        DELETE_POST = "delete-post", "Deleted post"
        SUSPEND = "suspend", "Suspended"
        UNSUSPEND = "unsuspend", "Undid suspension"
        DELETE_ACCOUNT = "delete-account", "Deleted account"
        APPOINT = "appoint", "Made moderator"
        DEMOTE = "demote", "Removed as moderator"
        REVOKE_TOKEN = "revoke-token", "Revoked service token"
        CREATE = "create", "Created"
        EDIT = "edit", "Edited"

    kind = models.CharField(choices=Kind)
    moderator_id = models.BigIntegerField()
    moderator_name = models.CharField()
    reason = models.TextField()
    message = models.TextField(db_default="", default="", help_text="For the members affected.")
    size = models.IntegerField(help_text="How many posts or accounts it changed.")
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"{self.get_kind_display()} by {self.moderator_name}"


class Entry(models.Model):
    """One post or account in a decision."""

    decision = CascadeKey(Decision, related_name="entries")
    # Copied from the decision, so that each filter of the log has an index in the log's order.
    kind = models.CharField(choices=Decision.Kind)
    moderator_id = models.BigIntegerField()
    post_id = models.BigIntegerField(null=True)
    account_id = models.BigIntegerField(help_text="The account, or the post's author.")
    label = models.CharField(help_text="What the post or account was called at the time.")
    # Triggers empty it when the post or account is deleted.
    replaced = models.JSONField(null=True, help_text="By field, what an edit replaced.")

    class Meta:
        verbose_name = "log entry"
        verbose_name_plural = "log"
        indexes = [
            models.Index(fields=[field, "id"], name=f"entry_by_{field.removesuffix('_id')}")
            for field in ("decision", "kind", "moderator_id", "post_id", "account_id")
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.label}"


# The queues: reported, held and suspicious posts

POST_IS_READABLE = Func(
    "post_id",
    template=visibility.by_id(visibility.READABLE, "%(expressions)s"),
    output_field=models.BooleanField(),
)


class Case(models.Model):
    """The reports of one post, from the first until a decision closes them."""

    post = CascadeKey(Post, related_name="cases", db_index=True)
    # The active accounts among its reporters. See migrations/active_reporters.sql.
    report_count = models.IntegerField(db_default=0)
    opened_at = models.DateTimeField(db_default=Now())
    closed_by = models.ForeignKey(
        Decision, models.DO_NOTHING, null=True, db_index=False, related_name="+"
    )

    class Meta:
        verbose_name = "reported post"
        constraints = [
            models.UniqueConstraint(
                fields=["post"], condition=Q(closed_by=None), name="one_open_case"
            )
        ]
        indexes = [
            models.Index(
                fields=["report_count", "id"], condition=Q(closed_by=None), name="case_queue"
            )
        ]

    def __str__(self) -> str:
        return f"reports of post {self.post_id}"

    @property
    def waited(self) -> timedelta:
        return timezone.now() - self.opened_at


class Snapshot(models.Model):
    """A post as it was when it was reported. Reports share one until the post is edited."""

    post = CascadeKey(Post, related_name="+", db_index=True)
    title = models.CharField()
    body = models.TextField()
    images = models.JSONField(help_text="Each one's key and alt text. Its files are not kept.")

    def __str__(self) -> str:
        return f"Snapshot of post {self.post_id}"

    @staticmethod
    def content(post: Post) -> dict[str, Any]:
        images = sorted(post.images.all(), key=lambda image: image.position)
        described = [{"key": image.key, "alt": image.alt} for image in images]
        return {"title": post.title, "body": post.body, "images": described}

    def matches(self, post: Post) -> bool:
        return all(getattr(self, name) == value for name, value in self.content(post).items())


class Report(models.Model):
    """One reason that a reader gave. `Case.report_count` counts readers, not reasons."""

    case = CascadeKey(Case, related_name="reports")
    reporter = CascadeKey(User, related_name="+")
    reason = models.CharField(max_length=MAX_REASON)
    # Both leave with the post, so the key needs no constraint.
    snapshot = models.ForeignKey(
        Snapshot,
        models.DO_NOTHING,
        null=True,
        db_index=False,
        db_constraint=False,
        related_name="+",
    )
    counted = models.BooleanField(db_default=True, help_text="Its reporter is active.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["reporter", "case", "reason"], name="each_reason_once")
        ]
        indexes = [
            models.Index(fields=["case", "id"], name="report_by_case"),
            models.Index(fields=["case", "id"], condition=Q(counted=True), name="report_counted"),
            models.Index(fields=["reporter", "id"], name="report_by_reporter"),
        ]

    def __str__(self) -> str:
        return self.reason


class HeldPost(Post):
    """Gives the held posts a list of their own in the admin."""

    class Meta:
        proxy = True
        default_permissions = ()


class Burst(models.Model):
    """The evidence against a suspicious post: its hour with the most likes from new accounts."""

    post = CascadeKey(Post, related_name="bursts")
    first_like_id = models.BigIntegerField()
    last_like_id = models.BigIntegerField()
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    new_likes = models.IntegerField(help_text="From new accounts, and still counted.")
    other_likes = models.IntegerField()
    median_age = models.DurationField(help_text="Of the new accounts, when they liked.")
    signup_span = models.DurationField(help_text="From the first of their sign-ups to the last.")
    counted_at = models.DateTimeField(db_default=Now())
    cleared = models.BooleanField(db_default=False)
    cleared_to = models.BigIntegerField(db_default=0, help_text="The last like that was cleared.")

    class Meta:
        verbose_name = "suspicious post"
        constraints = [models.UniqueConstraint(fields=["post"], name="one_burst_each")]
        indexes = [
            models.Index(fields=["new_likes", "id"], condition=Q(cleared=False), name="burst_queue")
        ]

    def __str__(self) -> str:
        return f"Burst of likes on post {self.post_id}"

    @property
    def length(self) -> timedelta:
        return self.ended_at - self.started_at


class Watermark(models.Model):
    """The last like that the search for bursts has read. There is one row."""

    like_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Read up to like {self.like_id}"


# Work that a request began, and that `tasks.catch_up` finishes if the request could not


class PendingAccount(models.Model):
    """An account whose posts and likes may not yet follow its suspension, or the undoing of it."""

    account = CascadeKey(User, related_name="+", db_index=True)

    def __str__(self) -> str:
        return f"Account {self.account_id}"


class Recount(models.Model):
    """The last reconcile that a moderator asked for on a post, and the rows that it counted."""

    post = CascadeKey(Post, related_name="+")
    pending = models.BooleanField(default=True)
    counted_at = models.DateTimeField(null=True)
    likes = models.BigIntegerField(null=True)
    views = models.BigIntegerField(null=True)
    replies = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post"], name="one_recount_each")]
        indexes = [models.Index(fields=["id"], condition=Q(pending=True), name="recount_pending")]

    def __str__(self) -> str:
        return f"Recount of post {self.post_id}"
