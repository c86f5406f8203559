"""A post's page and statistics, and the forms that write, change, like and report it."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from engagement import likes
from engagement.visibility import PostUnavailable
from feed import conflicts
from feed.http.ratelimits import RateLimited
from feed.moderation import reports
from feed.pages import decorators, drafts, forms, intents, people
from feed.posts import cards, idempotency, likers, posts, timelines


@require_safe
@decorators.page
def post(request: HttpRequest, post_id: int) -> HttpResponse:
    card = cards.for_post(post_id, reader_id=request.user.pk)
    context = {
        "card": card,
        "address": request.build_absolute_uri(reverse("post", args=[post_id])),
        "own": card.author_id == request.user.pk,
        "moderator": request.user.is_authenticated and request.user.is_moderator,
    }
    return render(request, "posts/post.html", context)


@require_safe
def imported_post(request: HttpRequest, source: str, external_id: str) -> HttpResponse:
    """Where a link to the community's old site leads now."""
    for post_id in timelines.latest(source=source, external_id=external_id, limit=1).ids:
        return redirect("post", post_id, permanent=True)
    raise Http404


@require_safe
@login_required
@decorators.page
def stats(request: HttpRequest, post_id: int) -> HttpResponse:
    posts.check_stats_access(user=decorators.member(request), post_id=post_id)
    context = {"card": cards.for_post(post_id, reader_id=None), "tab": "stats"}
    return render(request, "posts/stats.html", context)


@require_safe
@login_required
@decorators.page
def liked_by(request: HttpRequest, post_id: int) -> HttpResponse:
    posts.check_stats_access(user=decorators.member(request), post_id=post_id)
    card, cursor = cards.for_post(post_id, reader_id=None), request.GET.get("cursor")
    found, cursor = likers.page(post_id=post_id, cursor=cursor, limit=people.PAGE_SIZE)
    context = {"card": card, "tab": "likes", "people": found, "cursor": cursor}
    return render(request, "posts/likes.html", context)


@drafts.form_page(forms.PostForm)
def create(request: HttpRequest) -> HttpResponse:
    def save(title: str, body: str) -> HttpResponse | None:
        author_id = decorators.member(request).pk
        if not (key := drafts.request_key(request, title, body)):
            return redirect(posts.create(author_id=author_id, title=title, body=body))
        # Back may load the form again, with a new key, and the browser then fills in the old text.
        twin = idempotency.recent_twin(author_id=author_id, key=key, title=title, body=body)
        if twin and "again" not in request.POST:
            form.show_repeat(twin)
            return None
        post_id, _ = idempotency.create_post(author_id=author_id, key=key, title=title, body=body)
        try:
            posts.check_author(user_id=author_id, post_id=post_id)
        except PostUnavailable:
            raise ValidationError("You posted this before, and it has been removed.") from None
        return redirect("post", post_id)

    form = forms.PostForm(decorators.submitted(request), initial=drafts.restored(request))
    return _handle(request, form, save, "posts/write.html", card=None)


@drafts.form_page(forms.EditForm)
def edit(request: HttpRequest, post_id: int) -> HttpResponse:
    def save(**fields: str) -> HttpResponse:
        posts.edit(user_id=decorators.member(request).pk, post_id=post_id, **fields)
        return redirect("post", post_id)

    card = _own_card(request, post_id)
    form = forms.EditForm.editing(request, {"title": card.title, "body": card.body})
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


@drafts.form_page(forms.ReportForm)
def report(request: HttpRequest, post_id: int) -> HttpResponse:
    def save(reason: str) -> HttpResponse:
        reports.file(reporter_id=decorators.member(request).pk, post_id=post_id, reason=reason)
        messages.success(request, "Thank you. A moderator will look at this post.")
        return redirect("post", post_id)

    card = cards.for_post(post_id, reader_id=None)
    form = forms.ReportForm(decorators.submitted(request), initial=drafts.restored(request))
    return _handle(request, form, save, "posts/report.html", card=card)


@decorators.button("like", for_guest=intents.like_later)
def like(request: HttpRequest, post_id: int) -> HttpResponse:
    change = likes.add if decorators.wanted(request, "liked") else likes.remove
    change(user_id=decorators.member(request).pk, post_id=post_id)
    back = decorators.next_url(request, reverse("post", args=[post_id]))
    return HttpResponseRedirect(f"{back}#post-{post_id}")


def _own_card(request: HttpRequest, post_id: int) -> cards.Card:
    posts.check_author(user_id=decorators.member(request).pk, post_id=post_id)
    return cards.for_post(post_id, reader_id=None)


def _handle(
    request: HttpRequest,
    form: Any,
    save: Callable[..., HttpResponse | None],
    template: str,
    **context: Any,
) -> HttpResponse:
    """Save a valid form. Whatever refuses it, the form comes back with the text still in it."""
    status = 200
    if form.is_valid():
        try:
            decorators.spend(request, "write")
            if response := save(**form.cleaned_data):
                return response
        except conflicts.EditConflict as conflict:
            form.show_conflict(conflict)
            status = 409
        except ValidationError as error:
            form.add_error(None, error)
        except RateLimited as error:
            form.add_error(None, str(error))
            status = 429
    return render(request, template, {"form": form, **context}, status=status)
