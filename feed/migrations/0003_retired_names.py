from pathlib import Path

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("feed", "0002_cascade_constraints")]

    operations = [
        migrations.CreateModel(
            name="RetiredName",
            fields=[
                (
                    "name",
                    models.CharField(
                        help_text="In upper case.", max_length=40, primary_key=True, serialize=False
                    ),
                ),
            ],
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("retired_names.sql").read_text()],
            "DROP FUNCTION feed_retire_names, feed_refuse_retired_names CASCADE",
        ),
    ]
