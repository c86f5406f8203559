from django.apps import AppConfig


class JoiningConfig(AppConfig):
    name = "feed.joining"

    def ready(self) -> None:
        from feed.joining import receivers  # noqa: F401
