"""Tells Django of the constraints that the initial migration made in SQL. No table changes."""

from django.db import migrations

from engagement.keys import Cascade

KEYS = [
    ("apitoken", "user", "feed_apitoken_user_id_fk"),
    ("follow", "follower", "feed_follow_follower_id_fk"),
    ("follow", "followed", "feed_follow_followed_id_fk"),
    ("idempotencykey", "user", "feed_idempotencykey_user_id_fk"),
    ("post", "author", "feed_post_author_id_fk"),
]


class Migration(migrations.Migration):
    dependencies = [("feed", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AddConstraint(model, Cascade(field=field, name=name))
                for model, field, name in KEYS
            ]
        )
    ]
