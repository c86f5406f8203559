import django.contrib.postgres.fields
from django.conf import settings
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post_id", models.BigIntegerField(unique=True)),
                ("author_id", models.BigIntegerField()),
                ("created_at", models.DateTimeField(db_index=True)),
                (
                    "sketch",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        help_text="The smallest hashes of its text.",
                        size=None,
                    ),
                ),
                (
                    "addresses",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        help_text="A hash of each outside link.",
                        size=None,
                    ),
                ),
                (
                    "withdrawn",
                    models.BooleanField(default=False, help_text="Its author deleted it."),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["author_id", "created_at"], name="fingerprint_by_author")
                ],
            },
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "trusted",
                    models.BooleanField(
                        db_default=False, help_text="A moderator lifted its limits."
                    ),
                ),
                (
                    "established",
                    models.BooleanField(
                        db_default=False,
                        help_text="It outgrew its limits, and an established member liked it.",
                    ),
                ),
                (
                    "flagged_at",
                    models.DateTimeField(
                        help_text="Set while it waits for a moderator.", null=True
                    ),
                ),
                ("flagged_for", models.CharField(db_default="")),
                (
                    "account",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "flagged account",
                "indexes": [
                    models.Index(
                        condition=models.Q(("flagged_at__isnull", False)),
                        fields=["id"],
                        name="flag_queue",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("account",), name="one_standing_each"),
                    engagement.keys.Cascade(field="account", name="spam_standing_account_id_fk"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(db_index=True)),
                ("posts", models.IntegerField(default=0)),
                ("replies", models.IntegerField(default=0)),
                ("links", models.IntegerField(default=0)),
                ("mentions", models.IntegerField(default=0)),
                (
                    "account",
                    engagement.keys.CascadeKey(
                        db_index=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    engagement.keys.Cascade(field="account", name="spam_use_account_id_fk")
                ],
            },
        ),
    ]
