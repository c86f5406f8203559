from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ranking", "0004_phrase_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelDigest",
            fields=[
                ("model", models.CharField(primary_key=True, serialize=False)),
                ("digest", models.CharField()),
            ],
        ),
    ]
