import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("feed", "0006_profile_totals"),
        ("images", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=False, related_name="+", to="feed.post"),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("post",), name="pin_once"),
                    engagement.keys.Cascade(field="post", name="site_pin_post_id_fk"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=60)),
                ("description", models.CharField(blank=True, max_length=300)),
                (
                    "accent",
                    models.CharField(
                        blank=True,
                        max_length=7,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A#[0-9a-fA-F]{6}\\Z", "Give a colour such as #0b7285."
                            )
                        ],
                        verbose_name="accent colour",
                    ),
                ),
                (
                    "joining",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("open", "Open: anyone can sign up"),
                            ("invitation", "By invitation: signing up takes a link"),
                            ("closed", "Closed: nobody can sign up"),
                        ],
                    ),
                ),
                (
                    "contact",
                    models.CharField(blank=True, max_length=200, verbose_name="whom to ask"),
                ),
                ("about", models.TextField(blank=True, max_length=20000)),
                ("rules", models.TextField(blank=True, max_length=20000)),
                ("privacy", models.TextField(blank=True, max_length=20000)),
                (
                    "logo",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="images.image",
                    ),
                ),
            ],
            options={
                "verbose_name": "site settings",
                "verbose_name_plural": "site settings",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="site_is_one_row")
                ],
            },
        ),
    ]
