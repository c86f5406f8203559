from django.conf import settings
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from engagement.keys import CascadeKey
from feed.images.models import Image
from feed.models import Post

ONLY_ID = 1
MAX_PAGE = 20_000
# The pages that an owner can write: each one's field, which is also its address, and its title.
PAGES = {"about": "About", "rules": "Rules", "privacy": "Privacy"}


class Joining(models.TextChoices):
    OPEN = "open", "Open: anyone can sign up"
    INVITATION = "invitation", "By invitation: signing up takes a link"
    CLOSED = "closed", "Closed: nobody can sign up"


class Site(models.Model):
    """The owner's choices. There is one row at most, and an empty field means the default."""

    name = models.CharField(max_length=60, blank=True)
    description = models.CharField(max_length=300, blank=True)
    logo = models.ForeignKey(Image, models.DO_NOTHING, null=True, blank=True, related_name="+")
    accent = models.CharField(
        "accent colour",
        max_length=7,
        blank=True,
        validators=[RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", "Give a colour such as #0b7285.")],
    )
    joining = models.CharField(choices=Joining, blank=True)
    contact = models.CharField("whom to ask", max_length=200, blank=True)
    about = models.TextField(max_length=MAX_PAGE, blank=True)
    rules = models.TextField(max_length=MAX_PAGE, blank=True)
    privacy = models.TextField(max_length=MAX_PAGE, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = "site settings"
        constraints = [models.CheckConstraint(condition=Q(id=ONLY_ID), name="site_is_one_row")]

    def __str__(self) -> str:
        return self.display_name

    @property
    def display_name(self) -> str:
        return self.name or settings.SITE_NAME

    @property
    def joining_mode(self) -> Joining:
        """The owner's choice, or until there is one, the operator's."""
        return Joining(self.joining or (Joining.OPEN if settings.SIGNUP_OPEN else Joining.CLOSED))

    @property
    def pages(self) -> dict[str, str]:
        """Those of PAGES that have text."""
        return {page: title for page, title in PAGES.items() if getattr(self, page)}


class Pin(models.Model):
    """A post that stays on top of the front page."""

    post = CascadeKey(Post, related_name="+")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post"], name="pin_once")]

    def __str__(self) -> str:
        return f"Pin of post {self.post_id}"
