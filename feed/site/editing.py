"""Saving an owner's edit without losing one that another owner made meanwhile."""

from contextlib import nullcontext

from django.core.files import File
from django.db import transaction

from engagement.storage import sql
from feed.conflicts import EditConflict, Text
from feed.images import uploads
from feed.site import colours, current
from feed.site.models import PAGES, Site


def values(site: Site) -> dict[str, str]:
    """Each setting as the form shows it. The logo is its key."""
    texts = {name: getattr(site, name) for name in ("name", "description", "contact", *PAGES)}
    return texts | {
        "accent": site.accent or colours.DEFAULT,
        "joining": site.joining_mode.value,
        "logo": site.logo.key if site.logo else "",
    }


def save(*, user_id: int, seen: Text, wanted: Text, logo: File | None = None) -> None:
    """Write the settings that differ from what the owner had `seen`. Call it outside a transaction.

    Raises `EditConflict` with those that someone else has changed too, or what `uploads.add` does.
    """
    changes = {name: value for name, value in wanted.items() if value != seen[name]}
    with uploads.prepare(owner_id=user_id, file=logo) if logo else nullcontext() as image:
        if image:
            image.owner_id, changes["logo"] = None, image.key
        with transaction.atomic():
            sql.lock("site")  # There may be no row to lock yet.
            site = current.stored()
            stored = values(site)
            if both := [n for n in changes if stored[n] not in (seen[n], changes[n])]:
                raise EditConflict({name: stored[name] for name in both})
            fields: dict[str, object] = dict(changes)
            if changes.get("accent") == colours.DEFAULT:
                fields["accent"] = ""
            if "logo" in changes:
                fields["logo"] = image
                if image:
                    image.save()
                if site.logo:
                    site.logo.delete()
            current.change(**fields)
