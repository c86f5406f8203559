import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0010_source_settings"),
    ]

    operations = [
        # In two steps, so that the follows that exist stay undated.
        migrations.AddField(
            model_name="follow", name="created_at", field=models.DateTimeField(null=True)
        ),
        migrations.AlterField(
            model_name="follow",
            name="created_at",
            field=models.DateTimeField(
                db_default=django.db.models.functions.datetime.Now(),
                help_text="Empty if it is older than this column, or was imported without a date.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("unlisted", False)), fields=["id"], name="post_in_community"
            ),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                condition=models.Q(("unlisted", False)), fields=["id"], name="user_in_community"
            ),
        ),
        migrations.AddIndex(
            model_name="user",
            index=models.Index(
                condition=models.Q(("signed_up", True), ("unlisted", True)),
                fields=["source"],
                name="reader_guest",
            ),
        ),
    ]
