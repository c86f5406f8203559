from pathlib import Path

import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

from engagement.keys import CascadeKey, cascade

DROP_FUNCTIONS = """
DROP FUNCTION engagement_hour, engagement_live, engagement_count_likes, engagement_count_views,
    engagement_count_carried, engagement_refuse_update, engagement_keep_views,
    engagement_refuse_inactive CASCADE
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("feed", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="DailySalt",
            fields=[
                ("day", models.DateField(primary_key=True, serialize=False)),
                ("salt", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(primary_key=True, serialize=False)),
                ("finished_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="HourlyTotal",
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
                ("hour", models.DateTimeField(db_index=True)),
                ("likes", models.BigIntegerField(db_default=0)),
                ("views", models.BigIntegerField(db_default=0)),
                (
                    "signed_in_views",
                    models.BigIntegerField(db_default=0, help_text="Part of `views`."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post_id", models.BigIntegerField(db_index=True)),
                (
                    "hour",
                    models.DateTimeField(
                        help_text="Of the like or view; empty if unknown.", null=True
                    ),
                ),
                ("likes", models.BigIntegerField(db_default=0)),
                ("views", models.BigIntegerField(db_default=0)),
                ("signed_in_views", models.BigIntegerField(db_default=0)),
            ],
            options={
                "db_table": "engagement_ledger",
            },
        ),
        migrations.CreateModel(
            name="ReconcileRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[("command", "Command"), ("beat", "Beat"), ("admin", "Admin")]
                    ),
                ),
                ("dry_run", models.BooleanField(default=False)),
                ("started_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("checked", models.BigIntegerField(default=0)),
                ("drifted", models.BigIntegerField(default=0)),
                ("active_cursor", models.BigIntegerField(default=0)),
                ("rolling_cursor", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Total",
            fields=[
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("likes", models.BigIntegerField(db_default=0)),
                ("views", models.BigIntegerField(db_default=0)),
                (
                    "folded_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Repair",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post_id", models.BigIntegerField(db_index=True)),
                (
                    "place",
                    models.CharField(
                        choices=[("total", "Total"), ("hourly", "Hourly"), ("redis", "Redis")]
                    ),
                ),
                ("found_likes", models.BigIntegerField()),
                ("true_likes", models.BigIntegerField()),
                ("found_views", models.BigIntegerField()),
                ("true_views", models.BigIntegerField()),
                (
                    "run",
                    CascadeKey(db_index=True, related_name="repairs", to="engagement.reconcilerun"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="View",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post",
                        "day",
                        "viewer",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "day",
                    models.DateField(
                        db_default=models.Func(template="(now() AT TIME ZONE 'UTC')::date")
                    ),
                ),
                ("viewer", models.UUIDField()),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("signed_in", models.BooleanField(db_default=False)),
                ("post", CascadeKey(db_index=False, related_name="views", to="feed.post")),
            ],
        ),
        migrations.CreateModel(
            name="CarriedViews",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("views", models.PositiveBigIntegerField()),
                ("post", CascadeKey(db_index=False, related_name="+", to="feed.post")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("post",), name="one_carried_total")
                ],
            },
        ),
        migrations.CreateModel(
            name="Like",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        help_text="Empty for a like imported without a date.",
                        null=True,
                    ),
                ),
                ("post", CascadeKey(db_index=False, related_name="likes", to="feed.post")),
                (
                    "user",
                    CascadeKey(db_index=False, related_name="likes", to=settings.AUTH_USER_MODEL),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["post", "id"], name="like_by_post"),
                    models.Index(fields=["user", "id"], name="like_by_user"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("user", "post"), name="one_like_each")
                ],
            },
        ),
        migrations.CreateModel(
            name="ParkedLike",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "like_id",
                    models.BigIntegerField(
                        help_text="Its place among the post's likers.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(null=True)),
                ("post", CascadeKey(db_index=True, related_name="parked_likes", to="feed.post")),
                (
                    "user",
                    CascadeKey(
                        db_index=False, related_name="parked_likes", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "post"), name="one_parked_each")
                ],
            },
        ),
        cascade("engagement_like", "user_id", "feed_user"),
        cascade("engagement_like", "post_id", "feed_post"),
        cascade("engagement_parkedlike", "user_id", "feed_user"),
        cascade("engagement_parkedlike", "post_id", "feed_post"),
        cascade("engagement_view", "post_id", "feed_post"),
        cascade("engagement_carriedviews", "post_id", "feed_post"),
        cascade("engagement_repair", "run_id", "engagement_reconcilerun"),
        migrations.RunSQL([Path(__file__).with_name("counting.sql").read_text()], DROP_FUNCTIONS),
    ]
