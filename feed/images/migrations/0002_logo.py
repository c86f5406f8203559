from django.conf import settings
from django.db import migrations

import engagement.keys


class Migration(migrations.Migration):
    dependencies = [
        ("images", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="image",
            name="owner",
            field=engagement.keys.CascadeKey(
                db_index=False, null=True, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
    ]
