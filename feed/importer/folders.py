"""Finding the files of an import, and the source that they come from."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import orjson

from feed.importer import layout, tables, values
from feed.importer.errors import BadValue, Refusal
from feed.importer.models import Identity
from feed.models import Source

UNREADABLE_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers", ".json", ".txt", ".gz", ".zip"}


class Manifest(NamedTuple):
    """What `export_data` writes last, once every other file is whole."""

    site: str
    sources: list[str]
    rows: dict[str, int]
    exported_at: str
    lost_images: int = 0  # Those whose files the site no longer had.


class Folder(NamedTuple):
    path: Path
    files: dict[str, Path]
    others: list[str]  # Tables with names that mean nothing here.
    source: str
    manifest: Manifest | None
    from_this_site: bool


def inspect(path: Path, source: str | None) -> Folder:
    try:
        entries = sorted(path.iterdir())
    except OSError as error:
        raise Refusal(f"Cannot list the folder {path}: {error.strerror}.") from None
    manifest = _manifest(path / layout.MANIFEST)
    files = _files(entries, list(layout.ALL_FILES if manifest else layout.FILES))
    if not files:
        raise Refusal(f"{path} has none of {', '.join(layout.FILES)}, as .csv or .jsonl.")
    others = [
        entry.name
        for entry in entries
        if entry.suffix.lower() in tables.SUFFIXES and entry not in files.values()
    ]
    if not manifest:
        return Folder(path, files, others, _source(path, source), None, from_this_site=False)
    if Identity.objects.filter(name__in=manifest.sources).exists():
        raise Refusal(
            f"{path} was exported by a site that had imported this one, so it would duplicate "
            "this site's accounts and posts. Import it into an empty site."
        )
    own = Identity.objects.filter(name=manifest.site).exists()
    return Folder(path, files, others, manifest.site, manifest, own)


def _files(entries: list[Path], stems: list[str]) -> dict[str, Path]:
    files = {}
    for stem in stems:
        named = [entry for entry in entries if entry.name.lower().partition(".")[0] == stem]
        usable = [entry for entry in named if entry.name.lower()[len(stem) :] in tables.SUFFIXES]
        if len(usable) > 1:
            raise Refusal(f"Keep only one of {' and '.join(entry.name for entry in usable)}.")
        if usable:
            files[stem] = usable[0]
            continue
        for entry in named:
            if entry.suffix.lower() in UNREADABLE_SUFFIXES:
                raise Refusal(f"{entry.name} cannot be read. Save it as {stem}.csv or .jsonl.")
    return files


def _manifest(path: Path) -> Manifest | None:
    """None if there is no such file, or another program wrote it."""
    try:
        match orjson.loads(path.read_bytes()):
            case {
                "site": str(site),
                "sources": list(sources),
                "rows": dict(rows),
                "exported_at": str(exported_at),
            }:
                datetime.fromisoformat(exported_at)
                return Manifest(_named(site), sources, rows, exported_at)
    except (FileNotFoundError, ValueError):
        pass
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    return None


def _source(path: Path, given: str | None) -> str:
    if given is not None:
        return _named(given)
    name = _named(path.resolve().name)
    used = list(Source.objects.order_by("name").values_list("name", flat=True))
    if used and name not in used:
        raise Refusal(
            f"This site holds the sources {', '.join(used)}, and none named {name}. If these files "
            "continue one of them, name it with --source. If they are another community, give "
            "--source a new name."
        )
    return name


def _named(text: str) -> str:
    try:
        if name := values.source(text):
            return name
        raise BadValue("is empty")
    except BadValue as error:
        raise Refusal(f"The source name {text!r} {error}. Give another with --source.") from None
