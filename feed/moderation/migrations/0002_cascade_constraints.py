"""Tells Django of the constraints that the initial migration made in SQL. No table changes."""

from django.db import migrations

from engagement.keys import Cascade

KEYS = [
    ("burst", "post", "moderation_burst_post_id_fk"),
    ("case", "post", "moderation_case_post_id_fk"),
    ("entry", "decision", "moderation_entry_decision_id_fk"),
    ("pendingaccount", "account", "moderation_pendingaccount_account_id_fk"),
    ("recount", "post", "moderation_recount_post_id_fk"),
    ("report", "case", "moderation_report_case_id_fk"),
    ("report", "reporter", "moderation_report_reporter_id_fk"),
]


class Migration(migrations.Migration):
    dependencies = [("moderation", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AddConstraint(model, Cascade(field=field, name=name))
                for model, field, name in KEYS
            ]
        )
    ]
