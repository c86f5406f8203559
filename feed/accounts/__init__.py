"""Accounts, and their sessions, tokens and follows."""
