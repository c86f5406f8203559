"""Bringing a community in and taking it out again. docs/import.md describes the files."""
