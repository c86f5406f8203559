"""The form of the site's settings. Hidden fields hold what its owner saw when it was opened."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Field

from feed import characters
from feed.conflicts import EditConflict
from feed.site import colours, editing
from feed.site.models import PAGES, Joining, Site

HELP = {
    "description": "A sentence or two for guests on the front page, search engines and feeds.",
    "accent": "For links and buttons. It is made darker or lighter where it would be hard to read."
    f" The default is {colours.DEFAULT}.",
    "contact": "Shown to people who cannot join or sign in, such as “Write to hello@example.org”.",
}


def _field(name: str, widget: Any = None) -> Any:
    column: Field[Any, Any] = Site._meta.get_field(name)  # type: ignore[assignment]
    widget = widget or forms.TextInput({"dir": "auto"})
    return column.formfield(widget=widget, help_text=HELP.get(name, ""))


def _page(name: str) -> Any:
    return _field(name, forms.Textarea({"rows": 7, "dir": "auto"}))


class SiteForm(forms.Form):
    name = _field("name")
    description = _field("description", forms.Textarea({"rows": 3, "dir": "auto"}))
    file = forms.FileField(
        label="Logo",
        required=False,
        help_text="For the masthead, browser tabs and link previews. A square one fits best.",
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif,.heic,.heif"}),
    )
    remove_logo = forms.BooleanField(label="Remove the logo", required=False)
    accent = _field("accent", forms.ColorInput)
    joining = forms.ChoiceField(label="Who can join", choices=Joining, widget=forms.RadioSelect)
    contact = _field("contact")
    about = _page("about")
    rules = _page("rules")
    privacy = _page("privacy")

    def __init__(self, site: Site, data: Any = None, files: Any = None) -> None:
        self.stored = editing.values(site)
        if data is not None:
            # Browsers send each line break as CRLF, which must neither count twice nor be an edit.
            data = {name: value.replace("\r\n", "\n") for name, value in data.items()}
        super().__init__(data, files, initial=self.stored, label_suffix="")
        self.fields["name"].help_text = "On every page, and in mail and feeds."
        self.fields["name"].widget.attrs["placeholder"] = Site().display_name
        self.fields["accent"].validators += Site._meta.get_field("accent").validators
        for name, value in self.stored.items():
            self.fields[f"seen_{name}"] = forms.CharField(
                initial=value, required=False, widget=forms.HiddenInput
            )
        # By label, what someone else saved in the fields that this form changes too.
        self.conflict: dict[str, str] = {}

    def clean(self) -> dict[str, Any]:
        cleaned = self.cleaned_data
        for name in cleaned.keys() & {"name", "description", "contact"}:
            # The name goes into the subject of mail, which cannot hold a line break.
            cleaned[name] = " ".join(cleaned[name].split())
        for name in cleaned.keys() & {"name", "description", "contact", *PAGES}:
            if characters.is_blank(cleaned[name]):
                cleaned[name] = ""
        if "accent" in cleaned:
            cleaned["accent"] = cleaned["accent"].lower() or colours.DEFAULT
        return cleaned

    def save(self, *, user_id: int) -> bool:
        """False if nothing was saved. The form then says why, and keeps what was typed."""
        if not self.is_valid():
            return False
        cleaned = self.cleaned_data
        seen = {name: cleaned[f"seen_{name}"] for name in self.stored}
        wanted = {name: cleaned[name] for name in self.stored if name != "logo"}
        if cleaned["remove_logo"]:
            wanted["logo"] = ""
        try:
            editing.save(user_id=user_id, seen=seen, wanted=wanted, logo=cleaned["file"])
        except ValidationError as error:
            self.add_error(None, error)
        except EditConflict as conflict:
            self.add_error(None, f"{conflict} Save again to replace what is shown below.")
            for name, stored in conflict.current.items():
                self.data[f"seen_{name}"] = stored  # type: ignore[index]
                if name == "logo":
                    self.conflict["Logo"] = "Another picture." if stored else ""
                else:
                    self.conflict[str(self[name].label)] = stored
        return not self.errors
