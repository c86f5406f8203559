"""Tells Django of the constraints that the initial migration made in SQL. No table changes."""

from django.db import migrations

from engagement.keys import Cascade

KEYS = [
    ("embedding", "post", "ranking_embedding_post_id_fk"),
    ("place", "ranking", "ranking_place_ranking_id_fk"),
]


class Migration(migrations.Migration):
    dependencies = [("ranking", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AddConstraint(model, Cascade(field=field, name=name))
                for model, field, name in KEYS
            ]
        )
    ]
