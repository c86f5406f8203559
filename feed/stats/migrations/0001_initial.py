from pathlib import Path

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("engagement", "0006_days"), ("feed", "0011_community_indexes")]

    operations = [
        migrations.CreateModel(
            name="ActiveDay",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "scope",
                        "day",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("scope", models.CharField()),
                ("day", models.DateField()),
                ("members", models.IntegerField(db_default=0)),
                (
                    "changes",
                    models.BigIntegerField(
                        help_text="Above zero while it waits to be counted again."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("likes", models.BigIntegerField(db_default=0)),
                ("views", models.BigIntegerField(db_default=0)),
                (
                    "member_views",
                    models.BigIntegerField(db_default=0, help_text="Part of `views`."),
                ),
                ("replies", models.IntegerField(db_default=0)),
                ("followers", models.IntegerField(db_default=0)),
                ("signups", models.IntegerField(db_default=0)),
                ("post_id", models.BigIntegerField(db_index=True, null=True)),
                ("subject", models.CharField(null=True)),
                ("hour", models.DateTimeField(help_text="Empty if it has no date.", null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ReplyTotal",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post_id",
                        "hour",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("post_id", models.BigIntegerField()),
                ("hour", models.DateTimeField()),
                ("replies", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="StalePost",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post_id", models.BigIntegerField()),
                (
                    "repaired",
                    models.BooleanField(db_default=False, help_text="Reconcile found it wrong."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CountedPost",
            fields=[
                ("likes", models.BigIntegerField()),
                ("views", models.BigIntegerField()),
                ("replies", models.BigIntegerField()),
                ("first_day", models.DateField(help_text="Nothing happened before it.", null=True)),
                ("last_day", models.DateField(help_text="Or after it.", null=True)),
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("author_id", models.BigIntegerField(help_text="Empty for an item.", null=True)),
                (
                    "root_id",
                    models.BigIntegerField(
                        help_text="For a reply, its thread's first post.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("scope", models.CharField()),
                (
                    "subjects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(), size=None
                    ),
                ),
            ],
            options={
                "indexes": [
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["subjects"], gin_pending_list_limit=64, name="counted_by_subject"
                    ),
                    models.Index(
                        fields=["author_id", "likes", "post_id"], name="author_posts_by_likes"
                    ),
                    models.Index(
                        fields=["author_id", "views", "post_id"], name="author_posts_by_views"
                    ),
                    models.Index(
                        fields=["author_id", "replies", "post_id"], name="author_posts_by_replies"
                    ),
                    models.Index(
                        models.F("scope"),
                        models.F("likes"),
                        models.F("post_id"),
                        condition=models.Q(("likes__gt", 0)),
                        name="site_posts_by_likes",
                    ),
                    models.Index(
                        models.F("scope"),
                        models.F("views"),
                        models.F("post_id"),
                        condition=models.Q(("views__gt", 0)),
                        name="site_posts_by_views",
                    ),
                    models.Index(
                        models.F("scope"),
                        models.F("replies"),
                        models.F("post_id"),
                        condition=models.Q(("replies__gt", 0)),
                        name="site_posts_by_replies",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Subject",
            fields=[
                ("likes", models.BigIntegerField()),
                ("views", models.BigIntegerField()),
                ("replies", models.BigIntegerField()),
                ("first_day", models.DateField(help_text="Nothing happened before it.", null=True)),
                ("last_day", models.DateField(help_text="Or after it.", null=True)),
                ("key", models.CharField(primary_key=True, serialize=False)),
                ("kind", models.CharField(help_text="The key up to its first slash.")),
                (
                    "size",
                    models.BigIntegerField(
                        help_text="About how many rows its posts' own history takes."
                    ),
                ),
                (
                    "summed",
                    models.BooleanField(
                        db_default=False, help_text="It is large, so `Sum` has its posts' numbers."
                    ),
                ),
                (
                    "stale",
                    models.BooleanField(
                        db_default=False, help_text="It waits to be counted again."
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("kind"),
                        models.F("likes"),
                        django.db.models.functions.comparison.Collate("key", "C"),
                        condition=models.Q(("likes__gt", 0)),
                        name="subjects_by_likes",
                    ),
                    models.Index(
                        models.F("kind"),
                        models.F("views"),
                        django.db.models.functions.comparison.Collate("key", "C"),
                        condition=models.Q(("views__gt", 0)),
                        name="subjects_by_views",
                    ),
                    models.Index(
                        models.F("kind"),
                        models.F("replies"),
                        django.db.models.functions.comparison.Collate("key", "C"),
                        condition=models.Q(("replies__gt", 0)),
                        name="subjects_by_replies",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Sum",
            fields=[
                ("likes", models.BigIntegerField(db_default=0)),
                ("views", models.BigIntegerField(db_default=0)),
                (
                    "member_views",
                    models.BigIntegerField(db_default=0, help_text="Part of `views`."),
                ),
                ("replies", models.IntegerField(db_default=0)),
                ("followers", models.IntegerField(db_default=0)),
                ("signups", models.IntegerField(db_default=0)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "subject",
                        "hourly",
                        "start",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("posts", models.IntegerField(db_default=0)),
                ("start", models.DateTimeField(help_text="Minus infinity for what has no date.")),
                ("hourly", models.BooleanField()),
                ("subject", models.CharField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("hourly", True)), fields=["start"], name="sum_by_hour"
                    )
                ],
            },
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("queues.sql").read_text()],
            "DROP FUNCTION stats_queue_folded, stats_queue_repaired, stats_queue_posts, stats_queue_post, stats_queue_follows, stats_queue_follower, stats_queue_accounts, stats_queue_account, stats_signup CASCADE",
        ),
    ]
