"""Finding the files of an import, and the source that they come from."""

import functools
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import orjson

from feed.importer import foreign, layout, tables, values
from feed.importer.dumps import stackexchange, wordpress
from feed.importer.dumps.dump import Dump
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
    manifest: Manifest | None = None
    from_this_site: bool = False
    dump: Callable[[Dump], None] | None = None  # Reads the rows, if another program wrote them.


def inspect(path: Path, source: str | None) -> Folder:
    """`path` is a folder, or the file of a WordPress export."""
    if path.is_file():
        is_xml = path.suffix.lower() == ".xml" and not stackexchange.find([path])
        if not (is_xml or wordpress.is_feed(path)):
            raise Refusal(foreign.file(path))
        return _wordpress(path, [path], _source(wordpress.blog_name(path), source))
    try:
        entries = sorted(path.iterdir())
    except OSError as error:
        raise Refusal(f"Cannot list the folder {path}: {error.strerror}.") from None
    readable = [entry for entry in entries if entry.suffix.lower() in tables.SUFFIXES]
    if not any(entry.stem.lower() in layout.FILES for entry in readable):
        if dump := _dump(path, entries, source):
            return dump
        if message := foreign.product(path, [entry.name for entry in entries]):
            raise Refusal(message)
    manifest = _manifest(path / layout.MANIFEST)
    files = _files(entries, list(layout.ALL_FILES if manifest else layout.FILES))
    if not files:
        raise Refusal(
            f"{path} has none of {', '.join(layout.FILES)}, as .csv or .jsonl. Nor is it an "
            "unpacked Stack Exchange dump or WordPress export."
        )
    others = [entry.name for entry in readable if entry not in files.values()]
    if not manifest:
        return Folder(path, files, others, _source(path.resolve().name, source))
    if Identity.objects.filter(name__in=manifest.sources).exists():
        raise Refusal(
            f"{path} was exported by a site that had imported this one, so it would duplicate "
            "this site's accounts and posts. Import it into an empty site."
        )
    own = Identity.objects.filter(name=manifest.site).exists()
    return Folder(path, files, others, _community(manifest.site), manifest, own)


def _dump(path: Path, entries: list[Path], source: str | None) -> Folder | None:
    xml = [entry for entry in entries if entry.suffix.lower() == ".xml" and entry.is_file()]
    if any(map(wordpress.is_feed, xml)):
        return _wordpress(path, xml, _source(path.resolve().name, source))
    if not (found := stackexchange.find(xml)):
        return None
    if "posts" not in found:
        raise Refusal(f"{path} is a Stack Exchange dump without its Posts.xml.")
    stems = ["users", "posts", *(["likes"] if "votes" in found else [])]
    return Folder(
        path,
        dict.fromkeys(stems, found["posts"]),
        [],
        _source(path.resolve().name, source),
        dump=functools.partial(stackexchange.read, files=found),
    )


def _wordpress(path: Path, files: list[Path], source: str) -> Folder:
    read = functools.partial(wordpress.read, paths=files)
    return Folder(path, {"users": path, "posts": path}, [], source, dump=read)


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


def _source(default: str, given: str | None) -> str:
    if given is not None:
        return _community(_named(given))
    name = _community(_named(default))
    communities = Source.objects.filter(unlisted=False)
    used = list(communities.order_by("name").values_list("name", flat=True))
    if used and name not in used:
        raise Refusal(
            f"This site holds the sources {', '.join(used)}, and none named {name}. If these files "
            "continue one of them, name it with --source. If they are another community, give "
            "--source a new name."
        )
    return name


def _community(name: str) -> str:
    if Source.objects.filter(name=name, unlisted=True).exists():
        raise Refusal(
            f"{name} is a site that counts its items here, so no community can be imported under "
            "that name. Give another with --source."
        )
    return name


def _named(text: str) -> str:
    try:
        if name := values.source(text):
            return name
        raise BadValue("is empty")
    except BadValue as error:
        raise Refusal(f"The source name {text!r} {error}. Give another with --source.") from None
