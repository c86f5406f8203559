from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0007_joining"),
    ]

    operations = [
        migrations.AddField(
            model_name="post",
            name="folded",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="It is left out of the site's latest posts, and is public everywhere else.",
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="held_for",
            field=models.CharField(
                db_default="",
                default="",
                editable=False,
                help_text="Why it waits for a moderator. While it does, `hidden_at` is set too.",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("folded", False), ("parent_id", None), ("visible", True)),
                fields=["created_at", "id"],
                include=("author",),
                name="post_unfolded",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("held_for", ""), _negated=True), fields=["id"], name="post_held"
            ),
        ),
    ]
