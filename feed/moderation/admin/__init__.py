"""Importing these registers them."""

from feed.moderation.admin import accounts, likes, log, posts, queues

__all__ = ["accounts", "likes", "log", "posts", "queues"]
