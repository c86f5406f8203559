from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("engagement", "0003_is_parked")]

    operations = [
        migrations.AddField(
            model_name="like",
            name="quiet",
            field=models.BooleanField(
                help_text="True if it notifies nobody: it was imported or restored. Else empty.",
                null=True,
            ),
        ),
    ]
