from pathlib import Path

import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("feed", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("hide", "Hid"),
                            ("restore", "Restored"),
                            ("bar", "Kept out of trending"),
                            ("unbar", "Allowed to trend"),
                            ("dismiss", "Dismissed reports"),
                            ("clear", "Cleared of suspicion"),
                            ("reconcile", "Reconciled"),
                            ("delete-post", "Deleted post"),
                            ("suspend", "Suspended"),
                            ("unsuspend", "Undid suspension"),
                            ("delete-account", "Deleted account"),
                            ("appoint", "Made moderator"),
                            ("demote", "Removed as moderator"),
                            ("create", "Created"),
                            ("edit", "Edited"),
                        ]
                    ),
                ),
                ("moderator_id", models.BigIntegerField()),
                ("moderator_name", models.CharField()),
                ("reason", models.TextField()),
                ("size", models.IntegerField(help_text="How many posts or accounts it changed.")),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Watermark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("like_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("report_count", models.IntegerField(db_default=0)),
                (
                    "opened_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=True, related_name="cases", to="feed.post"),
                ),
                (
                    "closed_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="moderation.decision",
                    ),
                ),
            ],
            options={
                "verbose_name": "reported post",
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("hide", "Hid"),
                            ("restore", "Restored"),
                            ("bar", "Kept out of trending"),
                            ("unbar", "Allowed to trend"),
                            ("dismiss", "Dismissed reports"),
                            ("clear", "Cleared of suspicion"),
                            ("reconcile", "Reconciled"),
                            ("delete-post", "Deleted post"),
                            ("suspend", "Suspended"),
                            ("unsuspend", "Undid suspension"),
                            ("delete-account", "Deleted account"),
                            ("appoint", "Made moderator"),
                            ("demote", "Removed as moderator"),
                            ("create", "Created"),
                            ("edit", "Edited"),
                        ]
                    ),
                ),
                ("moderator_id", models.BigIntegerField()),
                ("post_id", models.BigIntegerField(null=True)),
                (
                    "account_id",
                    models.BigIntegerField(help_text="The account, or the post's author."),
                ),
                (
                    "label",
                    models.CharField(help_text="What the post or account was called at the time."),
                ),
                (
                    "decision",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="entries", to="moderation.decision"
                    ),
                ),
                (
                    "replaced",
                    models.JSONField(
                        help_text="By field, what an edit of a post replaced.", null=True
                    ),
                ),
            ],
            options={
                "verbose_name": "log entry",
                "verbose_name_plural": "log",
            },
        ),
        migrations.CreateModel(
            name="PendingAccount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "account",
                    engagement.keys.CascadeKey(
                        db_index=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("pending", models.BooleanField(default=True)),
                ("counted_at", models.DateTimeField(null=True)),
                ("likes", models.BigIntegerField(null=True)),
                ("views", models.BigIntegerField(null=True)),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=False, related_name="+", to="feed.post"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.CharField(max_length=500)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "case",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="reports", to="moderation.case"
                    ),
                ),
                (
                    "reporter",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Burst",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_like_id", models.BigIntegerField()),
                ("last_like_id", models.BigIntegerField()),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField()),
                (
                    "new_likes",
                    models.IntegerField(help_text="From new accounts, and still counted."),
                ),
                ("other_likes", models.IntegerField()),
                (
                    "median_age",
                    models.DurationField(help_text="Of the new accounts, when they liked."),
                ),
                (
                    "signup_span",
                    models.DurationField(help_text="From the first of their sign-ups to the last."),
                ),
                (
                    "counted_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("cleared", models.BooleanField(db_default=False)),
                (
                    "post",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="bursts", to="feed.post"
                    ),
                ),
            ],
            options={
                "verbose_name": "suspicious post",
                "indexes": [
                    models.Index(
                        condition=models.Q(("cleared", False)),
                        fields=["new_likes", "id"],
                        name="burst_queue",
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("post",), name="one_burst_each")],
            },
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("closed_by", None)),
                fields=["report_count", "id"],
                name="case_queue",
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_by", None)), fields=("post",), name="one_open_case"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["decision", "id"], name="entry_by_decision"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["kind", "id"], name="entry_by_kind"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["moderator_id", "id"], name="entry_by_moderator"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["post_id", "id"], name="entry_by_post"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["account_id", "id"], name="entry_by_account"),
        ),
        migrations.AddIndex(
            model_name="recount",
            index=models.Index(
                condition=models.Q(("pending", True)), fields=["id"], name="recount_pending"
            ),
        ),
        migrations.AddConstraint(
            model_name="recount",
            constraint=models.UniqueConstraint(fields=("post",), name="one_recount_each"),
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(fields=["case", "id"], name="report_by_case"),
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(fields=["reporter", "id"], name="report_by_reporter"),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.UniqueConstraint(fields=("reporter", "case"), name="one_report_each"),
        ),
        engagement.keys.cascade("moderation_entry", "decision_id", "moderation_decision"),
        engagement.keys.cascade("moderation_case", "post_id", "feed_post"),
        engagement.keys.cascade("moderation_report", "case_id", "moderation_case"),
        engagement.keys.cascade("moderation_report", "reporter_id", "feed_user"),
        engagement.keys.cascade("moderation_burst", "post_id", "feed_post"),
        engagement.keys.cascade("moderation_pendingaccount", "account_id", "feed_user"),
        engagement.keys.cascade("moderation_recount", "post_id", "feed_post"),
        migrations.RunSQL(
            [Path(__file__).with_name("upkeep.sql").read_text()],
            "DROP FUNCTION moderation_forget_replaced, moderation_uncount_reports CASCADE",
        ),
    ]
