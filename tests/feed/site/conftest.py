from tests.feed.moderation.conftest import desk, moderator, superuser, top_desk

__all__ = ["desk", "moderator", "superuser", "top_desk"]
