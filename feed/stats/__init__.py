"""Statistics over time, of a post, an author, the site or a source. See docs/stats.md."""
