from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from config.stack import roles, up


class Command(BaseCommand):
    help = "Run the web server alone."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=roles.HOST, help="default: %(default)s")
        parser.add_argument(
            "--port", type=up.port_number, default=roles.PORT, help="default: %(default)s"
        )

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        up.check_port(host, port)
        Granian(
            "config.wsgi:application",
            address=host,
            port=port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            http1_settings=HTTP1Settings(max_buffer_size=64 * 1024),
            websockets=False,
            workers=roles.web_workers(),
            blocking_threads=roles.web_threads(),
            blocking_threads_idle_timeout=600,
            respawn_failed_workers=True,
            respawn_interval=0.1,
            workers_kill_timeout=5,
            log_level=LogLevels.error,
        ).serve()
