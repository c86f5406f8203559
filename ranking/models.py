"""What search and trending derive from posts and counts.

The triggers that keep the search tables in step with posts are in migrations/*.sql.
"""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from engagement.keys import CascadeKey


class Wording(models.Model):
    """The words of a post, written in the same transaction as its text."""

    post_id = models.BigIntegerField(primary_key=True)
    scope = models.CharField(db_default="", db_collation="C", help_text="Empty for the community.")
    words = SearchVectorField()

    class Meta:
        indexes = [
            # Every search reads the index's unsorted pending list, so it is kept short (kilobytes).
            GinIndex(fields=["words"], name="wording_words", gin_pending_list_limit=1024),
            models.Index(fields=["scope", "post_id"], name="wording_by_scope"),
        ]

    def __str__(self) -> str:
        return f"Words of post {self.post_id}"


class PostText(models.Model):
    """A post's text, folded for phrase search. Its index is in migrations/phrases.sql."""

    post_id = models.BigIntegerField(primary_key=True)
    spaced = models.TextField()

    def __str__(self) -> str:
        return f"Text of post {self.post_id}"


class Word(models.Model):
    """A folded word that some post has, after its scope. The same word may have several rows."""

    word = models.CharField(db_collation="C")
    post_id = models.BigIntegerField(null=True, help_text="Null once it was edited or deleted.")

    class Meta:
        indexes = [
            models.Index(fields=["word"], name="word_by_spelling"),
            models.Index(fields=["post_id"], name="word_by_post"),
        ]

    def __str__(self) -> str:
        return self.word


class Reindex(models.Model):
    """While a row exists, the posts up to this id are waiting to be indexed again."""

    up_to = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Posts up to {self.up_to}, waiting to be indexed"


class QueuedPost(models.Model):
    """A post to embed. Each edit adds a row, so it never waits for a job that holds an older."""

    post_id = models.BigIntegerField()
    author_id = models.BigIntegerField(db_default=0)

    class Meta:
        indexes = [models.Index(fields=["author_id", "id"], name="queue_by_author")]

    def __str__(self) -> str:
        return f"Post {self.post_id}, waiting to be embedded"


class Embedding(models.Model):
    """The meaning of a post's passages. Rows are never updated, and commit in order of id."""

    post = CascadeKey("feed.Post", related_name="+")
    source = models.CharField(db_default="", db_collation="C", help_text="Empty for the community.")
    model = models.CharField()
    signatures = models.BinaryField(help_text="For each passage, the sign of each dimension.")
    vectors = models.BinaryField(help_text="For each passage, a signed byte for each dimension.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post"], name="one_embedding_each")]
        indexes = [
            models.Index(fields=["model"], name="embedding_by_model"),
            models.Index(fields=["source", "id"], name="embedding_by_source"),
        ]

    def __str__(self) -> str:
        return f"Embedding of post {self.post_id}"


class ModelDigest(models.Model):
    """The files that a model's name stands for. A host with other files does not use them."""

    model = models.CharField(primary_key=True)
    digest = models.CharField()
    dimensions = models.IntegerField(null=True, help_text="Of its vectors. Empty until needed.")

    def __str__(self) -> str:
        return self.model


class Ranking(models.Model):
    """Trending at one moment. It never changes, so a reader can page through it."""

    computed_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Trending at {self.computed_at:%Y-%m-%d %H:%M:%S}"


class Place(models.Model):
    """A post's place in the community's list or in a source's. An idle source has no rows."""

    pk = models.CompositePrimaryKey("ranking", "source", "position")
    ranking = CascadeKey(Ranking, related_name="places")
    source = models.CharField(db_default="", help_text="Empty for the community.")
    position = models.IntegerField()
    post_id = models.BigIntegerField()
    # What its reason counts. The number is read with the page, so that it is always true.
    by_views = models.BooleanField(db_default=False)
    hours = models.FloatField(db_default=48)

    def __str__(self) -> str:
        return f"{self.position}. Post {self.post_id}"


class Discount(models.Model):
    """How much of a post's score the latest ranking counted. A post with no row counted in full."""

    post_id = models.BigIntegerField(primary_key=True)
    share = models.FloatField()

    def __str__(self) -> str:
        return f"Post {self.post_id} counts for {self.share:.0%}"


class WithdrawnLike(models.Model):
    """When a like that was taken back was first given, so that giving it again gains nothing.

    A trigger writes it. It has no foreign keys, whose locks an unlike would have to wait for.
    """

    pk = models.CompositePrimaryKey("user_id", "post_id")
    user_id = models.BigIntegerField()
    post_id = models.BigIntegerField()
    liked_at = models.DateTimeField()
    withdrawn_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Withdrawn like of post {self.post_id} by account {self.user_id}"


class Ring(models.Model):
    """Accounts that like the same few authors, whom hardly anyone else likes."""

    found_at = models.DateTimeField()
    seen_at = models.DateTimeField(help_text="When the job last found it.")
    # The evidence, from the run that saw the most of it.
    authors = models.IntegerField()
    posts = models.IntegerField()
    likes_inside = models.IntegerField(help_text="From its members, on those posts.")
    likes_outside = models.IntegerField(help_text="From everyone else, on those posts.")

    def __str__(self) -> str:
        return f"Ring {self.pk}"


class RingMember(models.Model):
    user = CascadeKey("feed.User", related_name="+")
    ring = CascadeKey(Ring, related_name="members", db_index=True)
    cleared = models.BooleanField(db_default=False, help_text="A moderator found it innocent.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user"], name="one_ring_each")]

    def __str__(self) -> str:
        return f"Account {self.user_id} in ring {self.ring_id}"


class DiscountedViews(models.Model):
    """How many of a post's views in an hour came from accounts that have since been deleted.

    Trending subtracts them. A row names no account or viewer, and goes when it leaves the window.
    """

    pk = models.CompositePrimaryKey("post_id", "hour")
    post_id = models.BigIntegerField()
    hour = models.DateTimeField()
    views = models.IntegerField()
    viewers = models.IntegerField(help_text="Those whose last view of the post was in this hour.")

    def __str__(self) -> str:
        return f"{self.views} discounted views of post {self.post_id}"


class Standing(models.Model):
    """A post's place in Top: one row for the list of all posts, and one for each of its tags."""

    pk = models.CompositePrimaryKey("post_id", "tag")
    post_id = models.BigIntegerField()
    tag = models.CharField(help_text="Empty in the list of all posts.")
    scope = models.CharField(help_text="The source of an item. Empty for the community.")
    author_id = models.BigIntegerField()
    band = models.SmallIntegerField(help_text="The shortest period that holds it: 0 is the day.")
    leaves_band_at = models.DateTimeField(null=True)
    likes = models.BigIntegerField()
    views = models.BigIntegerField()

    class Meta:
        indexes = [
            *(
                models.Index(fields=[owner, "tag", "band", by, "post_id"], name=f"top_{owner}_{by}")
                for owner in ("scope", "author_id")
                for by in ("likes", "views")
            ),
            models.Index(
                fields=["leaves_band_at"],
                condition=models.Q(tag="", leaves_band_at__isnull=False),
                name="top_ageing",
            ),
        ]

    def __str__(self) -> str:
        return f"Post {self.post_id}: {self.likes} likes, {self.views} views"


class StaleStanding(models.Model):
    """A post whose place in Top may have changed. Triggers add these, and never wait."""

    post_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Post {self.post_id}, waiting for its place in Top"


class Shortlist(models.Model):
    """The posts that For you chooses from, and what is the same about them for every reader."""

    scope = models.CharField(primary_key=True, help_text="A source, or empty for the community.")
    computed_at = models.DateTimeField()
    posts = models.JSONField()

    def __str__(self) -> str:
        return f"Shortlist of {self.scope or 'the community'}"
