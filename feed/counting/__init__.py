"""Turns what readers and backends report into likes and views."""
