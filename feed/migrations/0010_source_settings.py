from pathlib import Path

import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0009_unlisted_sources"),
    ]

    operations = [
        migrations.AddField(
            model_name="post",
            name="given_tags",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(),
                db_default=[],
                default=list,
                editable=False,
                help_text="Those that its source gave beside the text. They come first in `tags`.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="unclaimed",
            field=models.BooleanField(
                db_default=False,
                default=False,
                editable=False,
                help_text="It is an item that a browser created, and its backend has not described.",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="guest_likes",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Readers may like without signing in."
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="max_browser_items",
            field=models.PositiveIntegerField(
                db_default=10000,
                default=10000,
                help_text="How many items browsers may create that its backend has not named.",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="origins",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(),
                blank=True,
                db_default=[],
                default=list,
                help_text="The sites whose pages may call from a browser, such as https://example.com.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="secret",
            field=models.CharField(
                db_default="",
                default="",
                editable=False,
                help_text="Its backend signs its readers' tokens with this.",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="viewer_salt",
            field=models.CharField(
                db_default="",
                default="",
                editable=False,
                help_text="Hashes the viewers that its backend names. It never changes.",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("unclaimed", True)), fields=["source"], name="item_unclaimed"
            ),
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("sources.sql").read_text()], migrations.RunSQL.noop
        ),
    ]
