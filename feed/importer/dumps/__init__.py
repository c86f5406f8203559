"""Other programs' exports, read as the users, posts and likes of an import."""
