"""The truth tables, the ledger that their triggers feed, and the totals folded from it.

The triggers are in migrations/*.sql; docs/counting.md explains the whole.
"""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now

from engagement.keys import CascadeKey


class PackedDays(models.Model):
    """Likes and views by UTC day, for one span of days. migrations/packing.sql has the format."""

    span = models.SmallIntegerField()
    entries = ArrayField(models.IntegerField())

    class Meta:
        abstract = True


# The source of truth


class Like(models.Model):
    user = CascadeKey(settings.AUTH_USER_MODEL, related_name="likes")
    post = CascadeKey("feed.Post", related_name="likes")
    created_at = models.DateTimeField(
        null=True, db_default=Now(), help_text="Empty for a like imported without a date."
    )
    quiet = models.BooleanField(
        null=True, help_text="True if it notifies nobody: it was imported or restored. Else empty."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "post"], name="one_like_each")]
        indexes = [
            models.Index(fields=["post", "id"], name="like_by_post"),
            models.Index(fields=["user", "id"], name="like_by_user"),
        ]

    def __str__(self) -> str:
        return f"Like of post {self.post_id} by account {self.user_id}"


class ParkedLike(models.Model):
    """A suspended account's like, kept out of `Like` so that a count is a plain count of rows."""

    user = CascadeKey(settings.AUTH_USER_MODEL, related_name="parked_likes")
    post = CascadeKey("feed.Post", related_name="parked_likes", db_index=True)
    like_id = models.BigIntegerField(null=True, help_text="Its place among the post's likers.")
    created_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "post"], name="one_parked_each")]

    def __str__(self) -> str:
        return f"Parked like of post {self.post_id} by account {self.user_id}"


class View(models.Model):
    """One viewer's view of a post on one UTC day. It leaves with its post, or for its day's sum."""

    pk = models.CompositePrimaryKey("post", "day", "viewer")
    post = CascadeKey("feed.Post", related_name="views")
    day = models.DateField(db_default=models.Func(template="(now() AT TIME ZONE 'UTC')::date"))
    viewer = models.UUIDField()
    created_at = models.DateTimeField(db_default=Now())
    signed_in = models.BooleanField(db_default=False)

    def __str__(self) -> str:
        return f"View of post {self.post_id} on {self.day}"


class ViewSums(PackedDays):
    """The daily sums of a post's views whose rows were rolled up. They only ever grow."""

    class Origin(models.IntegerChoices):
        """An import compares its views with the sums of those that came the same way."""

        HERE = 0, "Counted here"
        IMPORTED = 1, "Imported from another system, here or by a site that exported them"
        EXPORTED = 2, "Counted by a site that exported them"

    pk = models.CompositePrimaryKey("post", "span", "origin")
    post = CascadeKey("feed.Post", related_name="+")
    origin = models.SmallIntegerField(choices=Origin)

    def __str__(self) -> str:
        return f"View sums of post {self.post_id} in span {self.span}"


class CarriedLikes(models.Model):
    """A like total that was imported without names."""

    post = CascadeKey("feed.Post", related_name="+")
    likes = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post"], name="one_carried_like_total")]

    def __str__(self) -> str:
        return f"{self.likes} likes carried for post {self.post_id}"


class CarriedViews(models.Model):
    """A view total that was imported without rows."""

    post = CascadeKey("feed.Post", related_name="+")
    views = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post"], name="one_carried_total")]

    def __str__(self) -> str:
        return f"{self.views} views carried for post {self.post_id}"


class DailySalt(models.Model):
    """Hashes one day's signed-out viewers, and is deleted once the day is over."""

    day = models.DateField(primary_key=True)
    salt = models.BinaryField()

    def __str__(self) -> str:
        return f"Salt of {self.day}"


# What is derived from it. These tables have no foreign keys, which would break a post's deletion
# and every fold after it, and their numbers are signed because a fold upserts negative changes.


class LedgerEntry(models.Model):
    """A change in a post's counts that no refresh has folded into its totals yet."""

    post_id = models.BigIntegerField(db_index=True)
    hour = models.DateTimeField(null=True, help_text="Of the like or view; empty if unknown.")
    likes = models.BigIntegerField(db_default=0)
    views = models.BigIntegerField(db_default=0)
    signed_in_views = models.BigIntegerField(db_default=0)
    replies = models.BigIntegerField(db_default=0)
    summed_day = models.DateField(null=True, help_text="In place of `hour`, for a view sum.")

    class Meta:
        db_table = "engagement_ledger"

    def __str__(self) -> str:
        changes = f"{self.likes:+} likes, {self.views:+} views, {self.replies:+} replies"
        return f"Post {self.post_id}: {changes}"


class Total(models.Model):
    post_id = models.BigIntegerField(primary_key=True)
    likes = models.BigIntegerField(db_default=0)
    views = models.BigIntegerField(db_default=0)
    replies = models.BigIntegerField(db_default=0)
    folded_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return (
            f"Post {self.post_id}: {self.likes} likes, {self.views} views, {self.replies} replies"
        )


class HourlyTotal(models.Model):
    pk = models.CompositePrimaryKey("post_id", "hour")
    post_id = models.BigIntegerField()
    hour = models.DateTimeField(db_index=True)
    likes = models.BigIntegerField(db_default=0)
    views = models.BigIntegerField(db_default=0)
    signed_in_views = models.BigIntegerField(db_default=0, help_text="Part of `views`.")

    def __str__(self) -> str:
        return f"Post {self.post_id} at {self.hour:%Y-%m-%d %H:00}"


class DailyTotals(PackedDays):
    """A post's totals from before the horizon. Views that were rolled up are in `ViewSums` only."""

    pk = models.CompositePrimaryKey("post_id", "span")
    post_id = models.BigIntegerField()
    first_view_day = models.GeneratedField(
        expression=models.Func(
            "span", "entries", function="engagement_first_view_day", output_field=models.DateField()
        ),
        output_field=models.DateField(null=True),
        db_persist=True,
        db_index=True,
    )

    def __str__(self) -> str:
        return f"Daily totals of post {self.post_id} in span {self.span}"


class Horizon(models.Model):
    """One row: the midnight before which totals are kept by day, and no longer by hour."""

    id = models.BooleanField(primary_key=True, db_default=True)
    hours_since = models.DateTimeField()

    def __str__(self) -> str:
        return f"Hours since {self.hours_since:%Y-%m-%d}"


# Records of the jobs


class Heartbeat(models.Model):
    """When a scheduled job last ran to its end."""

    name = models.CharField(primary_key=True)
    finished_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class ReconcileRun(models.Model):
    class Trigger(models.TextChoices):
        COMMAND = "command"
        BEAT = "beat"
        ADMIN = "admin"

    trigger = models.CharField(choices=Trigger)
    dry_run = models.BooleanField(default=False)
    started_at = models.DateTimeField(auto_now_add=True, db_index=True)
    finished_at = models.DateTimeField(null=True)
    checked = models.BigIntegerField(default=0)
    drifted = models.BigIntegerField(default=0)
    # The post ids after which beat's next run resumes its two passes.
    active_cursor = models.BigIntegerField(default=0)
    rolling_cursor = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Reconcile of {self.started_at:%Y-%m-%d %H:%M:%S}"


class Repair(models.Model):
    """A count that a reconcile found wrong, and what the rows said."""

    class Place(models.TextChoices):
        TOTAL = "total"
        HOURLY = "hourly"
        REDIS = "redis"
        THREAD = "thread"

    run = CascadeKey(ReconcileRun, related_name="repairs", db_index=True)
    post_id = models.BigIntegerField(db_index=True)
    place = models.CharField(choices=Place)
    found_likes = models.BigIntegerField()
    true_likes = models.BigIntegerField()
    found_views = models.BigIntegerField()
    true_views = models.BigIntegerField()
    found_replies = models.BigIntegerField(db_default=0)
    true_replies = models.BigIntegerField(db_default=0)
    hours = models.JSONField(
        default=list, db_default=[], help_text="The first wrong hours, and what each lacked."
    )

    def __str__(self) -> str:
        return f"Repair of post {self.post_id} ({self.place})"
