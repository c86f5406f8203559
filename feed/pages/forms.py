from typing import Any

from django import forms
from django.contrib.auth import forms as auth
from django.contrib.auth import password_validation
from django.core.exceptions import ValidationError
from django.forms import Form

from feed import conflicts
from feed.accounts import accounts
from feed.joining import letters
from feed.models import MAX_BIO, MAX_DISPLAY_NAME, MAX_USERNAME, User
from feed.moderation import reports
from feed.moderation.fields import MultilineField
from feed.pages import drafts

MAX_EMAIL = 254
PASSWORD_HELP = "At least 8 characters, and not a common password."


class Text(MultilineField):
    """Text in any direction. Its limit is no `maxlength`, which would silently cut a paste."""

    def __init__(self, *, limit: int, rows: int = 0, **options: Any) -> None:
        attributes = {"dir": "auto", "data-limit": limit}
        if rows:
            options["widget"] = forms.Textarea(attributes | {"rows": rows})
        options.setdefault("widget", forms.TextInput(attributes))
        options.setdefault("required", False)
        super().__init__(max_length=limit, **options)
        del self.widget.attrs["maxlength"]
        self.error_messages["max_length"] = f"Use at most {limit:,} characters."


def _password(label: str, autocomplete: str = "current-password", **options: Any) -> forms.Field:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


def _email(**options: Any) -> forms.Field:
    widget = forms.EmailInput({"autocomplete": "email"})
    options |= {"max_length": MAX_EMAIL, "validators": [letters.validate_mailable]}
    return forms.EmailField(required=False, widget=widget, **options)


class VersionedForm(Form):
    """Edits stored text, and knows which version of it the writer started from."""

    based_on = forms.CharField(required=False, widget=forms.HiddenInput)

    def show_conflict(self, conflict: conflicts.EditConflict) -> None:
        """Show the stored text beside the typed one. Saving again then replaces it."""
        self.saved_meanwhile = drafts.labelled(self.fields, conflict.current)
        self.data = {**dict(self.data.items()), "based_on": conflicts.version(conflict.current)}
        self.add_error(
            None, f"{conflict} Yours is not saved yet. Copy in what you want to keep, and save."
        )


class ReportForm(Form):
    reason = Text(
        limit=reports.MAX_REASON,
        rows=4,
        required=True,
        label="What is wrong with it?",
        help_text="Only moderators see your report. The author is not told who sent it.",
    )


class SignUpForm(Form):
    username = auth.UsernameField(
        max_length=MAX_USERNAME,
        help_text="Letters a to z, digits, underscores, dots and hyphens.",
        widget=forms.TextInput({"autofocus": True}),
    )
    email = _email(
        label="Email (optional)", help_text="Never shown. For signing in and a password reset."
    )
    password = _password("Password", "new-password", help_text=PASSWORD_HELP)

    def clean_password(self) -> str:
        data = self.cleaned_data
        person = User(username=data.get("username", ""), email=data.get("email", ""))
        password_validation.validate_password(data["password"], person)
        return data["password"]


def _username_or_email() -> forms.Field:
    widget = forms.TextInput({"autofocus": True})
    return auth.UsernameField(label="Username or email", max_length=MAX_EMAIL, widget=widget)


class SignInForm(auth.AuthenticationForm):
    error_messages = {
        **auth.AuthenticationForm.error_messages,
        "invalid_login": "That name and password do not match an active account.",
    }

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Django has just cut the field to the length of a username.
        self.fields["username"] = _username_or_email()


class ProfileForm(VersionedForm):
    display_name = Text(
        limit=MAX_DISPLAY_NAME, label="Name", help_text="Shown beside your username, in any script."
    )
    bio = Text(limit=MAX_BIO, rows=4, label="About you")


class ConfirmedForm(Form):
    """For a change that someone who finds an open session must not be able to make."""

    password = _password("Your password")

    def __init__(self, user: User, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.user = user

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise ValidationError("That is not your password.")


class EmailForm(ConfirmedForm):
    email = _email(help_text="Never shown. Without one, you cannot reset a forgotten password.")

    field_order = ["email", "password"]


class NewPasswordForm(auth.SetPasswordForm):
    new_password1 = _password("New password", "new-password", help_text=PASSWORD_HELP)
    new_password2 = _password("New password again", "new-password")

    def save(self, commit: bool = True) -> Any:
        password = self.cleaned_data["new_password1"]
        self.tokens_ended = accounts.set_password(user=self.user, password=password)
        return self.user

    def about_tokens(self) -> str:
        """A sentence to add to the message that follows `save`."""
        if self.tokens_ended > 1:
            return f" Your {self.tokens_ended} personal API tokens no longer work."
        return " Your personal API token no longer works." if self.tokens_ended else ""


class ChangePasswordForm(NewPasswordForm, auth.PasswordChangeForm):
    old_password = _password("Current password")


class ResetForm(Form):
    email = _username_or_email()


class TokenForm(ConfirmedForm):
    name = Text(limit=80, required=True, label="What is it for?")

    field_order = ["name", "password"]
