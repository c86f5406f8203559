from pathlib import Path

from django.db import migrations, models

COUNTING = Path(__file__).with_name("counting.sql").read_text()
UNDO = (
    "DROP FUNCTION engagement_sum_upwards, engagement_append_replies, engagement_count_replies,"
    " engagement_count_changed_replies, engagement_recount_replies, engagement_live CASCADE",
    COUNTING[COUNTING.index("CREATE FUNCTION engagement_live") :],
)


class Migration(migrations.Migration):
    dependencies = [("engagement", "0004_like_quiet"), ("feed", "0005_conversation")]

    operations = [
        migrations.AddField("ledgerentry", "replies", models.BigIntegerField(db_default=0)),
        migrations.AddField("total", "replies", models.BigIntegerField(db_default=0)),
        migrations.AddField("repair", "found_replies", models.BigIntegerField(db_default=0)),
        migrations.AddField("repair", "true_replies", models.BigIntegerField(db_default=0)),
        migrations.AddField(
            "repair",
            "hours",
            models.JSONField(
                default=list,
                db_default=[],
                help_text="The first wrong hours, and what each lacked.",
            ),
        ),
        migrations.AlterField(
            "repair",
            "place",
            models.CharField(
                choices=[
                    ("total", "Total"),
                    ("hourly", "Hourly"),
                    ("redis", "Redis"),
                    ("thread", "Thread"),
                ]
            ),
        ),
        migrations.RunSQL([Path(__file__).with_name("replies.sql").read_text()], UNDO),
    ]
