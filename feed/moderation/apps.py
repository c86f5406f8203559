from django.apps import AppConfig
from django.contrib.admin import apps as admin


class ModerationConfig(AppConfig):
    name = "feed.moderation"
    default = True


class ModerationAdminConfig(admin.AdminConfig):
    default = False
