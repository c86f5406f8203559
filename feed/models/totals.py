"""A profile's totals. The triggers in migrations/totals.sql and `feed.accounts.totals` keep them.

As with a post's counts, writers only append. The tables have no foreign keys for the same reason.
"""

from django.db import models


class Figures(models.Model):
    posts = models.BigIntegerField(db_default=0)
    likes = models.BigIntegerField(db_default=0)
    followers = models.BigIntegerField(db_default=0)
    following = models.BigIntegerField(db_default=0)

    class Meta:
        abstract = True


class AccountTotal(Figures):
    user_id = models.BigIntegerField(primary_key=True)

    def __str__(self) -> str:
        return f"Totals of account {self.user_id}"


class AccountChange(Figures):
    """A change that is not in its account's total yet."""

    user_id = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Change for account {self.user_id}"


class Credit(models.Model):
    """How many of a post's likes are in its author's total."""

    post_id = models.BigIntegerField(primary_key=True)
    author_id = models.BigIntegerField()
    likes = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.likes} likes of post {self.post_id}"


class StaleCredit(models.Model):
    """A post whose likes or visibility changed since its `Credit` was written."""

    post_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Post {self.post_id}"
