"""A Stack Exchange dump: a folder with Posts.xml, and Users.xml, Comments.xml and Votes.xml."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from markdown_it import MarkdownIt

from feed.importer import markup, values
from feed.importer.dumps.dump import Dump

TABLES = ("users", "posts", "comments", "votes")
QUESTION, ANSWER = "1", "2"
UP_VOTE, FAVOURITE = "2", "5"
DELETED_VOTER = "-1"
# Each site's archive is named for its host.
HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?:com|net)")

# A body is HTML, but a comment is as it was typed, in this much Markdown.
_COMMENTS = MarkdownIt("zero").enable(["emphasis", "backticks", "link", "autolink", "escape"])


def find(entries: list[Path]) -> dict[str, Path]:
    """A dump's files by table, or nothing if these entries of a folder are no dump."""
    named = {entry.name.lower(): entry for entry in entries}
    return {table: named[f"{table}.xml"] for table in TABLES if f"{table}.xml" in named}


def read(dump: Dump, files: dict[str, Path]) -> None:
    folder = files["posts"].parent.resolve().name
    site = f"https://{folder}" if HOST.fullmatch(folder) else ""

    def rows(table: str) -> Iterator[tuple[Element, dict[str, str]]]:
        if table not in files:
            dump.notes.append(f"The dump has no {table.title()}.xml.")
            return
        for element in dump.read(files[table], root=table, depth=1):
            # A dump leaves out the attributes that are null.
            yield element, defaultdict(str, {name.lower(): text for name, text in element.items()})

    for element, row in rows("users"):
        about = row["aboutme"] and markup.to_text(row["aboutme"])
        _add_user(
            dump, element, row["id"], row["displayname"], bio=about, created_at=row["creationdate"]
        )
    for element, row in rows("posts"):
        _add_post(dump, element, row, site)
    for element, row in rows("comments"):
        _add_comment(dump, element, row, site)
    for element, row in rows("votes"):
        _add_vote(dump, element, row)
    dump.has_votes = "votes" in files


def _add_user(dump: Dump, element: Element, key: str, name: str, **cells: str) -> None:
    name = html.unescape(name).strip()
    username = values.valid_name(name, fallback=values.valid_name(f"user{key}"))
    dump.add("users", element, id=key, username=username, display_name=name, **cells)


def _author(dump: Dump, element: Element, key: str, name: str) -> str:
    """What a deleted account wrote keeps only its name."""
    if name and not key:
        key = f"deleted:{name}"
        _add_user(dump, element, key, name)
    return key


def _add_post(dump: Dump, element: Element, row: dict[str, str], site: str) -> None:
    kind = row["posttypeid"].strip()
    if kind not in (QUESTION, ANSWER):
        dump.left_out["tag wikis and the site's other pages"] += 1
        return
    dump.add(
        "posts",
        element,
        id=row["id"],
        author=_author(dump, element, row["owneruserid"], row["ownerdisplayname"]),
        # An answer without its question must not become a question.
        reply_to=(row["parentid"] or "unknown") if kind == ANSWER else "",
        title=html.escape(row["title"]),
        body=row["body"],
        format="html",
        tags=re.findall(r"[^<>|\s]+", row["tags"]),
        url=site and f"{site}/{'q' if kind == QUESTION else 'a'}/{row['id']}",
        created_at=row["creationdate"],
        edited_at=row["lasteditdate"],
        locked_at=row["lockeddate"],
        views=row["viewcount"],
        deleted_at=row["deletiondate"],
        # What is beneath a deleted post is out of sight there too.
        private="yes" if row["deletiondate"].strip() else "no",
    )


def _add_comment(dump: Dump, element: Element, row: dict[str, str], site: str) -> None:
    dump.add(
        "posts",
        element,
        id=row["id"] and f"comment-{row['id'].strip()}",
        author=_author(dump, element, row["userid"], row["userdisplayname"]),
        reply_to=row["postid"] or "unknown",
        body=_COMMENTS.renderInline(row["text"]),
        format="html",
        url=site and f"{site}/posts/comments/{row['id']}",
        created_at=row["creationdate"],
        likes=row["score"] or "0",  # A comment can only be voted up.
    )


def _add_vote(dump: Dump, element: Element, row: dict[str, str]) -> None:
    kind = row["votetypeid"].strip()
    if kind == FAVOURITE and row["userid"].strip() not in ("", DELETED_VOTER):
        dump.add(
            "likes", element, user=row["userid"], post=row["postid"], created_at=row["creationdate"]
        )
    elif kind in (UP_VOTE, FAVOURITE):
        dump.votes.add(row["id"].strip() or None, row["postid"].strip())
    else:
        dump.left_out["down-votes and other kinds of vote"] += 1
