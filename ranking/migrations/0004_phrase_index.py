from pathlib import Path

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ranking", "0003_discounted_views"),
    ]

    operations = [
        # Posts in flight commit first, so each is either indexed by the new triggers or counted as
        # stored. Nothing below reads the posts, so the lock is brief.
        migrations.RunSQL("LOCK TABLE feed_post IN SHARE MODE"),
        migrations.CreateModel(
            name="PostText",
            fields=[
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("spaced", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Reindex",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("up_to", models.BigIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="queuedpost",
            name="author_id",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddIndex(
            model_name="queuedpost",
            index=models.Index(fields=["author_id", "id"], name="queue_by_author"),
        ),
        migrations.RunSQL([Path(__file__).with_name("phrases.sql").read_text()]),
    ]
