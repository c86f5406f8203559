from pathlib import Path

import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0003_retired_names"),
        ("importer", "0001_initial"),
        ("moderation", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Restriction",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source",
                        "kind",
                        "external_id",
                        "declared_by",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.CharField(choices=[("user", "User"), ("post", "Post")])),
                ("external_id", models.CharField(max_length=200)),
                (
                    "declared_by",
                    models.CharField(help_text="The source, or the site whose export had the row."),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("deleted", "Deleted"),
                            ("private", "Private"),
                            ("unpublished", "Unpublished"),
                            ("unknown", "Unknown"),
                            ("hidden", "Hidden"),
                        ]
                    ),
                ),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        help_text="The columns that said so.",
                        size=None,
                    ),
                ),
                (
                    "since",
                    models.DateTimeField(
                        help_text="The hidden_at or suspended_at that an import sets. Any other is a moderator's."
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
        migrations.RunSQL(
            [Path(__file__).with_name("earlier_restrictions.sql").read_text()],
            migrations.RunSQL.noop,
        ),
    ]
