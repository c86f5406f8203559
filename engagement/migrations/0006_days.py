from pathlib import Path

import django.contrib.postgres.fields
from django.db import migrations, models

import engagement.keys

FOLDER = Path(__file__).parent
UNDO_PACKING = """
DROP FUNCTION engagement_day, engagement_midnight, engagement_span, engagement_span_start,
    engagement_entries, engagement_pack, engagement_add, engagement_entries_before,
    engagement_unpack, engagement_first_view_day
"""
# Days go back to being their first hour, which the next reconcile spreads out again.
UNDO_DAYS = """
DO $$ BEGIN
    IF EXISTS (TABLE engagement_viewsums) THEN
        RAISE 'Views have been rolled up, and their rows cannot be brought back.';
    END IF;
END $$;
INSERT INTO engagement_hourlytotal AS t (post_id, hour, likes, views, signed_in_views)
SELECT post_id, engagement_midnight(day), sum(likes), sum(views), sum(signed_in_views)
FROM engagement_dailytotals, engagement_unpack(span, entries) GROUP BY 1, 2
ON CONFLICT (post_id, hour) DO UPDATE SET
    likes = t.likes + excluded.likes,
    views = t.views + excluded.views,
    signed_in_views = t.signed_in_views + excluded.signed_in_views;
DROP FUNCTION engagement_drop_empty_days, engagement_hours_since, engagement_period,
    engagement_history, engagement_is_rolling_up, engagement_origin, engagement_sum_views,
    engagement_uncount_sums CASCADE;
CREATE TRIGGER refuse_delete AFTER DELETE ON engagement_view
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION engagement_keep_views();
"""
UNDO_CARRIED_LIKES = """
DELETE FROM engagement_carriedlikes;
DROP FUNCTION engagement_count_carried_likes CASCADE;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("engagement", "0005_reply_counts"),
        ("feed", "0005_conversation"),
    ]

    operations = [
        migrations.RunSQL([(FOLDER / "packing.sql").read_text()], [UNDO_PACKING]),
        migrations.CreateModel(
            name="DailyTotals",
            fields=[
                ("span", models.SmallIntegerField()),
                (
                    "entries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), size=None
                    ),
                ),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post_id",
                        "span",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("post_id", models.BigIntegerField()),
                (
                    "first_view_day",
                    models.GeneratedField(
                        db_index=True,
                        db_persist=True,
                        expression=models.Func(
                            "span",
                            "entries",
                            function="engagement_first_view_day",
                            output_field=models.DateField(),
                        ),
                        output_field=models.DateField(null=True),
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Horizon",
            fields=[
                ("id", models.BooleanField(db_default=True, primary_key=True, serialize=False)),
                ("hours_since", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="ledgerentry",
            name="summed_day",
            field=models.DateField(help_text="In place of `hour`, for a view sum.", null=True),
        ),
        migrations.CreateModel(
            name="CarriedLikes",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("likes", models.PositiveBigIntegerField()),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=False, related_name="+", to="feed.post"),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("post",), name="one_carried_like_total"),
                    engagement.keys.Cascade(
                        field="post", name="engagement_carriedlikes_post_id_fk"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="ViewSums",
            fields=[
                ("span", models.SmallIntegerField()),
                (
                    "entries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), size=None
                    ),
                ),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post",
                        "span",
                        "origin",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "origin",
                    models.SmallIntegerField(
                        choices=[
                            (0, "Counted here"),
                            (
                                1,
                                "Imported from another system, here or by a site that exported them",
                            ),
                            (2, "Counted by a site that exported them"),
                        ]
                    ),
                ),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=False, related_name="+", to="feed.post"),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    engagement.keys.Cascade(field="post", name="engagement_viewsums_post_id_fk")
                ],
            },
        ),
        migrations.RunSQL([(FOLDER / "days.sql").read_text()], [UNDO_DAYS]),
        migrations.RunSQL([(FOLDER / "carried_likes.sql").read_text()], [UNDO_CARRIED_LIKES]),
    ]
