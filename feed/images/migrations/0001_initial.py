import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import engagement.keys
import feed.images.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("feed", "0005_conversation"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Image",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(default=feed.images.models.new_key, unique=True)),
                ("position", models.SmallIntegerField(db_default=0, default=0)),
                ("alt", models.CharField(blank=True, db_default="", default="", max_length=1000)),
                ("width", models.IntegerField()),
                ("height", models.IntegerField()),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "owner",
                    engagement.keys.CascadeKey(
                        db_index=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "post",
                    engagement.keys.CascadeKey(
                        db_index=True, null=True, related_name="images", to="feed.post"
                    ),
                ),
            ],
            options={
                "constraints": [
                    engagement.keys.Cascade(field="owner", name="images_image_owner_id_fk"),
                    engagement.keys.Cascade(field="post", name="images_image_post_id_fk"),
                ],
            },
        ),
    ]
