"""The forms that write a post, a reply or an edit, and their preview."""

import hashlib
import json
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import path
from django.utils import timezone

from engagement.visibility import PostUnavailable
from feed import conflicts
from feed.accounts import accounts
from feed.http.ratelimits import RateLimited
from feed.images import receiving
from feed.images.models import Image
from feed.models import MAX_BODY, MAX_TITLE, IdempotencyKey, Post
from feed.pages import decorators, drafts, lists, slots
from feed.pages import held as held_pages
from feed.pages.forms import Text, VersionedForm
from feed.posts import cards, first_page, held, idempotency, posts, rendering, threads

# For this long, the form asks before it posts the same thing again.
RECENT = timedelta(hours=1)


class PostForm(slots.ImagesForm):
    title = Text(limit=MAX_TITLE, label="Title (optional)")
    # In Markdown, the first line's indent makes it code.
    body = Text(limit=MAX_BODY, rows=12, label="Text", strip=False)

    repeats: int | None = None  # The post that already says this.

    def content(self) -> dict[str, Any]:
        """Of a valid form, the arguments for `posts`. Raises `ValidationError` if it is empty."""
        typed, images = self.cleaned_data, self.attachments()
        format = typed.get("format") or self.initial.get("format") or Post.Format.MARKDOWN
        if not (typed.get("title") or typed["body"].strip() or images):
            wanted = "a title or a body" if "title" in self.fields else "something"
            raise ValidationError(f"Write {wanted}, or add an image.")
        title, body = posts.clean(
            title=typed.get("title", ""), body=typed["body"], format=format, has_images=bool(images)
        )
        return {"title": title, "body": body, "format": format, "images": images}

    def preview(self) -> dict[str, Any]:
        """What readers would see. Nothing is stored, and nobody is notified."""
        content = self.content()
        del content["images"]
        return {
            "title": content["title"],
            "html": rendering.render(author_id=self.request.user.pk, **content).html,
            "images": [slot.picture for slot in self.slots() if slot.picture],
        }


class ReplyForm(PostForm):
    title = None  # type: ignore[assignment]
    body = Text(limit=MAX_BODY, rows=6, label="Your reply", strip=False)


# Beneath every post that a member opens. It is never sent to, so all of them can share it.
BLANK_REPLY = ReplyForm(HttpRequest())


class EditForm(PostForm, VersionedForm):
    format = forms.ChoiceField(
        choices=[(Post.Format.PLAIN, "Plain"), (Post.Format.MARKDOWN, "Markdown")], required=False
    )

    def show_conflict(self, conflict: conflicts.EditConflict) -> None:
        """Also take in the images that were saved meanwhile, which nobody can copy by hand."""
        super().show_conflict(conflict)
        missing = _images_of(cast(int, self.post_id)).exclude(
            pk__in=[one["id"] for one in self.attachments()]
        )
        free = [n for n in slots.NUMBERS if not self.cleaned_data[f"image_{n}"]]
        self.data |= slots.filled(free, missing)
        if len(missing) > len(free):
            self.add_error(None, "The saved post has other images too. Saving removes them.")


@receiving.takes_images
@drafts.form_page(PostForm)
def create(request: HttpRequest) -> HttpResponse:
    def save() -> HttpResponse:
        post_id = _create_once(form)
        if first_page.is_folded(post_id, decorators.member(request)):
            messages.success(request, first_page.NOTICE)
        return redirect("post", post_id)

    form = PostForm(request, initial=drafts.restored(request))
    return _handle(form, save, "posts/write.html", lambda: None)


@receiving.takes_images
@drafts.form_page(ReplyForm)
def reply(request: HttpRequest, post_id: int) -> HttpResponse:
    def save() -> HttpResponse:
        reply_id = _create_once(form, reply_to=post_id)
        if held.is_own(reply_id, author_id=writer_id):
            return redirect("held")
        return redirect(lists.landing(reply_id, reader_id=writer_id))

    writer_id = decorators.member(request).pk
    form = ReplyForm(request, initial=drafts.restored(request))
    # A form that is sent again still leads to its reply, whatever has become of the thread.
    if not form.is_bound and (refusal := threads.place(post_id, reader_id=writer_id).refusal):
        raise PermissionDenied(refusal)
    return _handle(
        form, save, "posts/reply.html", lambda: cards.for_post(post_id, reader_id=writer_id)
    )


@receiving.takes_images
@drafts.form_page(EditForm)
def edit(request: HttpRequest, post_id: int) -> HttpResponse:
    @transaction.atomic
    def save() -> HttpResponse:
        content, based_on = form.content(), form.cleaned_data["based_on"]
        accounts.hold_active(writer_id)  # Moderators lock the account first too.
        posts.lock(Post.objects.filter(pk=post_id))
        chosen = Image.objects.in_bulk([each["id"] for each in content["images"]])
        described = ((chosen.get(each["id"]), each["alt"]) for each in content["images"])
        conflicts.check(
            based_on=based_on, current=_stored(post_id)[0], wanted=_state(content, described)
        )
        if not (based_on or content["images"]):  # It was sent without having been shown any.
            del content["images"]
        posts.edit(user_id=writer_id, post_id=post_id, **content)
        if card.reply_to:
            return redirect(lists.landing(post_id, reader_id=writer_id))
        return redirect("post", post_id)

    writer_id = decorators.member(request).pk
    posts.check_author(user_id=writer_id, post_id=post_id)
    card, (state, images) = cards.for_post(post_id, reader_id=None), _stored(post_id)
    initial = {**state, "based_on": conflicts.version(state)}
    initial |= drafts.restored(request) or slots.filled(slots.NUMBERS, images)
    form = EditForm(request, post_id=post_id, initial=initial)
    if card.reply_to and not card.title:
        del form.fields["title"]
    return _handle(form, save, "posts/write.html", lambda: card)


@decorators.button("write")
def preview(request: HttpRequest) -> HttpResponse:
    """The preview alone, for compose.js. `post` is the one that is being edited, if any."""
    post_id = forms.IntegerField(required=False).clean(request.GET.get("post"))
    form = EditForm(request, post_id=post_id)
    try:
        shown = form.preview() if form.is_valid() else None
    except ValidationError:
        shown = None
    return render(request, "parts/preview.html", {"preview": shown, "form": form})


def _handle(
    form: PostForm,
    save: Callable[[], HttpResponse],
    template: str,
    card: Callable[[], cards.Card | None],
) -> HttpResponse:
    """Save or preview a valid form. Whatever refuses it, it comes back with all that was in it."""
    request, shown, headers = form.request, None, {}
    try:
        if form.is_bound:
            decorators.spend(request, "write")
            form.receive_files()
        if form.is_valid():
            if "preview" not in request.POST:
                return save()
            shown = form.preview()
    except conflicts.EditConflict as conflict:
        form.show_conflict(conflict)  # type: ignore[attr-defined]
        form.status = 409
    except ValidationError as error:
        form.add_error(None, error.messages)
    except PermissionDenied as error:
        form.add_error(None, str(error))
        form.status = 403
    except RateLimited as error:
        for n in slots.NUMBERS:
            form.refuse_file(n, "Choose it again.")
        form.add_error(None, str(error))
        form.status, headers = 429, {"Retry-After": str(error.wait_seconds)}
    context = {"form": form, "card": card(), "preview": shown}
    page = render_to_string(template, context, request)
    return HttpResponse(page, status=form.status, headers=headers)


def _create_once(form: PostForm, reply_to: int | None = None) -> int:
    """The id of the post that the form makes, or made when it was first sent."""
    request, content = form.request, form.content()
    content["reply_to"] = reply_to
    author_id = decorators.member(request).pk
    # A file that is sent twice is two uploads, so it is known by its bytes.
    images = [(form.digests.get(each["id"], each["id"]), each["alt"]) for each in content["images"]]
    digest = hashlib.sha256(json.dumps(content | {"images": images}).encode()).hexdigest()
    if not (showing := drafts.request_key(request)):
        return posts.create(author_id=author_id, **content).pk
    key, uses = f"{digest} {showing}", IdempotencyKey.objects.filter(user_id=author_id)
    # Back may load the form again, with a new key, and the browser then fills in the old text.
    if "again" not in request.POST and not uses.filter(key=key).exists():
        recent = uses.filter(created_at__gt=timezone.now() - RECENT)
        # The same form may have been sent twice at once, and have got there first.
        twins = recent.filter(key__startswith=digest).exclude(key=key).values("post_id")
        if twin := Post.objects.filter(pk__in=twins, visible=True).only("pk").last():
            form.repeats = twin.pk
            raise ValidationError("You have already posted this.")
    try:
        post_id, _ = idempotency.create_post(author_id=author_id, key=key, **content)
    except idempotency.KeyReused:  # The same files were uploaded again, and got new ids.
        post_id = cast(int, uses.get(key=key).post_id)
    try:
        posts.check_author(user_id=author_id, post_id=post_id)
    except PostUnavailable:
        if not held.is_own(post_id, author_id=author_id):
            raise ValidationError("You posted this before, and it has been removed.") from None
    return post_id


def _images_of(post_id: int) -> QuerySet[Image]:
    return Image.objects.filter(post_id=post_id).order_by("position")


def _stored(post_id: int) -> tuple[conflicts.Text, list[Image]]:
    if not (text := Post.objects.filter(pk=post_id).values("title", "body", "format").first()):
        raise PostUnavailable
    images = list(_images_of(post_id))
    return _state(text, ((image, image.alt) for image in images)), images


def _state(text: Any, images: Iterable[tuple[Image | None, str]]) -> conflicts.Text:
    """All that an edit can overwrite. A file that was sent twice counts as the same image."""
    shapes = [
        image and (image.width, image.height, image.size, alt.split()) for image, alt in images
    ]
    return {name: text[name] for name in ("title", "body", "format")} | {"images": repr(shapes)}


urlpatterns = [
    path("posts/new/", create, name="write"),
    path("posts/preview/", preview, name="preview"),
    path("posts/<id:post_id>/reply/", reply, name="reply"),
    path("posts/<id:post_id>/edit/", edit, name="edit_post"),
    *held_pages.urlpatterns,
]
