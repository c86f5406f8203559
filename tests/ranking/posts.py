from feed.models import Post
from tests import factories


def written(count, body, *, author=None, **fields):
    """The ids of this many new posts with the same text and author."""
    author = author or factories.user()
    posts = Post.objects.bulk_create(Post(author=author, body=body, **fields) for _ in range(count))
    return [post.pk for post in posts]
