"""What operators use: health, metrics, logs and backups."""
