"""Serving images, and the settings page for one's avatar."""

import logging

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, re_path
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from feed.accounts import tokens
from feed.images import access, addresses, avatars, files, receiving, uploads
from feed.models import User
from feed.pages import decorators

logger = logging.getLogger(__name__)


@require_safe
def serve(request: HttpRequest, key: str, small: str = "") -> HttpResponseBase:
    """Browsers keep a copy, and ask before each use. That costs one query, and reads no file."""
    if not (stem := access.find(key, reader=lambda: _reader(request))):
        raise Http404
    etag = f'"{key}{small}"'
    if not (response := get_conditional_response(request, etag=etag)):
        try:
            response = HttpResponse(files.read(stem, thumbnail=bool(small)), "image/webp")
        except OSError as error:
            return unreadable(error)
    response["ETag"] = etag
    # Opened in a tab of its own, it is laid out by the browser's inline styles.
    response["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; sandbox"
    return response


def unreadable(error: OSError) -> HttpResponse:
    logger.error("An image could not be read: %s", error)
    message = "The site cannot read its images just now. Try again shortly."
    return HttpResponse(message, "text/plain", 503, headers={"Retry-After": "5"})


def _reader(request: HttpRequest) -> User | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return grant.user if (grant := tokens.find(token.strip())) else None
    return request.user if request.user.is_authenticated else None


class AvatarForm(forms.Form):
    file = forms.FileField(
        label="Choose a picture",
        help_text="A JPEG, HEIC, PNG, WebP or GIF of up to 15 MB. It is cut to its middle square,"
        " and its location and other metadata are removed.",
        error_messages={"required": "Choose a picture first."},
        widget=forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/gif,.heic,.heif"}),
    )


@receiving.takes_images
@never_cache
@login_required
@decorators.form_page
def avatar(request: HttpRequest) -> HttpResponse:
    user, form, status = decorators.member(request), AvatarForm(), 200
    if request.method == "POST":
        decorators.spend(request, "write")
        form = AvatarForm(request.POST, request.FILES)
    if form.is_valid():
        try:
            avatars.replace(user_id=user.pk, file=form.cleaned_data["file"])
        except ValidationError as error:
            form.add_error(None, error)
            status = error.status if isinstance(error, uploads.TryLater) else status
        else:
            messages.success(request, "Your picture is saved.")
            return redirect("avatar")
    picture_url = user.avatar and addresses.full(user.avatar)
    context = {"form": form, "picture_url": picture_url, "tab": "avatar"}
    return render(request, "settings/avatar.html", context, status=status)


@decorators.button("write")
def remove_avatar(request: HttpRequest) -> HttpResponse:
    avatars.remove(user_id=decorators.member(request).pk)
    messages.success(request, "Your picture is removed.")
    return redirect("avatar")


urlpatterns = [
    re_path(r"^images/(?P<key>[0-9a-f]{32})(?P<small>-small)?\.webp$", serve, name="image"),
    path("settings/picture/", avatar, name="avatar"),
    path("settings/picture/remove/", remove_avatar, name="remove_avatar"),
]
