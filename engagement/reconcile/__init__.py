"""Recounting posts from their rows, and repairing what drifted."""
