"""The rules for accounts that signed themselves up. See docs/spam.md."""
