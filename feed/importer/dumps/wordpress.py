"""A WordPress export (WXR 1.0 to 1.2): an RSS feed with more elements, in one file or several."""

import contextlib
import hashlib
import html
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from feed.importer import values
from feed.importer.dumps import elements, shortcodes
from feed.importer.dumps.dump import Dump
from feed.importer.errors import Refusal

NAMESPACE = re.compile(r"https?://wordpress\.org/export/[\d.]+/")
# A plugin can add any other, and a word such as "approved" does not make that one public.
STATUSES = {"publish", "draft", "auto-draft", "pending", "future", "private", "trash"}
TAXONOMIES = {"category", "post_tag", "tag", None}
GUEST = "guest:"  # No login has a colon.


def is_feed(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return b"<rss" in file.read(elements.CHUNK).replace(b"\0", b"")
    return False


def blog_name(path: Path) -> str:
    """The same for each export of a blog, which WordPress names BLOG.WordPress.DATE.xml."""
    return re.sub(r"(?i)\.wordpress\.\d{4}-.*", "", path.stem)


def read(dump: Dump, paths: list[Path]) -> None:
    logins: dict[str, str] = {}  # Of the authors, by id.
    for path in paths:
        is_export = False
        for element in dump.read(path, root="rss", depth=2):
            match _name(element):
                case "wp:wxr_version":
                    is_export = True
                case "wp:author":
                    author = _Fields(element)
                    logins[author["wp:author_id"]] = login = author["wp:author_login"]
                    name, email = author["wp:author_display_name"], author["wp:author_email"]
                    # A login may be an email address, which is not for readers to see.
                    _add_user(dump, element, login, name, email, "" if "@" in login else login)
                case "item":
                    item = _Fields(element)
                    is_export = is_export or "wp:post_id" in item
                    _add_item(dump, item, logins)
        if not is_export:
            raise Refusal(
                f"{path.name} is an RSS feed, which is not read. In WordPress, make an export "
                "under Tools, Export."
            )


def _name(element: Element) -> str:
    """Its tag as WordPress writes it. Each version of the format has a namespace of its own."""
    namespace, _, name = element.tag.lstrip("{").rpartition("}")
    if NAMESPACE.fullmatch(namespace):
        return f"wp:{name}"
    if namespace.startswith(("http://purl.org/", "https://purl.org/")):
        return f"purl:{name}"
    return element.tag


class _Fields(dict[str, str]):
    """The text of an element's children."""

    def __init__(self, element: Element) -> None:
        super().__init__((_name(child), "".join(child.itertext()).strip()) for child in element)
        self.element = element

    def __missing__(self, name: str) -> str:
        return ""

    def date(self, name: str) -> str:
        """In UTC if that was recorded, and else by the blog's own clock."""
        dates = (self[f"{name}_gmt"], self[name])
        return next((date for date in dates if date and not date.startswith("0000")), "")


def _add_user(dump: Dump, element: Element, key: str, name: str, email: str, login: str) -> None:
    name = html.unescape(name)
    name = name.partition("@")[0] if name.lower() in (key.lower(), email.lower()) else name
    # A guest can claim the account by mail, and so must not get to choose a name such as admin.
    username = values.valid_name(f"guest {name}" if key.startswith(GUEST) else login or name)
    dump.add("users", element, id=key, username=username, display_name=name, email=email)


def _add_item(dump: Dump, item: _Fields, logins: dict[str, str]) -> None:
    if (kind := item["wp:post_type"]) != "post":
        dump.left_out[f"items of the type {kind[:40]!r}"] += 1
        return
    status, login = item["wp:status"], item["purl:creator"]
    is_public = status == "publish" and not item["wp:post_password"]
    if is_public and login and login not in logins.values():  # WXR 1.0 lists no authors.
        _add_user(dump, item.element, login, login, "", "")
    created_at, edited_at = item.date("wp:post_date"), item.date("wp:post_modified")
    terms = (term for term in item.element.findall("category") if term.get("domain") in TAXONOMIES)
    dump.add(
        "posts",
        item.element,
        id=item["wp:post_id"],
        author=login,
        title=item["title"],
        body=shortcodes.post(item["purl:encoded"], item["link"]),
        format="html",
        tags=[html.unescape(term.text or "") for term in terms],
        url=item["link"],
        created_at=created_at or item["pubDate"],
        edited_at=edited_at if edited_at > created_at else "",
        locked=str(item["wp:comment_status"] == "closed"),
        status=status if status in STATUSES else f"other:{status}",
        post_password="set" if item["wp:post_password"] else "",
    )
    for comment in _comments(dump, item):
        _add_comment(dump, comment, item, logins, is_public=is_public)


def _comments(dump: Dump, item: _Fields) -> list[_Fields]:
    """An export has no spam. As on the blog, a reply to a comment that is gone answers the post."""
    comments = []
    for comment in (_Fields(child) for child in item.element if _name(child) == "wp:comment"):
        if (kind := comment["wp:comment_type"]) in ("", "comment"):
            comments.append(comment)
        else:
            dump.left_out[f"comments of the type {kind[:40]!r}"] += 1
    keys = {comment["wp:comment_id"] for comment in comments}
    for comment in comments:
        if comment["wp:comment_parent"] not in keys:
            comment["wp:comment_parent"] = ""
    return comments


def _add_comment(
    dump: Dump, comment: _Fields, item: _Fields, logins: dict[str, str], *, is_public: bool
) -> None:
    key, parent = comment["wp:comment_id"], comment["wp:comment_parent"]
    is_approved = comment["wp:comment_approved"] == "1"
    dump.add(
        "posts",
        comment.element,
        id=key and f"comment-{key}",
        author=_commenter(dump, comment, logins) if is_public and is_approved else "",
        reply_to=f"comment-{parent}" if parent else item["wp:post_id"] or "unknown",
        body=shortcodes.with_line_breaks(comment["wp:comment_content"]),
        format="html",
        url=item["link"] and f"{item['link']}#comment-{key}",
        created_at=comment.date("wp:comment_date") or item.date("wp:post_date"),
        status="publish" if is_public else "private",
        # As a deletion, it leaves a gap, and the approved replies to it stay.
        removed_by_moderation="" if is_approved else "yes",
    )


def _commenter(dump: Dump, comment: _Fields, logins: dict[str, str]) -> str:
    """Anyone can type an author's name and address, so only an account's id leads to them."""
    account = comment["wp:comment_user_id"]
    name, email = comment["wp:comment_author"], comment["wp:comment_author_email"]
    if account not in ("", "0"):
        if account in logins:
            return logins[account]
        key = f"user:{account}"
    elif name:
        key = GUEST + hashlib.sha256(f"{name}\n{email}".lower().encode()).hexdigest()[:20]
    else:
        return ""
    _add_user(dump, comment.element, key, name, email, "")
    return key
