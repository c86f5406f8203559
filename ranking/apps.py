from django.apps import AppConfig
from django.core import checks
from django.db.models.signals import pre_migrate

from ranking import database, weights


class RankingConfig(AppConfig):
    name = "ranking"

    def ready(self) -> None:
        checks.register(weights.check)
        pre_migrate.connect(database.refuse_unsuitable, sender=self)
