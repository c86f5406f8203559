"""Where authors read and withdraw their own held posts."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from feed.pages import decorators
from feed.posts import cards, held, posts

SHOWN = 50


@decorators.members_page
def index(request: HttpRequest) -> HttpResponse:
    author_id = decorators.member(request).pk
    own = held.waiting().filter(author_id=author_id).order_by("-pk")
    reasons = dict(own.values_list("pk", "held_for")[:SHOWN])
    context = {"cards": cards.held(list(reasons), author_id=author_id), "reasons": reasons}
    return render(request, "posts/held.html", context)


@decorators.button("write")
def withdraw(request: HttpRequest, post_id: int) -> HttpResponse:
    author_id = decorators.member(request).pk
    if held.is_own(post_id, author_id=author_id):
        posts.delete(user_id=author_id, post_id=post_id)
        messages.success(request, "Your post is deleted.")
    else:
        messages.error(request, "That post is no longer waiting, so nothing was changed.")
    return redirect("held")


urlpatterns = [
    path("posts/held/", index, name="held"),
    path("posts/<id:post_id>/withdraw/", withdraw, name="withdraw_post"),
]
