"""A reader can give several reasons in one case, and revoking a service token is logged."""

from pathlib import Path

from django.db import migrations, models

KINDS = [
    ("hide", "Hid"),
    ("restore", "Restored"),
    ("bar", "Kept out of trending"),
    ("unbar", "Allowed to trend"),
    ("dismiss", "Dismissed reports"),
    ("clear", "Cleared of suspicion"),
    ("reconcile", "Reconciled"),
    ("delete-post", "Deleted post"),
    ("suspend", "Suspended"),
    ("unsuspend", "Undid suspension"),
    ("delete-account", "Deleted account"),
    ("appoint", "Made moderator"),
    ("demote", "Removed as moderator"),
    ("revoke-token", "Revoked service token"),
    ("create", "Created"),
    ("edit", "Edited"),
]


class Migration(migrations.Migration):
    dependencies = [
        ("moderation", "0002_cascade_constraints"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="report",
            name="one_report_each",
        ),
        migrations.AlterField(
            model_name="decision",
            name="kind",
            field=models.CharField(choices=KINDS),
        ),
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.CharField(choices=KINDS),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.UniqueConstraint(
                fields=("reporter", "case", "reason"), name="each_reason_once"
            ),
        ),
        # With one report a reader, the new function does what the old one did.
        migrations.RunSQL(
            [Path(__file__).with_name("several_reasons.sql").read_text()], migrations.RunSQL.noop
        ),
    ]
