from argparse import BooleanOptionalAction
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from feed.models import Source
from feed.sources import keys, sources
from feed.sources.models import Key


class Command(BaseCommand):
    help = (
        "Make or change a source: a site that counts its own items here."
        " For a new one, the last line is its key."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", metavar="NAME")
        origins = parser.add_mutually_exclusive_group()
        origins.add_argument(
            "--origin",
            action="append",
            dest="origins",
            metavar="ORIGIN",
            help="a site whose pages may call from a browser; those given replace the list",
        )
        origins.add_argument(
            "--no-origins", action="store_const", const=[], dest="origins", help="allow none"
        )
        parser.add_argument(
            "--guest-likes", action=BooleanOptionalAction, help="let signed-out readers like"
        )
        parser.add_argument("--revoke", nargs="+", type=int, metavar="ID", help="revoke these keys")
        last_line = parser.add_mutually_exclusive_group()
        last_line.add_argument("--new-key", action="store_true", help="make and print another key")
        last_line.add_argument(
            "--secret", action="store_true", help="print the secret that signs readers' tokens"
        )

    def handle(self, **options: Any) -> None:
        try:
            lines = self.change(**options)
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write("\n".join(lines))

    @transaction.atomic
    def change(self, name: str, **options: Any) -> list[str]:
        source, created = sources.configure(
            name, origins=options["origins"], guest_likes=options["guest_likes"]
        )
        for key_id in options["revoke"] or []:
            if not keys.revoke(source=name, key_id=key_id):
                raise CommandError(f"The source {name} has no key with the id {key_id}.")
        lines = [f"{'Made the source' if created else 'Source'} {name}", *self.describe(source)]
        if options["secret"]:
            lines += ["The secret that signs its readers' tokens:", source.secret]
        if created or options["new_key"]:
            lines += ["Its new key, which is shown only once:", keys.issue(source=name)]
        return lines

    def describe(self, source: Source) -> list[str]:
        return [
            f"Origins: {', '.join(source.origins) or 'none'}",
            f"Guest likes: {'yes' if source.guest_likes else 'no'}",
            *(
                f"Key {key.pk}: {key.hint}..., made {key.created_at:%Y-%m-%d %H:%M} UTC"
                for key in Key.objects.filter(source=source).order_by("pk")
            ),
        ]
