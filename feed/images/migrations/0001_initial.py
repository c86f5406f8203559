from pathlib import Path

import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import engagement.keys
import feed.images.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("feed", "0005_conversation"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Orphan",
            fields=[
                ("stem", models.CharField(primary_key=True, serialize=False)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        db_index=True,
                        help_text="From then on, the sweep may delete them.",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(default=feed.images.models.new_key, unique=True)),
                (
                    "stem",
                    models.CharField(
                        default=feed.images.models.new_key,
                        help_text="Names its files.",
                        unique=True,
                    ),
                ),
                ("is_avatar", models.BooleanField(db_default=False, default=False)),
                ("position", models.SmallIntegerField(db_default=0, default=0)),
                ("alt", models.CharField(blank=True, db_default="", default="", max_length=1000)),
                ("width", models.IntegerField()),
                ("height", models.IntegerField()),
                (
                    "size",
                    models.IntegerField(
                        db_default=0, default=0, help_text="Of its files, in bytes."
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "owner",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "post",
                    engagement.keys.CascadeKey(
                        db_index=True, null=True, related_name="images", to="feed.post"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["owner", "created_at"], name="image_by_owner"),
                    models.Index(
                        condition=models.Q(("is_avatar", False), ("post", None)),
                        fields=["created_at"],
                        name="image_unattached",
                    ),
                ],
                "constraints": [
                    engagement.keys.Cascade(field="owner", name="images_image_owner_id_fk"),
                    engagement.keys.Cascade(field="post", name="images_image_post_id_fk"),
                ],
            },
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("orphans.sql").read_text()],
            "DROP FUNCTION images_orphan_files CASCADE",
        ),
    ]
