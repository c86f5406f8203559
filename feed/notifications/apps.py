from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "feed.notifications"

    def ready(self) -> None:
        # It needs the models, which load after this module.
        from feed.notifications import receivers  # noqa: F401
