from django.apps import AppConfig


class FeedConfig(AppConfig):
    name = "feed"

    def ready(self) -> None:
        from feed.http import converters  # It needs the models, which load after this module.

        converters.register()
