"""Telling members of replies, mentions, likes, follows and decisions. See docs/notifications.md."""
