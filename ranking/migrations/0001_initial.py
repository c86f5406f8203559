from pathlib import Path

import django.contrib.postgres.indexes
import django.contrib.postgres.search
from django.db import migrations, models

from engagement.keys import CascadeKey, cascade

DROP_FUNCTIONS = """
DROP FUNCTION ranking_index_added, ranking_index_edited, ranking_forget, ranking_post_words,
    ranking_words, ranking_unspaced_run, ranking_unpunctuated, ranking_fold,
    ranking_without_pileups, ranking_is_ascii
    CASCADE;
DROP TEXT SEARCH DICTIONARY ranking_stem CASCADE
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("engagement", "0001_initial"),
        ("feed", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="QueuedPost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post_id", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Ranking",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("computed_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Place",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "ranking",
                        "position",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("position", models.IntegerField()),
                ("post_id", models.BigIntegerField()),
                ("reason", models.CharField()),
                (
                    "ranking",
                    CascadeKey(db_index=False, related_name="places", to="ranking.ranking"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Wording",
            fields=[
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("words", django.contrib.postgres.search.SearchVectorField()),
            ],
            options={
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["words"], gin_pending_list_limit=1024, name="wording_words"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField()),
                (
                    "signatures",
                    models.BinaryField(help_text="For each passage, the sign of each dimension."),
                ),
                (
                    "vectors",
                    models.BinaryField(
                        help_text="For each passage, a signed byte for each dimension."
                    ),
                ),
                ("post", CascadeKey(db_index=False, related_name="+", to="feed.post")),
            ],
            options={
                "indexes": [models.Index(fields=["model"], name="embedding_by_model")],
                "constraints": [
                    models.UniqueConstraint(fields=("post",), name="one_embedding_each")
                ],
            },
        ),
        cascade("ranking_embedding", "post_id", "feed_post"),
        cascade("ranking_place", "ranking_id", "ranking_ranking"),
        migrations.RunSQL([Path(__file__).with_name("indexing.sql").read_text()], DROP_FUNCTIONS),
    ]
