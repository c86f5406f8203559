"""Helpers for Postgres, Redis and Celery that every package uses."""
