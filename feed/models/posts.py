from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.urls import reverse

from engagement.keys import CascadeKey
from feed.models.accounts import User
from feed.models.sources import Importable

MAX_TITLE = 300
MAX_BODY = 30_000
MAX_URL = 2_000
# A reply changes the count of each post above it, so its cost grows with its depth.
MAX_DEPTH = 1_000


class Post(Importable):
    """It has no count columns, so a like never waits for an edit or another like."""

    class Format(models.TextChoices):
        PLAIN = "plain"
        MARKDOWN = "markdown"

    author = CascadeKey(User, related_name="posts")
    title = models.CharField(max_length=MAX_TITLE, blank=True, db_default="", default="")
    body = models.TextField(max_length=MAX_BODY, blank=True, db_default="", default="")
    format = models.CharField(choices=Format, db_default=Format.PLAIN, default=Format.PLAIN)
    # What `feed.posts.rendering` makes of the text. Until it has, `html` is null.
    html = models.TextField(null=True, editable=False)  # noqa: DJ001
    excerpt_html = models.TextField(
        db_default="",
        default="",
        editable=False,
        help_text="Empty if all of `html` fits in a list.",
    )
    tags = ArrayField(models.CharField(), db_default=[], default=list, editable=False)
    given_tags = ArrayField(
        models.CharField(),
        db_default=[],
        default=list,
        editable=False,
        help_text="Those that its source gave beside the text. They come first in `tags`.",
    )
    url = models.URLField(
        max_length=MAX_URL,
        blank=True,
        db_default="",
        default="",
        editable=False,
        help_text="Its address on its source's site. The server never fetches it.",
    )
    unclaimed = models.BooleanField(
        db_default=False,
        default=False,
        editable=False,
        help_text="It is an item that a browser created, and its backend has not described.",
    )
    has_images = models.BooleanField(db_default=False, default=False, editable=False)
    parent_id = models.BigIntegerField(
        null=True, editable=False, help_text="The post that this replies to, which may be gone."
    )
    locked_at = models.DateTimeField(
        null=True, blank=True, help_text="Since then, its thread takes no replies."
    )
    created_at = models.DateTimeField(db_default=Now())
    edited_at = models.DateTimeField(null=True, blank=True)
    # Each reason to be out of sight has its own column, so undoing one leaves the others.
    hidden_at = models.DateTimeField(null=True, blank=True)
    deleted_at = models.DateTimeField(null=True, blank=True)
    author_suspended = models.BooleanField(db_default=False, default=False)
    visible = models.GeneratedField(
        expression=Q(hidden_at__isnull=True, deleted_at__isnull=True, author_suspended=False),
        output_field=models.BooleanField(),
        db_persist=True,
    )
    held_for = models.CharField(
        db_default="",
        default="",
        editable=False,
        help_text="Why it waits for a moderator. While it does, `hidden_at` is set too.",
    )
    folded = models.BooleanField(
        db_default=False,
        default=False,
        editable=False,
        help_text="It is left out of the site's latest posts, and is public everywhere else.",
    )
    may_trend = models.BooleanField(db_default=True, default=True)

    class Meta:
        permissions = [("moderate_post", "Can moderate posts")]
        constraints = [
            *Importable.Meta.constraints,
            models.CheckConstraint(
                condition=~Q(title="", body="", has_images=False, unlisted=False),
                name="post_has_text",
                violation_error_message="Write a title or a body.",
            ),
        ]
        indexes = [
            models.Index(
                fields=["created_at", "id"],
                include=["author"],
                condition=Q(visible=True, parent_id=None, unlisted=False),
                name="post_latest",
            ),
            models.Index(
                fields=["created_at", "id"],
                include=["author"],
                condition=Q(visible=True, parent_id=None, unlisted=False, folded=False),
                name="post_unfolded",
            ),
            models.Index(
                fields=["source", "created_at", "id"],
                condition=Q(visible=True, unlisted=True),
                name="item_latest",
            ),
            models.Index(
                fields=["author", "created_at", "id"],
                condition=Q(visible=True, parent_id=None),
                name="post_latest_by_author",
            ),
            models.Index(
                fields=["author", "created_at", "id"],
                condition=Q(visible=True, parent_id__isnull=False),
                name="post_replies_by_author",
            ),
            models.Index(
                fields=["parent_id", "id"],
                condition=Q(parent_id__isnull=False),
                name="post_by_parent",
            ),
            models.Index(fields=["id"], condition=Q(unlisted=False), name="post_in_community"),
            models.Index(fields=["source"], condition=Q(unclaimed=True), name="item_unclaimed"),
            models.Index(fields=["id"], condition=Q(html=None), name="post_unrendered"),
            models.Index(
                fields=["author", "created_at", "id"], include=["visible"], name="post_by_author"
            ),
            models.Index(fields=["id"], condition=Q(deleted_at__isnull=False), name="post_deleted"),
            models.Index(fields=["id"], condition=Q(hidden_at__isnull=False), name="post_hidden"),
            models.Index(fields=["id"], condition=~Q(held_for=""), name="post_held"),
            models.Index(fields=["id"], condition=Q(visible=False), name="post_out_of_sight"),
            models.Index(fields=["id"], condition=Q(may_trend=False), name="post_may_not_trend"),
        ]

    def __str__(self) -> str:
        return self.title or self.body[:80] or f"Image post {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("post", args=[self.pk])


class Reply(models.Model):
    """A reply's place in its thread, kept by the triggers in migrations/threads.sql.

    It outlives the post, so that a deleted reply leaves a gap and its own replies stay.
    """

    post_id = models.BigIntegerField(primary_key=True)
    parent_id = models.BigIntegerField(db_index=True)
    root_id = models.BigIntegerField()
    depth = models.IntegerField(help_text="1 for a direct reply to the root.")
    created_at = models.DateTimeField()
    likes = models.BigIntegerField(db_default=0, help_text="As of the last refresh.")
    in_thread = models.BooleanField(help_text="The post is visible, or has been replied to.")

    class Meta:
        indexes = [
            models.Index(
                fields=["parent_id", "created_at", "post_id"],
                condition=Q(in_thread=True),
                name="reply_oldest",
            ),
            # Negated, so that one row comparison can go on from the last reply shown.
            models.Index(
                "parent_id",
                -models.F("likes"),
                "post_id",
                condition=Q(in_thread=True),
                name="reply_best",
            ),
        ]

    def __str__(self) -> str:
        return f"Reply {self.post_id} to post {self.parent_id}"


class TaggedPost(models.Model):
    """The index of `Post.tags`, in the order of a tag's list. A trigger keeps it.

    An item's tags are here as `visibility.tag` spells them, so no list steps over another's.
    """

    pk = models.CompositePrimaryKey("post", "tag")
    post = CascadeKey(Post, related_name="+")
    tag = models.CharField()
    created_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["tag", "created_at", "post"], name="tagged_latest")]

    def __str__(self) -> str:
        return f"#{self.tag} on post {self.post_id}"
