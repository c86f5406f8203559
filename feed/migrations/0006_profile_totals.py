from pathlib import Path

import django.contrib.postgres.indexes
import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("feed", "0005_conversation"),
    ]

    operations = [
        migrations.CreateModel(
            name="AccountChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("posts", models.BigIntegerField(db_default=0)),
                ("likes", models.BigIntegerField(db_default=0)),
                ("followers", models.BigIntegerField(db_default=0)),
                ("following", models.BigIntegerField(db_default=0)),
                ("user_id", models.BigIntegerField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AccountTotal",
            fields=[
                ("posts", models.BigIntegerField(db_default=0)),
                ("likes", models.BigIntegerField(db_default=0)),
                ("followers", models.BigIntegerField(db_default=0)),
                ("following", models.BigIntegerField(db_default=0)),
                ("user_id", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Credit",
            fields=[
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("author_id", models.BigIntegerField()),
                ("likes", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="StaleCredit",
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
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.text.Upper("display_name"), name="text_pattern_ops"
                ),
                name="user_by_display_name",
            ),
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("totals.sql").read_text()],
            "DROP FUNCTION feed_total_new_posts, feed_total_post, feed_total_likes, feed_total_follows, feed_total_follower CASCADE",
        ),
    ]
