from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from feed.accounts import accounts, tokens
from feed.models import ApiToken, User
from feed.moderation import decisions
from feed.moderation.actions import Kind, revoke_tokens

SERVICE_TOKENS = ApiToken.objects.filter(service=True).select_related("user").order_by("pk")


class Command(BaseCommand):
    help = (
        "Print one new API token a line, in the order of the usernames."
        " Or list or revoke service tokens."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        task = parser.add_mutually_exclusive_group(required=True)
        task.add_argument("usernames", nargs="*", default=[], metavar="USERNAME")
        task.add_argument("--list", action="store_true", help="list the service tokens")
        task.add_argument(
            "--revoke", nargs="+", type=int, metavar="ID", help="revoke service tokens from --list"
        )
        parser.add_argument(
            "--create", action="store_true", help="make missing accounts, without a password"
        )
        parser.add_argument("--service", action="store_true", help="allow POST /api/v1/events/")

    def handle(self, **options: Any) -> None:
        if options["list"]:
            lines = self.describe(SERVICE_TOKENS.all()) or ["There are no service tokens."]
        elif options["revoke"]:
            lines = self.revoke(options["revoke"])
        else:
            lines = self.issue(options["usernames"], options["create"], options["service"])
        self.stdout.write("\n".join(lines))

    @transaction.atomic
    def issue(self, usernames: list[str], create: bool, service: bool) -> list[str]:
        return [
            tokens.issue(user_id=self.account(name, create=create).pk, service=service)
            for name in usernames
        ]

    @transaction.atomic
    def revoke(self, ids: list[int]) -> list[str]:
        chosen = list(SERVICE_TOKENS.filter(pk__in=ids).select_for_update(of=["self"]))
        found = [token.pk for token in chosen]
        if missing := [pk for pk in ids if pk not in found]:
            raise CommandError(f"No service token has the id {missing[0]}. See --list.")
        operator = User(pk=0, username="(operator)")
        reason = "Revoked with the token command."
        decisions.log(Kind.REVOKE_TOKEN, ApiToken, found, moderator=operator, reason=reason)
        revoke_tokens(found)
        return [f"Revoked {line}" for line in self.describe(chosen)]

    def describe(self, found: Iterable[ApiToken]) -> list[str]:
        return [
            f"{token.pk}\t{token.hint}...\t{token.user}\t{token.created_at:%Y-%m-%d %H:%M} UTC"
            for token in found
        ]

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
