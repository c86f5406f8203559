from feed.models import Post, Source
from ranking.search import frequencies
from tests import factories


def written(count, body, *, author=None, **fields):
    """The ids of this many new posts with the same text and author."""
    author = author or factories.user()
    posts = Post.objects.bulk_create(Post(author=author, body=body, **fields) for _ in range(count))
    return [post.pk for post in posts]


def items(count, body, source="shop", **fields):
    """The same for a source's items."""
    source, _ = Source.objects.get_or_create(name=source, unlisted=True)
    [author] = factories.users(1, source=source, unlisted=True)
    return written(count, body, author=author, source=source, unlisted=True, **fields)


def as_if_common(monkeypatch, shares, *, posts=1_000_000, bytes_a_post=100):
    """Have the statistics tell of a site where these terms are in these shares of the posts."""
    statistics = frequencies.Statistics(shares, {"": posts}, bytes_a_post)
    monkeypatch.setattr(frequencies, "_current", lambda: statistics)
