"""What a reader may see. Every statement that shows posts, or acts on them, asks here.

The conditions are SQL, so that a list can apply them before its LIMIT and its pages stay full.
They read a row of `feed_post` named `post`. This is the lowest package, so all others can use them.
"""

import functools

# The post is neither hidden nor deleted. It may be the community's, or an item of any source.
VISIBLE = "post.visible"
# The community can open the post by its link, and like, view and report it.
READABLE = f"({VISIBLE} AND NOT post.unlisted)"
# The post is an item that one source can count and list. Bind `source` to its name.
ITEM = f"({VISIBLE} AND post.unlisted AND post.source_id = %(source)s)"
# The post can be in a list of the reader's. Bind `reader` to their account's id, or 0 for a guest.
LISTED = f"""({READABLE} AND post.author_id NOT IN (
    SELECT target_id FROM feed_mute WHERE user_id = %(reader)s::bigint
))"""
# The post can be in a front-page list: the latest, the followed and the trending posts.
NOT_A_REPLY = "post.parent_id IS NULL"
# The post can be among everyone's latest. A newcomer's is folded once it has its share of those.
NOT_FOLDED = "NOT post.folded"


def readable(source: str | None) -> str:
    """READABLE for the community, which is None, and ITEM for a source."""
    return READABLE if source is None else ITEM


def listed(source: str | None) -> str:
    """LISTED for the community, and ITEM for a source, whose readers mute nobody."""
    return LISTED if source is None else ITEM


def within(statement: str, source: str | None) -> str:
    """The statement with `{readable}` filled in. Bind `source` when you run it."""
    return _filled(statement, readable(source))


@functools.cache
def _filled(statement: str, condition: str) -> str:
    return statement.replace("{readable}", condition)


def tag(key: str, source: str | None) -> str:
    """A tag as `feed_taggedpost` has it. No source's name has a slash, nor a community's tag."""
    return key if source is None else f"{source}/{key}"


def blocks(owner_id: str, actor_id: str) -> str:
    """The condition that one account may not reply to, like, follow or mention the other."""
    return f"""(
        SELECT true FROM feed_mute block
        WHERE (block.user_id, block.target_id, block.kind) = ({owner_id}, {actor_id}, 'block')
    ) IS NOT NULL"""


def by_id(condition: str, post_id: str) -> str:
    """The condition, for a statement that has only the post's id. It is NULL for a missing post.

    A scalar subquery probes the primary key for each row. A join might read every post.
    """
    return f"(SELECT {condition} FROM feed_post post WHERE post.id = {post_id})"


class PostUnavailable(Exception):
    """The post does not exist, or is not READABLE."""
