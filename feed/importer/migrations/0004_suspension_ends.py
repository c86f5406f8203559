from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0011_community_indexes"),
        ("importer", "0003_conversation"),
    ]

    operations = [
        migrations.AddField(
            model_name="restriction",
            name="until",
            field=models.DateTimeField(help_text="When a suspension ends by itself.", null=True),
        ),
        migrations.AddIndex(
            model_name="restriction",
            index=models.Index(
                condition=models.Q(("until__isnull", False)),
                fields=["until"],
                name="restriction_by_end",
            ),
        ),
    ]
