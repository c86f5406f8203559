"""Noticing that text changed while a form that edits it was open."""

import hashlib
from collections.abc import Mapping

Text = Mapping[str, str]


class EditConflict(Exception):
    """Nothing was saved. `current` has the stored text, by field."""

    def __init__(self, current: Text) -> None:
        super().__init__("This was changed elsewhere while you were editing it.")
        self.current = current


def version(text: Text) -> str:
    """What a form keeps in a hidden field, to say which text it started from."""
    return hashlib.sha256("\0".join(text[name] for name in sorted(text)).encode()).hexdigest()[:32]


def check(*, based_on: str | None, current: Text, wanted: Text) -> None:
    """Raise `EditConflict` if saving would overwrite an unseen change. A repeated save passes."""
    if based_on and based_on != version(current) and wanted != current:
        raise EditConflict(current)
