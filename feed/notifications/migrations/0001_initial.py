from pathlib import Path

import django.contrib.postgres.fields
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("engagement", "0003_is_parked"),
        ("feed", "0005_conversation"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ConfirmationMail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("user_id", models.BigIntegerField(db_index=True)),
                (
                    "mailbox",
                    models.CharField(db_index=True, help_text="A keyed hash of the address."),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LikeRange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("after", models.BigIntegerField()),
                (
                    "through",
                    models.BigIntegerField(
                        help_text="Empty for all likes still to come.", null=True
                    ),
                ),
                (
                    "writers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(),
                        default=list,
                        help_text="The open transactions that may add to it.",
                        size=None,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PendingEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recipient_id", models.BigIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("like", "Like"),
                            ("reply", "Reply"),
                            ("mention", "Mention"),
                            ("follow", "Follow"),
                            ("moderation", "Moderation"),
                        ]
                    ),
                ),
                ("about_id", models.BigIntegerField(help_text="The notification's post.")),
                ("actor_id", models.BigIntegerField()),
                ("post_id", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Recheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "of",
                    models.CharField(
                        choices=[
                            ("actor", "Actor"),
                            ("post", "Post"),
                            ("likes", "Likes"),
                            ("mutes", "Mutes"),
                        ]
                    ),
                ),
                ("key", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("notification_id", models.BigIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("like", "Like"),
                            ("reply", "Reply"),
                            ("mention", "Mention"),
                            ("follow", "Follow"),
                            ("moderation", "Moderation"),
                        ]
                    ),
                ),
                ("actor_id", models.BigIntegerField()),
                (
                    "post_id",
                    models.BigIntegerField(
                        help_text="The reply, or the post that is liked or mentions."
                    ),
                ),
                (
                    "counted",
                    models.BooleanField(
                        db_default=True, help_text="False once it is seen to be undone."
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("counted", True)),
                        fields=["notification_id", "id"],
                        name="event_counted",
                    ),
                    models.Index(
                        condition=models.Q(("kind", "like"), _negated=True),
                        fields=["actor_id"],
                        name="event_by_actor",
                    ),
                    models.Index(
                        condition=models.Q(("kind", "like"), _negated=True),
                        fields=["post_id"],
                        name="event_by_post",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("notification_id", "actor_id", "post_id"), name="one_event_each"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Notification",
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
                            ("like", "Like"),
                            ("reply", "Reply"),
                            ("mention", "Mention"),
                            ("follow", "Follow"),
                            ("moderation", "Moderation"),
                        ]
                    ),
                ),
                ("post_id", models.BigIntegerField(db_default=0)),
                (
                    "count",
                    models.BigIntegerField(db_default=1, help_text="As of the job's last run."),
                ),
                (
                    "position",
                    models.BigIntegerField(
                        db_default=models.Func(template="nextval('notifications_event_id_seq')"),
                        help_text="Its newest event's id. A decision takes a number from the same sequence.",
                    ),
                ),
                (
                    "read_through",
                    models.BigIntegerField(db_default=0, help_text="Later events are unread."),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), db_index=True
                    ),
                ),
                ("summary", models.CharField(db_default="", help_text="What a moderator decided.")),
                (
                    "message",
                    models.TextField(db_default="", help_text="The moderator's own words."),
                ),
                (
                    "recipient",
                    engagement.keys.CascadeKey(
                        db_index=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("count__gt", 0)),
                        fields=["recipient", "position"],
                        name="notification_list",
                    ),
                    models.Index(
                        condition=models.Q(
                            ("count__gt", 0), ("position__gt", models.F("read_through"))
                        ),
                        fields=["recipient", "position"],
                        name="notification_unread",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("kind", "moderation"), _negated=True),
                        fields=("post_id", "kind", "recipient"),
                        name="one_notification_each",
                    ),
                    engagement.keys.Cascade(
                        field="recipient", name="notifications_notification_recipient_id_fk"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.EmailField(max_length=254)),
                (
                    "origin",
                    models.CharField(
                        help_text="Where it was asked for, for a site with no set address."
                    ),
                ),
                ("confirmed", models.BooleanField(default=False)),
                (
                    "mailed_through",
                    models.BigIntegerField(default=0, help_text="A notification's position."),
                ),
                ("mailed_at", models.DateTimeField(null=True)),
                (
                    "user",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user",), name="one_subscription_each"),
                    engagement.keys.Cascade(
                        field="user", name="notifications_subscription_user_id_fk"
                    ),
                ],
            },
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("rechecks.sql").read_text()],
            "DROP FUNCTION notifications_recheck, notifications_recheck_likes CASCADE",
        ),
    ]
