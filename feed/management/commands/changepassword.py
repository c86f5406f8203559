from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from feed.accounts import accounts
from feed.models import User


class Command(BaseCommand):
    """Django's saves the whole account as it was before the prompt, and leaves its tokens."""

    help = "Set an account's password, which ends its sessions and personal tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **options: Any) -> None:
        user = User.objects.filter(
            username__iexact=username, deleted_at=None, unlisted=False
        ).first()
        if user is None:
            raise CommandError(f"No account is named {username!r}.")
        password = getpass("Password: ")
        if getpass("Password (again): ") != password:
            raise CommandError("The two passwords differ. Nothing was changed.")
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise CommandError(f"{' '.join(error.messages)} Nothing was changed.") from None
        tokens = accounts.set_password(user=user, password=password, even_if_suspended=True)
        self.stdout.write(f"Changed the password of {user}. Personal tokens revoked: {tokens}.")
