from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ranking", "0002_cascade_constraints"),
    ]

    operations = [
        migrations.CreateModel(
            name="DiscountedViews",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post_id",
                        "hour",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("post_id", models.BigIntegerField()),
                ("hour", models.DateTimeField()),
                ("views", models.IntegerField()),
                (
                    "viewers",
                    models.IntegerField(
                        help_text="Those whose last view of the post was in this hour."
                    ),
                ),
            ],
        ),
    ]
