from pathlib import Path

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0005_conversation"),
        ("images", "0001_initial"),
        ("importer", "0002_restrictions"),
    ]

    operations = [
        migrations.AlterField(
            model_name="retraction",
            name="kind",
            field=models.CharField(
                choices=[
                    ("like", "Like"),
                    ("follow", "Follow"),
                    ("mute", "Mute"),
                    ("block", "Block"),
                    ("avatar", "Avatar"),
                    ("image", "Image"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="retraction",
            name="target_id",
            field=models.BigIntegerField(help_text="The post, or the account, that it was of."),
        ),
        migrations.CreateModel(
            name="Gap",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source",
                        "external_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("external_id", models.CharField(max_length=200)),
                ("post_id", models.BigIntegerField(unique=True)),
                (
                    "unsettled",
                    models.BooleanField(
                        db_default=False,
                        help_text="It was filled or moved, and its thread is not corrected yet.",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="feed.source",
                    ),
                ),
            ],
        ),
        migrations.RunSQL([Path(__file__).with_name("conversation.sql").read_text()]),
    ]
