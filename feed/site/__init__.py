"""What an owner makes of the site: its name, look, pages and pinned posts."""
