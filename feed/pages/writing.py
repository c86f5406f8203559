"""Writes to posts, likes and follows, as plain forms. The API calls the same functions."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse

from engagement import likes
from feed.accounts import accounts, follows
from feed.http.ratelimits import RateLimited
from feed.moderation import reports
from feed.pages import decorators, forms
from feed.posts import cards, posts


@login_required
@decorators.form_page
def create(request: HttpRequest) -> HttpResponse:
    def save(title: str, body: str) -> HttpResponse:
        return redirect(
            posts.create(author_id=decorators.member(request).pk, title=title, body=body)
        )

    return _handle(request, forms.PostForm(decorators.submitted(request)), save, "posts/write.html")


@login_required
@decorators.form_page
def edit(request: HttpRequest, post_id: int) -> HttpResponse:
    def save(title: str, body: str) -> HttpResponse:
        user_id = decorators.member(request).pk
        posts.edit(user_id=user_id, post_id=post_id, title=title, body=body)
        return redirect("post", post_id)

    card = _own_card(request, post_id)
    form = forms.PostForm(decorators.submitted(request), initial=vars(card))
    return _handle(request, form, save, "posts/write.html", card=card)


@login_required
@decorators.form_page
def delete(request: HttpRequest, post_id: int) -> HttpResponse:
    if request.method != "POST":
        return render(request, "posts/delete.html", {"card": _own_card(request, post_id)})
    decorators.spend(request, "write")
    posts.delete(user_id=decorators.member(request).pk, post_id=post_id)
    messages.success(request, "Your post is deleted.")
    return redirect(decorators.member(request))


@login_required
@decorators.form_page
def report(request: HttpRequest, post_id: int) -> HttpResponse:
    def save(reason: str) -> HttpResponse:
        reports.file(reporter_id=decorators.member(request).pk, post_id=post_id, reason=reason)
        messages.success(request, "Thank you. A moderator will look at this post.")
        return redirect("post", post_id)

    card = cards.for_post(post_id, reader_id=None)
    form = forms.ReportForm(decorators.submitted(request))
    return _handle(request, form, save, "posts/report.html", card=card)


@decorators.button("like")
def like(request: HttpRequest, post_id: int) -> HttpResponse:
    change = likes.add if _wanted(request, "liked") else likes.remove
    change(user_id=decorators.member(request).pk, post_id=post_id)
    back = decorators.next_url(request, reverse("post", args=[post_id]))
    return HttpResponseRedirect(f"{back}#post-{post_id}")


@decorators.button("write")
def follow(request: HttpRequest, username: str) -> HttpResponse:
    if not (author := accounts.find(username)):
        raise Http404
    change = follows.add if _wanted(request, "following") else follows.remove
    change(follower_id=decorators.member(request).pk, followed_id=author.pk)
    return HttpResponseRedirect(decorators.next_url(request, author.get_absolute_url()))


def _wanted(request: HttpRequest, state: str) -> bool:
    """A button names the state that it wants, so pressing it twice does no harm."""
    if (value := request.POST.get(state)) not in ("true", "false"):
        raise ValidationError(f"Send “{state}” as true or false.")
    return value == "true"


def _own_card(request: HttpRequest, post_id: int) -> cards.Card:
    card = cards.for_post(post_id, reader_id=None)
    if card.author.username != request.user.get_username():
        raise PermissionDenied("Only the post's author can do this.")
    return card


def _handle(
    request: HttpRequest,
    form: forms.Form,
    save: Callable[..., HttpResponse],
    template: str,
    **context: Any,
) -> HttpResponse:
    """Save a valid form. Whatever refuses it, the form comes back with the text still in it."""
    status = 200
    if form.is_valid():
        try:
            decorators.spend(request, "write")
            return save(**form.cleaned_data)
        except ValidationError as error:
            form.add_error(None, error)
        except RateLimited as error:
            form.add_error(None, str(error))
            status = 429
    return render(request, template, {"form": form, **context}, status=status)
