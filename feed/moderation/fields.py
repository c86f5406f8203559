"""Form fields that the confirmation page and the edit forms share."""

from typing import Any

from django import forms

from feed.moderation.models import MAX_MESSAGE, MAX_REASON


class MultilineField(forms.CharField):
    """Browsers send every line break as CRLF, which must neither count twice nor be an edit."""

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def reason() -> forms.CharField:
    return forms.CharField(
        max_length=MAX_REASON,
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
        help_text="Kept in the log with your name. Only moderators see it.",
        error_messages={"required": "Give a reason."},
    )


def message() -> forms.CharField:
    return MultilineField(
        label="Message (optional)",
        required=False,
        max_length=MAX_MESSAGE,
        widget=forms.Textarea(attrs={"rows": 3, "dir": "auto"}),
        help_text="The member affected is told of this decision and gets this message,"
        " without your name.",
    )
