from pathlib import Path

import django.contrib.postgres.fields
import django.db.models.expressions
from django.conf import settings
from django.db import migrations, models

import engagement.keys


class Migration(migrations.Migration):
    dependencies = [("engagement", "0001_initial"), ("feed", "0004_service_token_index")]
    operations = [
        migrations.CreateModel(
            name="Mute",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "user",
                        "target",
                        "kind",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("kind", models.CharField(choices=[("mute", "Mute"), ("block", "Block")])),
                (
                    "target",
                    engagement.keys.CascadeKey(
                        db_index=True, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "user",
                    engagement.keys.CascadeKey(
                        db_index=False, related_name="mutes", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("post_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("parent_id", models.BigIntegerField(db_index=True)),
                ("root_id", models.BigIntegerField()),
                ("depth", models.IntegerField(help_text="1 for a direct reply to the root.")),
                ("created_at", models.DateTimeField()),
                (
                    "likes",
                    models.BigIntegerField(db_default=0, help_text="As of the last refresh."),
                ),
                (
                    "in_thread",
                    models.BooleanField(help_text="The post is visible, or has been replied to."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TaggedPost",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "post", "tag", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tag", models.CharField()),
                ("created_at", models.DateTimeField()),
                (
                    "post",
                    engagement.keys.CascadeKey(db_index=False, related_name="+", to="feed.post"),
                ),
            ],
        ),
        migrations.RemoveConstraint(model_name="post", name="post_has_text"),
        migrations.RemoveIndex(model_name="post", name="post_latest"),
        migrations.AddField(
            model_name="post",
            name="excerpt_html",
            field=models.TextField(
                db_default="",
                default="",
                editable=False,
                help_text="Empty if all of `html` fits in a list.",
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="format",
            field=models.CharField(
                choices=[("plain", "Plain"), ("markdown", "Markdown")],
                db_default="plain",
                default="plain",
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="has_images",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="post", name="html", field=models.TextField(editable=False, null=True)
        ),
        migrations.AddField(
            model_name="post",
            name="locked_at",
            field=models.DateTimeField(
                blank=True, help_text="Since then, its thread takes no replies.", null=True
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="parent_id",
            field=models.BigIntegerField(
                editable=False,
                help_text="The post that this replies to, which may be gone.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="post",
            name="tags",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(),
                db_default=[],
                default=list,
                editable=False,
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="avatar",
            field=models.CharField(
                blank=True, db_default="", default="", editable=False, help_text="An image's key."
            ),
        ),
        migrations.AlterField(
            model_name="follow",
            name="followed",
            field=engagement.keys.CascadeKey(
                db_index=False, related_name="followers", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddIndex(
            model_name="follow",
            index=models.Index(fields=["followed", "follower"], name="follow_by_followed"),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("parent_id", None), ("visible", True)),
                fields=["created_at", "id"],
                include=("author",),
                name="post_latest",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("parent_id", None), ("visible", True)),
                fields=["author", "created_at", "id"],
                name="post_latest_by_author",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("parent_id__isnull", False), ("visible", True)),
                fields=["author", "created_at", "id"],
                name="post_replies_by_author",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("html", None)), fields=["id"], name="post_unrendered"
            ),
        ),
        migrations.AddConstraint(
            model_name="post",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("body", ""), ("has_images", False), ("title", ""), _negated=True
                ),
                name="post_has_text",
                violation_error_message="Write a title or a body.",
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                condition=models.Q(("in_thread", True)),
                fields=["parent_id", "created_at", "post_id"],
                name="reply_oldest",
            ),
        ),
        migrations.AddIndex(
            model_name="reply",
            index=models.Index(
                models.F("parent_id"),
                django.db.models.expressions.CombinedExpression(
                    models.F("likes"), "*", models.Value(-1)
                ),
                models.F("post_id"),
                condition=models.Q(("in_thread", True)),
                name="reply_best",
            ),
        ),
        migrations.AddConstraint(
            model_name="mute",
            constraint=models.CheckConstraint(
                condition=models.Q(("user", models.F("target")), _negated=True), name="no_self_mute"
            ),
        ),
        migrations.AddConstraint(
            model_name="mute",
            constraint=engagement.keys.Cascade(field="user", name="feed_mute_user_id_fk"),
        ),
        migrations.AddConstraint(
            model_name="mute",
            constraint=engagement.keys.Cascade(field="target", name="feed_mute_target_id_fk"),
        ),
        migrations.AddIndex(
            model_name="taggedpost",
            index=models.Index(fields=["tag", "created_at", "post"], name="tagged_latest"),
        ),
        migrations.AddConstraint(
            model_name="taggedpost",
            constraint=engagement.keys.Cascade(field="post", name="feed_taggedpost_post_id_fk"),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("parent_id__isnull", False)),
                fields=["parent_id", "id"],
                name="post_by_parent",
            ),
        ),
        migrations.RunSQL(
            [Path(__file__).with_name("threads.sql").read_text()],
            "DROP FUNCTION feed_place_reply, feed_show_reply, feed_refuse_move, feed_rank_replies, feed_index_tags, feed_forget_html CASCADE",
        ),
    ]
