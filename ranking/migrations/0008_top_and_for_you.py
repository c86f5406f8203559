from pathlib import Path

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("engagement", "0005_reply_counts"),
        ("feed", "0009_unlisted_sources"),
        ("ranking", "0007_forgiving_search"),
    ]

    operations = [
        migrations.CreateModel(
            name="Shortlist",
            fields=[
                (
                    "scope",
                    models.CharField(
                        help_text="A source, or empty for the community.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("computed_at", models.DateTimeField()),
                ("posts", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="StaleStanding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post_id", models.BigIntegerField()),
            ],
        ),
        migrations.AddField(
            model_name="modeldigest",
            name="dimensions",
            field=models.IntegerField(help_text="Of its vectors. Empty until needed.", null=True),
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post_id",
                        "tag",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("post_id", models.BigIntegerField()),
                ("tag", models.CharField(help_text="Empty in the list of all posts.")),
                (
                    "scope",
                    models.CharField(help_text="The source of an item. Empty for the community."),
                ),
                ("author_id", models.BigIntegerField()),
                (
                    "band",
                    models.SmallIntegerField(
                        help_text="The shortest period that holds it: 0 is the day."
                    ),
                ),
                ("leaves_band_at", models.DateTimeField(null=True)),
                ("likes", models.BigIntegerField()),
                ("views", models.BigIntegerField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["scope", "tag", "band", "likes", "post_id"], name="top_scope_likes"
                    ),
                    models.Index(
                        fields=["scope", "tag", "band", "views", "post_id"], name="top_scope_views"
                    ),
                    models.Index(
                        fields=["author_id", "tag", "band", "likes", "post_id"],
                        name="top_author_id_likes",
                    ),
                    models.Index(
                        fields=["author_id", "tag", "band", "views", "post_id"],
                        name="top_author_id_views",
                    ),
                    models.Index(
                        condition=models.Q(("leaves_band_at__isnull", False), ("tag", "")),
                        fields=["leaves_band_at"],
                        name="top_ageing",
                    ),
                ],
            },
        ),
        migrations.RunSQL([Path(__file__).with_name("top.sql").read_text()]),
    ]
