"""The four places for images in a form that writes a post.

A file becomes an upload as soon as it arrives, and the form carries its id from then on. So an
image outlives whatever brings the form back, as text does.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpRequest

from engagement.storage import sql
from feed.images import addresses, cleaning, uploads
from feed.images.attachments import Attachment
from feed.images.models import MAX_ALT, MAX_PER_POST, UNATTACHED, Image
from feed.pages import decorators
from feed.pages.forms import Text
from feed.posts.cards import Picture

NUMBERS = range(1, MAX_PER_POST + 1)


class Slot(NamedTuple):
    number: int
    picture: Picture | None
    alt: str
    problem: str


def _declare(form: type["ImagesForm"]) -> type["ImagesForm"]:
    for n in NUMBERS:
        form.declared_fields[f"image_{n}"] = forms.IntegerField(
            required=False, min_value=1, max_value=sql.MAX_ID, widget=forms.HiddenInput
        )
        form.declared_fields[f"alt_{n}"] = Text(limit=MAX_ALT, label=f"Description of image {n}")
        form.declared_fields[f"remove_{n}"] = forms.BooleanField(required=False)
    return form


@_declare
class ImagesForm(forms.Form):
    """Slot N has `image_N` (an upload's id) or `file_N`, with `alt_N` and `remove_N`."""

    max_bytes, max_images = cleaning.MAX_BYTES, MAX_PER_POST
    data: dict[str, Any]

    def __init__(self, request: HttpRequest, *, post_id: int | None = None, **options: Any) -> None:
        sent = decorators.submitted(request)
        super().__init__(None if sent is None else sent.dict(), **options)
        self.request, self.post_id, self.status = request, post_id, 200
        self.refusals: dict[int, str] = {}
        self.digests: dict[int, str] = {}  # By upload's id, of the files that came with the form.
        for n in NUMBERS:
            if self.data.pop(f"remove_{n}", None) or self.initial.get(f"remove_{n}"):
                (self.data if self.is_bound else self.initial).update(_slot(n, "", ""))

    @classmethod
    def keep_files(cls, request: HttpRequest) -> dict[str, str]:
        """For a draft: the fields that stand for the files that were sent."""
        form = ImagesForm(request)
        form.receive_files()
        return {name: form.data[name] for n in NUMBERS for name in _slot(n) if name in form.data}

    def receive_files(self) -> None:
        """Call it before validation, and outside any transaction."""
        for n in NUMBERS:
            if not (file := self.request.FILES.get(f"file_{n}")):
                continue
            try:
                image = uploads.add(owner_id=decorators.member(self.request).pk, file=file)
            except ValidationError as error:
                self.refuse_file(n, error.messages[0])
                self.status = error.status if isinstance(error, uploads.TryLater) else self.status
            else:
                self.data[f"image_{n}"] = str(image.pk)
                self.digests[image.pk] = hashlib.sha256(cleaning.read(file)).hexdigest()

    def refuse_file(self, number: int, reason: str) -> None:
        if file := self.request.FILES.get(f"file_{number}"):
            self.refusals[number] = f"“{file.name}” was not added. {reason}"

    def clean(self) -> None:
        for n in NUMBERS:
            if n in self.refusals:
                self.add_error(f"alt_{n}", self.refusals[n])
            elif self.cleaned_data.get(f"alt_{n}") and not self.data.get(f"image_{n}"):
                self.add_error(f"alt_{n}", "Choose the image that this describes, or clear it.")

    def attachments(self) -> list[Attachment]:
        """Of a valid form, in order."""
        chosen = ((self.cleaned_data[f"image_{n}"], self.cleaned_data[f"alt_{n}"]) for n in NUMBERS)
        return [Attachment(id=image_id, alt=alt) for image_id, alt in chosen if image_id]

    def slots(self) -> list[Slot]:
        """As they are drawn. An image that the writer can no longer use leaves its slot empty."""
        if not (self.is_bound or self.initial):
            return [Slot(n, None, "", "") for n in NUMBERS]
        ids = {}
        for n in NUMBERS:
            with suppress(ValidationError):
                ids[n] = self.fields[f"image_{n}"].clean(self[f"image_{n}"].value())
        usable = UNATTACHED | Q(post_id=self.post_id) if self.post_id else UNATTACHED
        own = Image.objects.filter(usable, owner_id=decorators.member(self.request).pk)
        found, slots = own.in_bulk([pk for pk in ids.values() if pk]), []
        for n in NUMBERS:
            field, picture = self[f"alt_{n}"], None
            alt, problem = field.value() or "", " ".join(map(str, field.errors))
            if image := found.pop(ids.get(n), None):
                urls = addresses.full(image.key), addresses.thumbnail(image.key)
                picture = Picture(*urls, image.width, image.height, alt, image.pk)
            elif self[f"image_{n}"].value():
                problem = "This image has expired, was removed or is in a post. Add it again."
            slots.append(Slot(n, picture, alt, problem))
        return slots


def filled(numbers: Iterable[int], images: Iterable[Image]) -> dict[str, str]:
    """The fields that put as many of these images as fit into the slots with these numbers."""
    return {
        name: value
        for n, image in zip(numbers, images, strict=False)
        for name, value in _slot(n, str(image.pk), image.alt).items()
    }


def _slot(number: int, image_id: str = "", alt: str = "") -> dict[str, str]:
    return {f"image_{number}": image_id, f"alt_{number}": alt}
