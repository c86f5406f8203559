from prometheus_client import Counter

_events = Counter("tallyfeed_events", "Likes, unlikes and views that changed a row.", ["type"])
likes = _events.labels("like")
unlikes = _events.labels("unlike")
views = _events.labels("view")

_dropped = Counter("tallyfeed_views_dropped", "Reported views that were not counted.", ["reason"])
views_by_crawlers = _dropped.labels("crawler")
views_by_authors = _dropped.labels("author")
views_repeated = _dropped.labels("repeat")
views_of_missing_posts = _dropped.labels("missing_post")

_cache = Counter("tallyfeed_count_cache", "Display counts asked of Redis.", ["result"])
cache_hits = _cache.labels("hit")
cache_misses = _cache.labels("miss")
