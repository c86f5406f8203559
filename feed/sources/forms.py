"""The admin's forms for a source."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction

from feed.models import Source
from feed.sources import sources
from feed.sources.models import Key


class OriginsField(forms.CharField):
    widget = forms.Textarea({"rows": 3, "autocapitalize": "none", "spellcheck": "false"})

    def clean(self, value: Any) -> list[str]:
        given = super().clean(value).replace(",", " ").split()
        return list(dict.fromkeys(map(sources.clean_origin, given)))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or "").split() != (data or "").split()


class SettingsForm(forms.Form):
    """It saves only what was changed in it, so a form that was left open undoes nothing."""

    origins = OriginsField(
        required=False,
        show_hidden_initial=True,
        help_text="The sites whose pages may call from a browser, one to a line,"
        " such as https://example.com.",
    )
    guest_likes = forms.BooleanField(
        required=False, show_hidden_initial=True, label="Guests may like without signing in"
    )
    max_browser_items = forms.IntegerField(
        min_value=0,
        max_value=1_000_000,
        show_hidden_initial=True,
        label="Items that browsers may create",
        help_text="Those that your backend has described are not counted. 0 allows none.",
    )

    def __init__(self, data: Any, source: Source) -> None:
        initial = {name: getattr(source, name) for name in SettingsForm.base_fields}
        initial["origins"] = "\n".join(source.origins)
        super().__init__(data, initial=initial, label_suffix="")

    def save(self, name: str) -> None:
        changes = {field: self.cleaned_data[field] for field in self.changed_data}
        Source.objects.filter(name=name).update(**changes)


class NewSourceForm(SettingsForm):
    name = forms.CharField(
        max_length=100,
        help_text="It goes into addresses and cannot be changed: letters, digits and _ . -",
        widget=forms.TextInput({"autocapitalize": "none"}),
    )
    field_order = ["name"]

    @transaction.atomic
    def create(self) -> Source:
        source, created = sources.configure(self.cleaned_data["name"])
        if not created:
            raise ValidationError("There is a source with this name already.")
        settings = {field: self.cleaned_data[field] for field in SettingsForm.base_fields}
        Source.objects.filter(pk=source.pk).update(**settings)
        return source


class KeyForm(forms.ModelForm):
    class Meta:
        model = Key
        fields = ["name"]
        labels = {"name": "What a new key is for"}
