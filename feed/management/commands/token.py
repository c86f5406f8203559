from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from feed.accounts import accounts, tokens
from feed.models import User


class Command(BaseCommand):
    help = "Print one new API token a line, in the order of the usernames."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("usernames", nargs="+", metavar="USERNAME")
        parser.add_argument(
            "--create", action="store_true", help="make missing accounts, without a password"
        )
        parser.add_argument("--service", action="store_true", help="allow POST /api/v1/events/")

    def handle(self, **options: Any) -> None:
        with transaction.atomic():
            issued = [
                tokens.issue(
                    user_id=self.account(name, create=options["create"]).pk,
                    service=options["service"],
                )
                for name in options["usernames"]
            ]
        self.stdout.write("\n".join(issued))

    def account(self, username: str, *, create: bool) -> User:
        try:
            user = User.objects.get_by_natural_key(username)
        except User.DoesNotExist:
            if not create:
                raise CommandError(f"No account is named {username!r}. Add --create.") from None
            try:
                return accounts.create(username=username)
            except ValidationError as error:
                raise CommandError(f"{username!r}: {' '.join(error.messages)}") from None
        if not user.is_active:
            raise CommandError(f"The account {username!r} is suspended or deleted.")
        return user
