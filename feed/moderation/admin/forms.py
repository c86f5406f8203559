"""The forms that edit a post or an account. They validate and compare, and write nothing."""

from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm
from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404

from feed import conflicts
from feed.accounts import superusers
from feed.models import Post, User
from feed.moderation import fields
from feed.posts import posts


class EditForm(forms.ModelForm):
    """Reports in `changes` only what the moderator changed, so it cannot undo a newer change.

    If the text changed elsewhere while the form was open, it is invalid once: `conflict` then has
    the stored text, and the fields keep what the moderator typed.
    """

    text_fields: tuple[str, ...]

    reason = fields.reason()
    message = fields.message()
    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, data: Any = None, files: Any = None, *, instance: Any, **kwargs: Any
    ) -> None:
        if data is not None:
            # Locked until the admin's transaction ends, so nothing comes between check and save.
            rows = type(instance).objects.select_for_update(no_key=True)
            instance = get_object_or_404(rows, pk=instance.pk, deleted_at=None)
        super().__init__(data, files, instance=instance, **kwargs)
        self.editable = [
            name for name in self.fields if name not in ("reason", "message", "version")
        ]
        for name in self.editable:
            self.fields[name].show_hidden_initial = True
        self.text = {name: self.initial[name] for name in self.editable if name in self.text_fields}
        self.initial["version"] = conflicts.version(self.text)
        self.changes: dict[str, Any] = {}
        self.conflict: dict[str, str] = {}

    def clean_text(self, text: dict[str, str]) -> dict[str, str]:
        """The text as it would be stored."""
        return text

    def clean(self) -> dict[str, Any]:
        cleaned = self.cleaned_data
        edited = {n: cleaned[n] for n in self.editable if n in self.changed_data and n in cleaned}
        typed = {name: value for name, value in edited.items() if name in self.text}
        wanted = self.clean_text(self.text | typed)
        try:
            conflicts.check(based_on=cleaned.get("version"), current=self.text, wanted=wanted)
        except conflicts.EditConflict as conflict:
            self._start_from_stored_text()
            raise ValidationError(
                f"{conflict} The saved text is shown above, and your changes are below."
                " Save again to replace it."
            ) from None
        # What is stored already is no change, so a form that is sent twice is logged once.
        values = edited | wanted
        self.changes = {name: values[name] for name in edited if self._differs(name, values[name])}
        return cleaned

    def _differs(self, name: str, value: Any) -> bool:
        if name in self.text:
            return value != self.text[name]
        return self.fields[name].has_changed(self.initial[name], self[name].data)

    def _start_from_stored_text(self) -> None:
        data: Any = self.data.copy()  # type: ignore[attr-defined]
        data["version"] = self.initial["version"]
        for name, stored in self.text.items():
            self.conflict[str(self[name].label)] = data[self.add_initial_prefix(name)] = stored
            if name not in self.changed_data:
                data[name] = stored
        self.data = data


class PostForm(EditForm):
    text_fields = ("title", "body")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        body: Any = self.fields.get("body")
        if body and self.instance.format == Post.Format.MARKDOWN:
            # The first line's indent makes it code.
            body.strip, body.help_text = False, "In Markdown."

    def clean_text(self, text: dict[str, str]) -> dict[str, str]:
        try:
            title, body = posts.clean(
                **text, format=self.instance.format, has_images=self.instance.has_images
            )
        except ValidationError as error:
            self.add_error("body", error.messages)
            return self.text
        return {"title": title, "body": body}


class AccountForm(EditForm):
    text_fields = ("display_name", "bio", "email")

    def __init__(self, data: Any = None, *args: Any, **kwargs: Any) -> None:
        if data is not None:
            superusers.hold()
        super().__init__(data, *args, **kwargs)
        if username := self.fields.get("username"):
            username.help_text = "Links to the old name stop working, and it is free."

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if not all(self.changes.get(right, True) for right in ("is_staff", "is_superuser")):
            superusers.check_one_remains(without=[self.instance.pk])
        return cleaned

    def clean_email(self) -> str:
        return User.objects.normalize_email(self.cleaned_data["email"])


class NewAccountForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
