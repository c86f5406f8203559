import uuid
from pathlib import Path

import django.contrib.postgres.indexes
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

import feed.models
from engagement.keys import CascadeKey, cascade


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                ("external_id", models.CharField(blank=True, max_length=200, null=True)),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "That username is taken."},
                        max_length=40,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9_][A-Za-z0-9_.-]*\\Z",
                                "Use only the letters a to z, digits and _ . -, and do not start with . or -.",
                            )
                        ],
                    ),
                ),
                (
                    "display_name",
                    models.CharField(blank=True, db_default="", default="", max_length=80),
                ),
                ("bio", models.TextField(blank=True, db_default="", default="", max_length=500)),
                ("email", models.EmailField(blank=True, db_default="", default="", max_length=254)),
                ("is_staff", models.BooleanField(db_default=False, default=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("suspended_at", models.DateTimeField(blank=True, null=True)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "is_active",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Q(
                            ("deleted_at__isnull", True), ("suspended_at__isnull", True)
                        ),
                        output_field=models.BooleanField(),
                    ),
                ),
                (
                    "viewer_key",
                    models.UUIDField(
                        db_default=models.Func(function="gen_random_uuid"),
                        default=uuid.uuid4,
                        editable=False,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="feed.source",
                    ),
                ),
            ],
            managers=[
                ("objects", feed.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BinaryField(unique=True)),
                ("hint", models.CharField(help_text="How the token starts.", max_length=8)),
                ("name", models.CharField(blank=True, max_length=80)),
                (
                    "service",
                    models.BooleanField(
                        default=False, help_text="May relay events for any account."
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "user",
                    CascadeKey(db_index=True, related_name="tokens", to=settings.AUTH_USER_MODEL),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "source",
                        "kind",
                        "external_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.CharField(choices=[("user", "User"), ("post", "Post")])),
                ("external_id", models.CharField(max_length=200)),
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
        migrations.CreateModel(
            name="Follow",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "follower",
                        "followed",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "followed",
                    CascadeKey(
                        db_index=True, related_name="followers", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "follower",
                    CascadeKey(db_index=False, related_name="follows", to=settings.AUTH_USER_MODEL),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("follower", models.F("followed")), _negated=True),
                        name="no_self_follow",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=255)),
                (
                    "fingerprint",
                    models.BinaryField(help_text="A hash of what was sent with the key."),
                ),
                ("post_id", models.BigIntegerField(null=True)),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), db_index=True
                    ),
                ),
                ("user", CascadeKey(db_index=False, related_name="+", to=settings.AUTH_USER_MODEL)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "key"), name="one_use_per_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="Post",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(blank=True, max_length=200, null=True)),
                ("title", models.CharField(blank=True, db_default="", default="", max_length=300)),
                ("body", models.TextField(blank=True, db_default="", default="", max_length=30000)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("edited_at", models.DateTimeField(blank=True, null=True)),
                ("hidden_at", models.DateTimeField(blank=True, null=True)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                ("author_suspended", models.BooleanField(db_default=False, default=False)),
                (
                    "visible",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Q(
                            ("author_suspended", False),
                            ("deleted_at__isnull", True),
                            ("hidden_at__isnull", True),
                        ),
                        output_field=models.BooleanField(),
                    ),
                ),
                ("may_trend", models.BooleanField(db_default=True, default=True)),
                (
                    "author",
                    CascadeKey(db_index=False, related_name="posts", to=settings.AUTH_USER_MODEL),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="feed.source",
                    ),
                ),
            ],
            options={
                "permissions": [("moderate_post", "Can moderate posts")],
                "indexes": [
                    models.Index(
                        condition=models.Q(("visible", True)),
                        fields=["created_at", "id"],
                        include=("author",),
                        name="post_latest",
                    ),
                    models.Index(
                        fields=["author", "created_at", "id"],
                        include=("visible",),
                        name="post_by_author",
                    ),
                    models.Index(
                        condition=models.Q(("deleted_at__isnull", False)),
                        fields=["id"],
                        name="post_deleted",
                    ),
                    models.Index(
                        condition=models.Q(("hidden_at__isnull", False)),
                        fields=["id"],
                        name="post_hidden",
                    ),
                    models.Index(
                        condition=models.Q(("visible", False)),
                        fields=["id"],
                        name="post_out_of_sight",
                    ),
                    models.Index(
                        condition=models.Q(("may_trend", False)),
                        fields=["id"],
                        name="post_may_not_trend",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("external_id__isnull", False)),
                        fields=("external_id", "source"),
                        name="post_once_per_source",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("body", ""), ("title", ""), _negated=True),
                        name="post_has_text",
                        violation_error_message="Write a title or a body.",
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                django.db.models.functions.text.Upper("email"), name="user_by_email"
            ),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                condition=models.Q(("is_active", False)), fields=["id"], name="user_inactive"
            ),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                condition=models.Q(("deleted_at__isnull", False)),
                fields=["id"],
                name="user_deleted",
            ),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                condition=models.Q(("is_staff", True)), fields=["id"], name="user_staff"
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id__isnull", False)),
                fields=("external_id", "source"),
                name="user_once_per_source",
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.text.Upper("username"), name="text_pattern_ops"
                ),
                name="username_in_any_case",
                violation_error_message="That username is taken.",
            ),
        ),
        cascade("feed_post", "author_id", "feed_user"),
        cascade("feed_follow", "follower_id", "feed_user"),
        cascade("feed_follow", "followed_id", "feed_user"),
        cascade("feed_apitoken", "user_id", "feed_user"),
        cascade("feed_idempotencykey", "user_id", "feed_user"),
        migrations.RunSQL(
            [Path(__file__).with_name("tombstones.sql").read_text()],
            "DROP FUNCTION feed_leave_tombstones CASCADE",
        ),
    ]
