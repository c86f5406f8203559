"""Names that a reader would take for the site or its staff, however they are spelled."""

import functools
import re
import unicodedata

import regex
from django.conf import settings
from django.core.exceptions import ValidationError

from feed import characters
from feed.models import User
from feed.site import current

# Reserved at either end of any word of a name: "admin_ada", "Ada (moderator)".
TITLES = "admin administrator moderator sysop superuser webmaster"
# Reserved alone, together, or with QUALIFIERS: "support" and "site_support", but not "lifesupport".
ROLES = f"""{TITLES} abuse administration help hostmaster mod moderation noreply official operator
owner postmaster root security staff support system team"""
QUALIFIERS = """account bot community customer desk forum global head hq lead of real service site
super sys tech the your"""

# Cyrillic and Greek letters, small capitals and the like, which Unicode does not decompose.
LOOK_ALIKES = {
    "a": "\u0430\u0410\u03b1\u0391\u0251\u1d00\u13aa@",
    "b": "\u0412\u0392\u044c\u0299",
    "c": "\u0441\u0421\u03f2\u1d04",
    "d": "\u0501\u0111\u0110\u1d05\u13a0",
    "e": "\u0435\u0415\u0395\u03b5\u1d07",
    "f": "\u0192\ua730\u03dc",
    "h": "\u04bb\u041d\u043d\u0397\u029c",
    "i": "\u0456\u0406\u03b9\u0399\u0131\u026a\u0269\u04c0\u04cf",
    "k": "\u043a\u041a\u03ba\u039a\u1d0b",
    "l": "\u0142\u0141\u029f",
    "m": "\u043c\u041c\u039c\u1d0d\u13b7",
    "n": "\u043f\u03b7\u039d\u0578\u0274",
    "o": "\u043e\u041e\u03bf\u039f\u0585\u00f8\u00d8\u1d0f",
    "p": "\u0440\u0420\u03c1\u03a1\u1d18",
    "r": "\u0433\u0280",
    "s": "\u0455\u0405\ua731$",
    "t": "\u0442\u0422\u03c4\u03a4\u1d1b",
    "u": "\u03c5\u057d\u1d1c",
    "x": "\u0445\u0425\u03c7\u03a7",
    "y": "\u0443\u0423\u03a5\u028f",
}
TO_LATIN = {ord(other): letter for letter, others in LOOK_ALIKES.items() for other in others}
SPELLINGS = {
    "a": "[a4]",
    "b": "[b8]",
    "d": "(?:d|cl)",
    "e": "[e3]",
    "g": "[g9]",
    "i": "[il1]",
    "l": "[il1]",
    "m": "(?:m|rn|nn)",
    "o": "[o0]",
    "s": "[s5]",
    "t": "[t7]",
    "w": "(?:w|vv)",
}
# A shorter word with a letter doubled is another word: "mood".
STRETCHED_FROM = 5


def check(field: str, name: str) -> None:
    if is_reserved(name, site_names=(current.stored().display_name, settings.SITE_NAME)):
        raise ValidationError({field: "That name is reserved for the people who run this site."})


def check_display_name(name: str, *, user: User) -> None:
    """Staff may have any name, and a member the one they have, or their own username."""
    if not user.is_staff and name != user.display_name and name.lower() != user.username.lower():
        check("display_name", name)


def is_reserved(name: str, *, site_names: tuple[str, ...]) -> bool:
    title, role = _patterns(site_names)
    # A sign may stand for a letter ("adm!n"), or only decorate ("admin!", "@support").
    for spelling in (re.sub(r"(?<=\w)[!|](?=\w)", "i", name), re.sub("[@$]", " ", name)):
        words = _words(spelling)
        if role.fullmatch("".join(words)) or any(map(title.search, words)):
            return True
    return False


def _words(name: str) -> list[str]:
    plain = characters.visible(unicodedata.normalize("NFKD", name)).translate(TO_LATIN)
    return regex.findall(r"[\p{L}\p{N}]+", plain.casefold())


@functools.lru_cache(maxsize=8)
def _patterns(site_names: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    sites = ["".join(_words(re.sub(r"(?i)\Athe ", "", name))) for name in site_names]
    title, role = _any_of(TITLES.split()), _any_of([*ROLES.split(), *filter(None, sites)])
    other = rf"(?:(?:{role}|{_any_of(QUALIFIERS.split())})\d*){{0,2}}"
    return re.compile(rf"\A\d*{title}|{title}\d*\Z"), re.compile(rf"\d*{other}{role}\d*{other}")


def _any_of(words: list[str]) -> str:
    return f"(?:{'|'.join(map(_spelled, words))})s?"


def _spelled(word: str) -> str:
    if len(word) < STRETCHED_FROM:
        return "".join(SPELLINGS.get(letter, letter) for letter in word)
    return "".join(f"{SPELLINGS.get(letter, letter)}{{1,3}}" for letter in word)
