"""Tells Django of the constraints that the initial migration made in SQL. No table changes."""

from django.db import migrations

from engagement.keys import Cascade

KEYS = [
    ("carriedviews", "post", "engagement_carriedviews_post_id_fk"),
    ("like", "user", "engagement_like_user_id_fk"),
    ("like", "post", "engagement_like_post_id_fk"),
    ("parkedlike", "user", "engagement_parkedlike_user_id_fk"),
    ("parkedlike", "post", "engagement_parkedlike_post_id_fk"),
    ("repair", "run", "engagement_repair_run_id_fk"),
    ("view", "post", "engagement_view_post_id_fk"),
]


class Migration(migrations.Migration):
    dependencies = [("engagement", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AddConstraint(model, Cascade(field=field, name=name))
                for model, field, name in KEYS
            ]
        )
    ]
