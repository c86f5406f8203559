from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0008_spam"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="post",
            name="post_has_text",
        ),
        migrations.RemoveIndex(
            model_name="post",
            name="post_latest",
        ),
        migrations.RemoveIndex(
            model_name="post",
            name="post_unfolded",
        ),
        migrations.AddField(
            model_name="post",
            name="unlisted",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="As its source is. Only that source can reach it.",
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="url",
            field=models.URLField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="Its address on its source's site. The server never fetches it.",
                max_length=2000,
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="unlisted",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="It is a site that counts its own items here, and no part of the community.",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="unlisted",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="As its source is. Only that source can reach it.",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("parent_id", None), ("unlisted", False), ("visible", True)),
                fields=["created_at", "id"],
                include=("author",),
                name="post_latest",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(
                    ("folded", False), ("parent_id", None), ("unlisted", False), ("visible", True)
                ),
                fields=["created_at", "id"],
                include=("author",),
                name="post_unfolded",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("unlisted", True), ("visible", True)),
                fields=["source", "created_at", "id"],
                name="item_latest",
            ),
        ),
        migrations.AddConstraint(
            model_name="post",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("body", ""),
                    ("has_images", False),
                    ("title", ""),
                    ("unlisted", False),
                    _negated=True,
                ),
                name="post_has_text",
                violation_error_message="Write a title or a body.",
            ),
        ),
    ]
