"""Writing posts, and reading them as cards and lists."""
