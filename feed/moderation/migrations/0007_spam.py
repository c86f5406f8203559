from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0008_spam"),
        ("moderation", "0006_pins"),
    ]

    operations = [
        migrations.CreateModel(
            name="HeldPost",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("feed.post",),
        ),
        migrations.AlterField(
            model_name="decision",
            name="kind",
            field=models.CharField(
                choices=[
                    ("hide", "Hid"),
                    ("restore", "Restored"),
                    ("bar", "Kept out of trending"),
                    ("unbar", "Allowed to trend"),
                    ("lock", "Locked thread"),
                    ("unlock", "Unlocked thread"),
                    ("pin", "Pinned"),
                    ("unpin", "Unpinned"),
                    ("remove-image", "Removed image"),
                    ("remove-avatar", "Removed avatar"),
                    ("dismiss", "Dismissed reports"),
                    ("reopen", "Reopened reports"),
                    ("clear", "Cleared of suspicion"),
                    ("approve", "Approved"),
                    ("reject", "Rejected"),
                    ("hold", "Held again"),
                    ("trust", "Trusted"),
                    ("distrust", "Stopped trusting"),
                    ("unflag", "Dismissed flag"),
                    ("flag", "Flagged again"),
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
            ),
        ),
        migrations.AlterField(
            model_name="entry",
            name="kind",
            field=models.CharField(
                choices=[
                    ("hide", "Hid"),
                    ("restore", "Restored"),
                    ("bar", "Kept out of trending"),
                    ("unbar", "Allowed to trend"),
                    ("lock", "Locked thread"),
                    ("unlock", "Unlocked thread"),
                    ("pin", "Pinned"),
                    ("unpin", "Unpinned"),
                    ("remove-image", "Removed image"),
                    ("remove-avatar", "Removed avatar"),
                    ("dismiss", "Dismissed reports"),
                    ("reopen", "Reopened reports"),
                    ("clear", "Cleared of suspicion"),
                    ("approve", "Approved"),
                    ("reject", "Rejected"),
                    ("hold", "Held again"),
                    ("trust", "Trusted"),
                    ("distrust", "Stopped trusting"),
                    ("unflag", "Dismissed flag"),
                    ("flag", "Flagged again"),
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
            ),
        ),
    ]
