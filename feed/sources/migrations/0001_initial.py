import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("feed", "0010_source_settings"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Key",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.BinaryField(unique=True)),
                ("hint", models.CharField(help_text="How the key starts.", max_length=8)),
                ("name", models.CharField(blank=True, max_length=80)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="feed.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LastChoice",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "user",
                        "post",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("at", models.DateTimeField()),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=True, related_name="+", to="feed.post"),
                ),
                (
                    "user",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [
                    engagement.keys.Cascade(field="user", name="sources_lastchoice_user_id_fk"),
                    engagement.keys.Cascade(field="post", name="sources_lastchoice_post_id_fk"),
                ],
            },
        ),
    ]
