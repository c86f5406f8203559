import io
import re
from datetime import timedelta

from django.contrib.auth import authenticate
from django.core.management import call_command
from django.db.models import Count, F, Max
from django.utils import timezone

from engagement import counts
from engagement.models import Like, View
from feed.demo import community
from feed.images import files
from feed.images.models import Image, Orphan
from feed.models import Post, Reply, RetiredName, TaggedPost, User
from feed.notifications import inbox
from feed.notifications.models import Kind
from feed.posts import posts
from ranking.trending import trending


def demo():
    output = io.StringIO()
    call_command("demo", stdout=output)
    return output.getvalue()


def test_an_empty_site_gets_a_believable_week_and_a_sign_in(db):
    username, password = re.search(r"Sign in as (\S+) with the password (\S+)", demo()).groups()

    you = authenticate(username=username, password=password)
    assert (you.is_staff, you.is_superuser) == (False, False)
    assert all(rows.exists() for rows in (you.posts, you.likes, you.follows, you.followers))
    assert list(User.objects.exclude(password__startswith="!")) == [you]
    members = User.objects.filter(unlisted=False)
    assert not members.exclude(username__startswith="demo", display_name__startswith="Demo")

    written = list(
        Post.objects.filter(parent_id=None, unlisted=False)
        .annotate(liked=Count("likes"))
        .order_by("-liked")
    )
    assert len({(post.title, post.body) for post in written}) >= 80
    for post in Post.objects.all():
        text = posts.clean(title=post.title, body=post.body, format=post.format)
        assert text == (post.title, post.body)
    assert written[0].liked > 4 * written[1].liked > 20 * written[len(written) // 2].liked
    stored = counts.stored([post.pk for post in written])
    assert all(post.liked == stored[post.pk].likes < stored[post.pk].views for post in written)

    trending.recompute()
    assert trending.page().ids[0] == written[0].pk
    assert len(trending.page().ids) >= 10

    for model in (Like, View):
        assert not model.objects.filter(created_at__lt=F("post__created_at")).exists()
        latest = model.objects.aggregate(at=Max("created_at"))["at"]
        assert timedelta(0) < timezone.now() - latest < timedelta(minutes=10)


def test_the_demo_shows_every_part_of_a_conversation(db, monkeypatch):
    monkeypatch.setattr(community, "READERS", 100)
    demo()
    you = User.objects.get(username=community.USERNAME)
    visible = Post.objects.filter(visible=True, unlisted=False)

    assert Reply.objects.filter(depth__gte=4).exists()
    assert visible.filter(parent_id__in=Post.objects.filter(visible=False)).exists()
    assert visible.filter(parent_id__in=visible.exclude(locked_at=None)).exists()
    dates = dict(Post.objects.values_list("pk", "created_at"))
    assert all(dates[each.parent_id] < each.created_at for each in Reply.objects.all())

    html = "".join(visible.values_list("html", flat=True))
    wanted = {"em", "strong", "s", "a", "ul", "ol", "blockquote", "code", "pre", "h4", "hr"}
    assert wanted <= set(re.findall(r"<(\w+)", html))
    assert html.count("@demo") == html.count('class="mention"') > 0
    assert {"repair", "料理", "قهوة", "зима"} <= {each.tag for each in TaggedPost.objects.all()}

    albums = visible.filter(has_images=True).annotate(count=Count("images"))
    assert {post.count for post in albums} == {1, 2, 3, 4}
    assert not visible.filter(author__avatar="").exists()
    assert not Image.objects.filter(is_avatar=False, alt="").exists()
    assert all(files.read(image.stem) for image in Image.objects.all())
    assert not Orphan.objects.exists()

    assert {notice.kind for notice in inbox.page(reader_id=you.pk)[0]} == set(Kind)
    assert you.mutes.get().target.posts.exists()


def test_the_password_is_new_each_time(db, monkeypatch):
    monkeypatch.setattr(community, "READERS", 20)
    first = community.create()
    User.objects.all().delete()
    RetiredName.objects.all().delete()
    assert community.create() != first


def test_a_site_in_use_is_left_alone(user):
    assert "no demo was added" in demo()
    assert (User.objects.count(), Post.objects.count(), Orphan.objects.count()) == (1, 0, 0)
