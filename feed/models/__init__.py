from feed.models.accounts import (
    MAX_BIO,
    MAX_DISPLAY_NAME,
    MAX_USERNAME,
    USERNAME_PATTERN,
    ApiToken,
    Follow,
    IdempotencyKey,
    Mute,
    RetiredName,
    User,
    UserManager,
)
from feed.models.posts import MAX_BODY, MAX_DEPTH, MAX_TITLE, Post, Reply, TaggedPost
from feed.models.sources import MAX_EXTERNAL_ID, Source, Tombstone
from feed.models.totals import AccountChange, AccountTotal, Credit, StaleCredit

__all__ = [
    "MAX_BIO",
    "MAX_BODY",
    "MAX_DEPTH",
    "MAX_DISPLAY_NAME",
    "MAX_EXTERNAL_ID",
    "MAX_TITLE",
    "MAX_USERNAME",
    "USERNAME_PATTERN",
    "AccountChange",
    "AccountTotal",
    "ApiToken",
    "Credit",
    "Follow",
    "IdempotencyKey",
    "Mute",
    "Post",
    "Reply",
    "RetiredName",
    "Source",
    "StaleCredit",
    "TaggedPost",
    "Tombstone",
    "User",
    "UserManager",
]
