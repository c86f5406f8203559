"""A report keeps the text that was reported, and counts only while its reporter is active."""

from pathlib import Path

from django.db import migrations, models

from engagement.keys import Cascade, CascadeKey

HERE = Path(__file__).parent


class Migration(migrations.Migration):
    dependencies = [("feed", "0005_conversation"), ("moderation", "0004_messages_and_threads")]

    operations = [
        migrations.CreateModel(
            "Snapshot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("post", CascadeKey(to="feed.post", related_name="+", db_index=True)),
                ("title", models.CharField()),
                ("body", models.TextField()),
                (
                    "images",
                    models.JSONField(
                        help_text="Each one's key and alt text. Its files are not kept."
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            "snapshot", Cascade(field="post", name="moderation_snapshot_post_id_fk")
        ),
        migrations.AddField(
            "report",
            "snapshot",
            models.ForeignKey(
                "moderation.snapshot",
                models.DO_NOTHING,
                null=True,
                db_index=False,
                db_constraint=False,
                related_name="+",
            ),
        ),
        migrations.AddField(
            "report",
            "counted",
            models.BooleanField(db_default=True, help_text="Its reporter is active."),
        ),
        migrations.AddIndex(
            "report",
            models.Index(
                fields=["case", "id"], condition=models.Q(counted=True), name="report_counted"
            ),
        ),
        migrations.AlterField(
            "entry",
            "replaced",
            models.JSONField(null=True, help_text="By field, what an edit replaced."),
        ),
        migrations.AddField("recount", "replies", models.BigIntegerField(null=True)),
        migrations.RunSQL(
            [(HERE / "active_reporters.sql").read_text()],
            [
                "DROP FUNCTION moderation_follow_reporters, moderation_forget_profile CASCADE",
                (HERE / "several_reasons.sql").read_text(),
            ],
        ),
    ]
