from django.apps import AppConfig
from django.contrib.admin import apps as admin
from django.db.models.signals import post_migrate


class ModerationConfig(AppConfig):
    name = "feed.moderation"
    default = True

    def ready(self) -> None:
        from feed.moderation import roles  # It needs the models, which load after this module.

        post_migrate.connect(roles.create_group, sender=self)


class ModerationAdminConfig(admin.AdminConfig):
    default = False
    default_site = "feed.moderation.site.ModerationSite"
