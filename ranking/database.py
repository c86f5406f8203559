"""What search needs of the database itself."""

from typing import Any

from django.core.management import CommandError
from django.db import connections

SETTINGS = """
SELECT datname, pg_encoding_to_char(encoding), datctype FROM pg_database
WHERE datname = current_database()
"""
# The locale decides which characters are letters. In the C locale only a to z are.
KNOWS_LETTERS = "SELECT lower('ЯΩ') = 'яω' AND 'яωع' ~ '^[[:alnum:]]+$'"


def refuse_unsuitable(using: str, **kwargs: Any) -> None:
    """Stop `migrate` before it changes a database that would lose text or miss words."""
    with connections[using].cursor() as cursor:
        cursor.execute(SETTINGS)
        name, encoding, locale = cursor.fetchone()
        if encoding != "UTF8":
            problem = f"the encoding {encoding}, in which posts in most languages do not work"
        else:
            cursor.execute(KNOWS_LETTERS)
            if cursor.fetchone()[0]:
                return
            problem = (
                f"the locale {locale}, in which search finds no Russian, Greek or Arabic words"
            )
    raise CommandError(
        f"The database {name} has {problem}. Make another with `CREATE DATABASE tallyfeed "
        "TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'`, or with any other UTF-8 locale, and "
        "name it in DATABASE_URL. To move a site there, back it up first and then restore it."
    )
