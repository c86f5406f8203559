from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0003_retired_names"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="apitoken",
            index=models.Index(
                condition=models.Q(("service", True)), fields=["id"], name="token_service"
            ),
        ),
    ]
