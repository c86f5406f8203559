"""Baselines a to f of docs/performance.md, with no query that they could do without."""

from django.core.cache import cache
from django.db import transaction
from django.db.models import F
from django.shortcuts import get_object_or_404, render
from django.urls import path
from hitcount.views import HitCountJSONView
from rest_framework import serializers
from rest_framework.authentication import SessionAuthentication, TokenAuthentication
from rest_framework.decorators import api_view, authentication_classes
from rest_framework.response import Response

from tests.bench.baseline.models import Like, Post, VotedPost


def set_like(request, post):
    """Returns the change in the post's likes."""
    if request.method == "POST":
        return int(Like.objects.get_or_create(user=request.user, post=post)[1])
    return -Like.objects.filter(user=request.user, post=post).delete()[0]


def answer(request, change, like_count):
    liked = request.method == "POST"
    return Response({"liked": liked, "changed": bool(change), "like_count": like_count})


def seed(post_id):
    count = Like.objects.filter(post_id=post_id).count()
    cache.set(f"likes:{post_id}", count)
    return count


@api_view(["POST", "DELETE"])
@authentication_classes([TokenAuthentication, SessionAuthentication])
def like_with_redis(request, pk):
    change = set_like(request, get_object_or_404(Post.objects.only("id"), pk=pk))
    try:
        like_count = cache.incr(f"likes:{pk}", change)
    except ValueError:
        like_count = seed(pk)
    return answer(request, change, like_count)


@api_view(["POST", "DELETE"])
def like_with_column(request, pk):
    post = get_object_or_404(Post.objects.only("like_count"), pk=pk)
    with transaction.atomic():
        if change := set_like(request, post):
            Post.objects.filter(pk=pk).update(like_count=F("like_count") + change)
    return answer(request, change, post.like_count + change)


@api_view(["POST", "DELETE"])
def like_with_vote(request, pk):
    votes = get_object_or_404(VotedPost, pk=pk).votes
    change = (votes.up if request.method == "POST" else votes.delete)(request.user.pk)
    return answer(request, change, votes.instance.num_vote_up)


def latest(request):
    posts = Post.objects.select_related("author").order_by("-created_at")
    if before := request.GET.get("before"):
        posts = posts.filter(created_at__lt=before)
    posts = list(posts[:20])
    own = Like.objects.filter(user=request.user, post__in=posts)
    liked = set(own.values_list("post_id", flat=True))
    found = cache.get_many([f"{kind}:{post.pk}" for post in posts for kind in ("likes", "views")])
    for post in posts:
        post.liked = post.pk in liked
        post.like_count = found.get(f"likes:{post.pk}")
        if post.like_count is None:
            post.like_count = seed(post.pk)
        post.view_count = found.get(f"views:{post.pk}", 0)
    return posts


class AuthorSerializer(serializers.Serializer):
    username = serializers.CharField()
    display_name = serializers.CharField(source="first_name")


class PostSerializer(serializers.ModelSerializer):
    author = AuthorSerializer()
    view_count = serializers.IntegerField()
    liked = serializers.BooleanField()

    class Meta:
        model = Post
        fields = [
            "id",
            "author",
            "title",
            "body",
            "created_at",
            "like_count",
            "view_count",
            "liked",
        ]


@api_view(["GET"])
def feed_json(request):
    return Response({"results": PostSerializer(latest(request), many=True).data, "next": None})


def feed_page(request):
    return render(request, "feed.html", {"posts": latest(request)})


def post_page(request, pk):
    post = get_object_or_404(Post.objects.select_related("author"), pk=pk)
    Post.objects.filter(pk=pk).update(hits=F("hits") + 1)
    post.view_count = post.hits + 1
    post.like_count = cache.get_or_set(f"likes:{pk}", post.like_set.count)
    post.liked = request.user.is_authenticated and post.like_set.filter(user=request.user).exists()
    return render(request, "feed.html", {"posts": [post]})


urlpatterns = [
    path("a/<int:pk>/like/", like_with_redis, name="like"),
    path("b/<int:pk>/like/", like_with_column),
    path("c/<int:pk>/like/", like_with_vote),
    path("d/", HitCountJSONView.as_view()),
    path("e/json/", feed_json),
    path("e/page/", feed_page),
    path("f/<int:pk>/", post_page),
]
