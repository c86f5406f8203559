from pathlib import Path

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("stats", "0001_initial")]

    operations = [
        migrations.RunSQL(
            [Path(__file__).with_name("merged_hours.sql").read_text()], migrations.RunSQL.noop
        ),
    ]
