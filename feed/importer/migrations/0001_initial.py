from pathlib import Path

from django.db import migrations, models

import feed.importer.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("engagement", "0001_initial"), ("feed", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("only", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("name", models.CharField(default=feed.importer.models._new_name)),
            ],
        ),
        migrations.CreateModel(
            name="Retraction",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "user_id",
                        "target_id",
                        "kind",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("user_id", models.BigIntegerField()),
                (
                    "target_id",
                    models.BigIntegerField(help_text="The liked post, or the followed account."),
                ),
                ("kind", models.CharField(choices=[("like", "Like"), ("follow", "Follow")])),
            ],
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("retractions.sql").read_text()],
            "DROP FUNCTION importer_retract_likes, importer_retract_follows CASCADE",
        ),
    ]
