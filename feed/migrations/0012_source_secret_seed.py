from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("feed", "0011_community_indexes")]

    operations = [
        migrations.RenameField(model_name="source", old_name="secret", new_name="secret_seed"),
        migrations.AlterField(
            model_name="source",
            name="secret_seed",
            field=models.CharField(
                db_default="",
                default="",
                editable=False,
                help_text="The secret that signs its readers' tokens is made from this.",
            ),
        ),
    ]
