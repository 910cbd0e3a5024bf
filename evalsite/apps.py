from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_migrate


def _before_migrating(**_: Any) -> None:
    from evalsite.database import use_write_ahead_log

    use_write_ahead_log()


class EvalsiteConfig(AppConfig):
    name = "evalsite"

    def ready(self) -> None:
        pre_migrate.connect(_before_migrating, sender=self)
