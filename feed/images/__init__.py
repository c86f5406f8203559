"""Images in posts, and avatars."""
