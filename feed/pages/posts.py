"""Who likes a post, and the forms that delete, like and report it."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from engagement import carried, likes
from feed.http.ratelimits import RateLimited
from feed.moderation import reports
from feed.pages import decorators, drafts, forms, intents, people
from feed.posts import cards, likers, posts, timelines


@require_safe
def imported_post(request: HttpRequest, source: str, external_id: str) -> HttpResponse:
    """Where a link to the community's old site leads now."""
    for post_id in timelines.latest(source=source, external_id=external_id, limit=1).ids:
        return redirect("post", post_id, permanent=True)
    raise Http404


@decorators.members_page
def liked_by(request: HttpRequest, post_id: int) -> HttpResponse:
    posts.check_stats_access(user=decorators.member(request), post_id=post_id)
    card, cursor = cards.for_post(post_id, reader_id=None), request.GET.get("cursor")
    found, cursor = likers.page(post_id=post_id, cursor=cursor, limit=people.PAGE_SIZE)
    context = {"card": card, "tab": "likes", "people": found, "cursor": cursor}
    context["unnamed"] = carried.likes(post_id)
    return render(request, "posts/likes.html", context)


@login_required
@decorators.form_page
def delete(request: HttpRequest, post_id: int) -> HttpResponse:
    if request.method != "POST":
        posts.check_author(user_id=decorators.member(request).pk, post_id=post_id)
        card = cards.for_post(post_id, reader_id=None)
        return render(request, "posts/delete.html", {"card": card})
    decorators.spend(request, "write")
    posts.delete(user_id=decorators.member(request).pk, post_id=post_id)
    messages.success(request, "Your post is deleted.")
    return redirect(decorators.member(request))


@drafts.form_page(forms.ReportForm)
def report(request: HttpRequest, post_id: int) -> HttpResponse:
    card, status = cards.for_post(post_id, reader_id=None), 200
    form = forms.ReportForm(decorators.submitted(request), initial=drafts.restored(request))
    if form.is_valid():
        try:
            decorators.spend(request, "write")
            reports.file(
                reporter_id=decorators.member(request).pk, post_id=post_id, **form.cleaned_data
            )
        except ValidationError as error:
            form.add_error(None, error)
        except RateLimited as error:
            form.add_error(None, str(error))
            status = 429
        else:
            messages.success(request, "Thank you. A moderator will look at this post.")
            return redirect("post", post_id)
    return render(request, "posts/report.html", {"form": form, "card": card}, status=status)


@decorators.button("like", for_guest=intents.like_later)
def like(request: HttpRequest, post_id: int) -> HttpResponse:
    change = likes.add if decorators.wanted(request, "liked") else likes.remove
    change(user_id=decorators.member(request).pk, post_id=post_id)
    back = decorators.next_url(request, reverse("post", args=[post_id]))
    return HttpResponseRedirect(f"{back}#post-{post_id}")
