"""What statistics are read from, all of it derived. Triggers fill the queues, and `tally` the rest.

A *subject* is what posts are added up by. Its key is `author/ID`, `site/SCOPE` or `tag:SCOPE/NAME`,
where the scope is a source's name, or empty for the community. As in `engagement`, nothing here has
a foreign key.
"""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.db.models.expressions import Combinable
from django.db.models.functions import Collate

SORTS = ("likes", "views", "replies")


def _ranked(name: str, within: str, tie: Combinable) -> list[models.Index]:
    """For each of SORTS, an index of the rows that have any."""
    return [
        models.Index(within, by, tie, condition=Q((f"{by}__gt", 0)), name=f"{name}_by_{by}")
        for by in SORTS
    ]


class Figures(models.Model):
    likes = models.BigIntegerField(db_default=0)
    views = models.BigIntegerField(db_default=0)
    member_views = models.BigIntegerField(db_default=0, help_text="Part of `views`.")
    replies = models.IntegerField(db_default=0)
    followers = models.IntegerField(db_default=0)
    signups = models.IntegerField(db_default=0)

    class Meta:
        abstract = True


class Lifetime(models.Model):
    """No range holds more than these totals, so a table can stop reading once they get small."""

    likes = models.BigIntegerField()
    views = models.BigIntegerField()
    replies = models.BigIntegerField()
    first_day = models.DateField(null=True, help_text="Nothing happened before it.")
    last_day = models.DateField(null=True, help_text="Or after it.")

    class Meta:
        abstract = True


# The queues


class Change(Figures):
    """What happened to a post, or directly to a subject, and is in no sum yet."""

    post_id = models.BigIntegerField(null=True, db_index=True)
    subject = models.CharField(null=True)  # noqa: DJ001
    hour = models.DateTimeField(null=True, help_text="Empty if it has no date.")

    def __str__(self) -> str:
        return f"Change for {self.subject or self.post_id}"


class StalePost(models.Model):
    """A post that may have come, gone or changed subjects since its `CountedPost` was written."""

    post_id = models.BigIntegerField()
    repaired = models.BooleanField(db_default=False, help_text="Reconcile found it wrong.")

    def __str__(self) -> str:
        return f"Post {self.post_id}"


# What they are added to


class CountedPost(Lifetime):
    """A visible post, and the subjects that its numbers are part of."""

    post_id = models.BigIntegerField(primary_key=True)
    author_id = models.BigIntegerField(null=True, help_text="Empty for an item.")
    root_id = models.BigIntegerField(null=True, help_text="For a reply, its thread's first post.")
    created_at = models.DateTimeField()
    scope = models.CharField()
    subjects = ArrayField(models.CharField())

    class Meta:
        indexes = [
            GinIndex(fields=["subjects"], name="counted_by_subject", gin_pending_list_limit=64),
            *(
                models.Index(fields=["author_id", by, "post_id"], name=f"author_posts_by_{by}")
                for by in SORTS
            ),
            *_ranked("site_posts", "scope", models.F("post_id")),
        ]

    def __str__(self) -> str:
        return f"Post {self.post_id}"


class ReplyTotal(models.Model):
    """The visible replies of one hour in the thread that a post began."""

    pk = models.CompositePrimaryKey("post_id", "hour")
    post_id = models.BigIntegerField()
    hour = models.DateTimeField()
    replies = models.IntegerField()

    def __str__(self) -> str:
        return f"Replies to post {self.post_id} at {self.hour:%Y-%m-%d %H:00}"


class Subject(Lifetime):
    key = models.CharField(primary_key=True)
    kind = models.CharField(help_text="The key up to its first slash.")
    size = models.BigIntegerField(help_text="About how many rows its posts' own history takes.")
    summed = models.BooleanField(
        db_default=False, help_text="It is large, so `Sum` has its posts' numbers."
    )
    stale = models.BooleanField(db_default=False, help_text="It waits to be counted again.")

    class Meta:
        # Python merges the batches of a table, so ties are in the order that it sorts text in.
        indexes = _ranked("subjects", "kind", Collate("key", "C"))

    def __str__(self) -> str:
        return self.key


class Sum(Figures):
    """A subject's day, or one of its recent hours. Followers and sign-ups are always here."""

    pk = models.CompositePrimaryKey("subject", "hourly", "start")
    posts = models.IntegerField(db_default=0)
    start = models.DateTimeField(help_text="Minus infinity for what has no date.")
    hourly = models.BooleanField()
    subject = models.CharField()

    class Meta:
        indexes = [models.Index(fields=["start"], condition=Q(hourly=True), name="sum_by_hour")]

    def __str__(self) -> str:
        return f"Sum for {self.subject}"


class ActiveDay(models.Model):
    """How many accounts liked, posted or replied on one day."""

    pk = models.CompositePrimaryKey("scope", "day")
    scope = models.CharField()
    day = models.DateField()
    members = models.IntegerField(db_default=0)
    changes = models.BigIntegerField(help_text="Above zero while it waits to be counted again.")

    def __str__(self) -> str:
        return f"{self.members} active on {self.day}"
