import uuid
from typing import ClassVar

from django.contrib.auth import models as auth
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.hashers import (
    get_hasher,
    identify_hasher,
    make_password,
    must_update_salt,
    verify_password,
)
from django.contrib.postgres.indexes import OpClass
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now, Upper
from django.urls import reverse

from engagement.keys import CascadeKey
from feed.models.sources import Importable

MAX_USERNAME = 40
MAX_DISPLAY_NAME = 80
MAX_BIO = 500
# ASCII only, so that no name can pass for another. Display names take any script.
USERNAME_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"


class UserManager(auth.UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username, unlisted=False)


class User(Importable, AbstractBaseUser, auth.PermissionsMixin):
    username = models.CharField(
        max_length=MAX_USERNAME,
        unique=True,
        validators=[
            RegexValidator(
                rf"\A{USERNAME_PATTERN}\Z",
                "Use only the letters a to z, digits and _ . -, and do not start with . or -.",
            )
        ],
        error_messages={"unique": "That username is taken."},
    )
    display_name = models.CharField(
        max_length=MAX_DISPLAY_NAME, blank=True, db_default="", default=""
    )
    bio = models.TextField(max_length=MAX_BIO, blank=True, db_default="", default="")
    email = models.EmailField(blank=True, db_default="", default="")
    email_verified = models.BooleanField(
        db_default=False, default=False, editable=False, help_text="A link sent to it was used."
    )
    avatar = models.CharField(
        blank=True, db_default="", default="", editable=False, help_text="An image's key."
    )
    is_staff = models.BooleanField(db_default=False, default=False)
    signed_up = models.BooleanField(
        db_default=False,
        default=False,
        editable=False,
        help_text="It was made on the sign-up page, not by an operator or an import.",
    )
    created_at = models.DateTimeField(db_default=Now())
    suspended_at = models.DateTimeField(null=True, blank=True)
    deleted_at = models.DateTimeField(null=True, blank=True)
    is_active = models.GeneratedField(
        expression=Q(suspended_at__isnull=True, deleted_at__isnull=True),
        output_field=models.BooleanField(),
        db_persist=True,
    )
    # The only link between an account and its views.
    viewer_key = models.UUIDField(
        default=uuid.uuid4, db_default=models.Func(function="gen_random_uuid"), editable=False
    )

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    class Meta:
        constraints = [
            *Importable.Meta.constraints,
            # The operator class lets the same index serve `istartswith`.
            models.UniqueConstraint(
                OpClass(Upper("username"), name="text_pattern_ops"),
                name="username_in_any_case",
                violation_error_message="That username is taken.",
            ),
        ]
        indexes = [
            models.Index(
                OpClass(Upper("display_name"), name="text_pattern_ops"), name="user_by_display_name"
            ),
            models.Index(Upper("email"), name="user_by_email"),
            models.Index(fields=["id"], condition=Q(is_active=False), name="user_inactive"),
            models.Index(fields=["id"], condition=Q(deleted_at__isnull=False), name="user_deleted"),
            models.Index(fields=["id"], condition=Q(is_staff=True), name="user_staff"),
            models.Index(fields=["id"], condition=Q(unlisted=False), name="user_in_community"),
            models.Index(
                fields=["source"], condition=Q(unlisted=True, signed_up=True), name="reader_guest"
            ),
        ]

    def __str__(self) -> str:
        return self.username

    def get_absolute_url(self) -> str:
        return reverse("profile", args=[self.username])

    def get_full_name(self) -> str:
        return self.display_name or self.username

    def clean(self) -> None:
        super().clean()
        if self.username and RetiredName.objects.filter(name=self.username.upper()).exists():
            raise ValidationError({"username": "That username is taken."})

    def check_password(self, raw_password: str | None) -> bool:
        """As Django's, but an outdated hash keeps its salt, unless that is too short."""
        correct, outdated = verify_password(raw_password, self.password)
        if correct and outdated:
            salt = self.password_salt
            weak = must_update_salt(salt, get_hasher().salt_entropy)
            stronger = make_password(raw_password, salt=None if weak else salt)
            if User.objects.filter(pk=self.pk, password=self.password).update(password=stronger):
                self.password = stronger
        return correct

    @property
    def password_salt(self) -> str:
        """It changes when a password is set, and outlasts the upgrade of a hash."""
        try:
            return identify_hasher(self.password).decode(self.password)["salt"]
        except ValueError:  # It has no password, and something random in its place.
            return self.password

    @property
    def is_moderator(self) -> bool:
        return self.is_staff and self.has_perm("feed.moderate_post")


class RetiredName(models.Model):
    """A deleted account's username. Triggers record it, and refuse it to any other account."""

    name = models.CharField(primary_key=True, max_length=MAX_USERNAME, help_text="In upper case.")

    def __str__(self) -> str:
        return self.name


class Follow(models.Model):
    pk = models.CompositePrimaryKey("follower", "followed")
    follower = CascadeKey(User, related_name="follows")
    followed = CascadeKey(User, related_name="followers")
    created_at = models.DateTimeField(
        null=True,
        db_default=Now(),
        help_text="Empty if it is older than this column, or was imported without a date.",
    )

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~Q(follower=F("followed")), name="no_self_follow")
        ]
        indexes = [models.Index(fields=["followed", "follower"], name="follow_by_followed")]

    def __str__(self) -> str:
        return f"Account {self.follower_id} follows {self.followed_id}"


class Mute(models.Model):
    """An account that is out of a reader's lists, searches and notifications."""

    class Kind(models.TextChoices):
        MUTE = "mute"
        BLOCK = "block"  # It also cannot reply to, like, follow or mention the reader.

    pk = models.CompositePrimaryKey("user", "target", "kind")
    user = CascadeKey(User, related_name="mutes")
    target = CascadeKey(User, related_name="+", db_index=True)
    kind = models.CharField(choices=Kind)

    class Meta:
        constraints = [models.CheckConstraint(condition=~Q(user=F("target")), name="no_self_mute")]

    def __str__(self) -> str:
        return f"Account {self.user_id} {self.kind}s {self.target_id}"


class ApiToken(models.Model):
    """Only a hash is kept, so a copy of the database signs nobody in."""

    user = CascadeKey(User, related_name="tokens", db_index=True)
    digest = models.BinaryField(unique=True)
    hint = models.CharField(max_length=8, help_text="How the token starts.")
    name = models.CharField(max_length=80, blank=True)
    service = models.BooleanField(default=False, help_text="May relay events for any account.")
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(service=True), name="token_service")]

    def __str__(self) -> str:
        return self.name or f"{self.hint}…"


class IdempotencyKey(models.Model):
    """The post that a request with this `Idempotency-Key` made."""

    user = CascadeKey(User, related_name="+")
    key = models.CharField(max_length=255)
    fingerprint = models.BinaryField(help_text="A hash of what was sent with the key.")
    post_id = models.BigIntegerField(null=True)
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_use_per_key")]

    def __str__(self) -> str:
        return self.key
