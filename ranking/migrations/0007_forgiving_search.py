from pathlib import Path

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0009_unlisted_sources"),
        ("ranking", "0006_trending_and_rings"),
    ]

    operations = [
        # Posts in flight commit first, so each is either indexed by the new triggers or counted as
        # stored. Accounts are locked first, as writers take them.
        migrations.RunSQL("LOCK TABLE feed_user, feed_post IN SHARE MODE"),
        migrations.CreateModel(
            name="Word",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("word", models.CharField(db_collation="C")),
                (
                    "post_id",
                    models.BigIntegerField(
                        help_text="Null once it was edited or deleted.", null=True
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="embedding",
            name="source",
            field=models.CharField(
                db_collation="C", db_default="", help_text="Empty for the community."
            ),
        ),
        migrations.AddField(
            model_name="wording",
            name="scope",
            field=models.CharField(
                db_collation="C", db_default="", help_text="Empty for the community."
            ),
        ),
        migrations.AddIndex(
            model_name="embedding",
            index=models.Index(fields=["source", "id"], name="embedding_by_source"),
        ),
        migrations.AddIndex(
            model_name="wording",
            index=models.Index(fields=["scope", "post_id"], name="wording_by_scope"),
        ),
        migrations.AddIndex(
            model_name="word",
            index=models.Index(fields=["word"], name="word_by_spelling"),
        ),
        migrations.AddIndex(
            model_name="word",
            index=models.Index(fields=["post_id"], name="word_by_post"),
        ),
        migrations.RunSQL([Path(__file__).with_name("forgiving.sql").read_text()]),
    ]
