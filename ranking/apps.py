from django.apps import AppConfig
from django.core import checks

from ranking import weights


class RankingConfig(AppConfig):
    name = "ranking"

    def ready(self) -> None:
        checks.register(weights.check)
