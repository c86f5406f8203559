"""A decision can carry a message, lock a thread, remove a picture and reopen reports."""

from django.db import migrations, models

KINDS = [
    ("hide", "Hid"),
    ("restore", "Restored"),
    ("bar", "Kept out of trending"),
    ("unbar", "Allowed to trend"),
    ("lock", "Locked thread"),
    ("unlock", "Unlocked thread"),
    ("remove-image", "Removed image"),
    ("remove-avatar", "Removed avatar"),
    ("dismiss", "Dismissed reports"),
    ("reopen", "Reopened reports"),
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
    dependencies = [("moderation", "0003_several_reasons_and_tokens")]

    operations = [
        migrations.AddField(
            "decision",
            "message",
            models.TextField(db_default="", default="", help_text="For the members affected."),
        ),
        migrations.AlterField("decision", "kind", models.CharField(choices=KINDS)),
        migrations.AlterField("entry", "kind", models.CharField(choices=KINDS)),
    ]
