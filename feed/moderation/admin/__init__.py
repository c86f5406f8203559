"""Importing these registers them."""

from feed.moderation.admin import accounts, likes, log, posts, queues, spam, tokens

__all__ = ["accounts", "likes", "log", "posts", "queues", "spam", "tokens"]
