from pathlib import Path

from django.conf import settings
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    dependencies = [
        ("ranking", "0005_model_digest"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Discount",
            fields=[
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("share", models.FloatField()),
            ],
        ),
        migrations.CreateModel(
            name="Ring",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("found_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField(help_text="When the job last found it.")),
                ("authors", models.IntegerField()),
                ("posts", models.IntegerField()),
                (
                    "likes_inside",
                    models.IntegerField(help_text="From its members, on those posts."),
                ),
                (
                    "likes_outside",
                    models.IntegerField(help_text="From everyone else, on those posts."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WithdrawnLike",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "user_id",
                        "post_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("user_id", models.BigIntegerField()),
                ("post_id", models.BigIntegerField()),
                ("liked_at", models.DateTimeField()),
                ("withdrawn_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.RemoveField(
            model_name="place",
            name="reason",
        ),
        migrations.AddField(
            model_name="place",
            name="by_views",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="place",
            name="hours",
            field=models.FloatField(db_default=48),
        ),
        migrations.AddField(
            model_name="place",
            name="source",
            field=models.CharField(db_default="", help_text="Empty for the community."),
        ),
        # Django cannot change a composite key by itself.
        migrations.RunSQL(
            "ALTER TABLE ranking_place DROP CONSTRAINT ranking_place_pkey,"
            " ADD PRIMARY KEY (ranking_id, source, position)",
            state_operations=[
                migrations.AlterField(
                    model_name="place",
                    name="pk",
                    field=models.CompositePrimaryKey(
                        "ranking",
                        "source",
                        "position",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                )
            ],
        ),
        migrations.RunSQL([Path(__file__).with_name("trending.sql").read_text()]),
        migrations.CreateModel(
            name="RingMember",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "cleared",
                    models.BooleanField(
                        db_default=False, help_text="A moderator found it innocent."
                    ),
                ),
                (
                    "ring",
                    engagement.keys.CascadeKey(
                        db_index=True, related_name="members", to="ranking.ring"
                    ),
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
                    models.UniqueConstraint(fields=("user",), name="one_ring_each"),
                    engagement.keys.Cascade(field="user", name="ranking_ringmember_user_id_fk"),
                    engagement.keys.Cascade(field="ring", name="ranking_ringmember_ring_id_fk"),
                ],
            },
        ),
    ]
