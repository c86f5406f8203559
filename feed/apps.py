from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class FeedConfig(AppConfig):
    name = "feed"

    def ready(self) -> None:
        # These need the models, which load after this module.
        from feed.counting import views
        from feed.http import converters

        converters.register()
        user_logged_in.connect(views.carry_over_sign_in)
