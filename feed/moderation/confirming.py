"""The confirmation page of every action: what it will change, and a box for the reason."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.postgres.forms import SimpleArrayField
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.db.models import prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme

from engagement.storage import batches
from engagement.storage.sql import MAX_ID
from feed.images.models import Image
from feed.models import ApiToken, Post, User
from feed.moderation import (
    access,
    bounded_counts,
    bursts,
    decisions,
    fields,
    formatting,
    reports,
    unsent,
)
from feed.moderation.actions import ACTIONS, BURSTS, REPORTS, Action
from feed.moderation.models import Case, Decision
from ranking.trending import rings

SHOWN = 50
NOUNS = {Post: "post", User: "account", Image: "image", ApiToken: "service token"}


class Choice(forms.Form):
    """What an action is for: the listed ids, a ring, or what an earlier decision touched."""

    ids = SimpleArrayField(
        forms.IntegerField(min_value=1, max_value=MAX_ID),
        max_length=decisions.MAX_ITEMS,
        required=False,
    )
    ring = forms.IntegerField(min_value=1, max_value=MAX_ID, required=False)
    undo = forms.IntegerField(required=False)
    # For each of `ids`, the last report or like that waited when the page was shown, or 0.
    seen = SimpleArrayField(forms.IntegerField(min_value=0, max_value=MAX_ID), required=False)

    def clean(self) -> None:
        if len(self.cleaned_data.get("seen", [])) not in (0, len(self.cleaned_data.get("ids", []))):
            raise forms.ValidationError("Give one number for each id.")


class DecisionForm(forms.Form):
    reason = fields.reason()

    def __init__(self, action: Action, data: Any) -> None:
        super().__init__(data, initial={"reason": action.usual_reason}, label_suffix="")
        self.fields["reason"].widget.attrs["autofocus"] = True
        if action.notice:
            self.fields["message"] = fields.message()


def url(kind: str, pk: int, *, back: str) -> str:
    return formatting.url("decide", kind, ids=pk, next=back)


def undo_url(decision: Decision, *, back: str) -> str | None:
    action = ACTIONS.get(decision.kind)
    if action and action.undone_by:
        return formatting.url("decide", action.undone_by, undo=decision.pk, next=back)
    return None


def view(request: HttpRequest, kind: str) -> HttpResponse:
    if kind not in ACTIONS:
        raise Http404
    given = request.POST if request.method == "POST" else request.GET
    choice = Choice(given)
    if not choice.is_valid():
        raise BadRequest(f"Choose at most {decisions.MAX_ITEMS:,} items, each by its number.")
    ids = choice.cleaned_data["ids"]
    seen = dict(zip(ids, choice.cleaned_data["seen"], strict=False))
    if (ring := choice.cleaned_data["ring"]) and ACTIONS[kind].model is User:
        members = rings.members().filter(ring=ring).order_by("user_id")
        ids = list(members.values_list("user_id", flat=True)[: decisions.MAX_ITEMS])
    undoing = None
    if undo := choice.cleaned_data["undo"]:
        undone = [action.kind for action in ACTIONS.values() if action.undone_by == kind]
        undoing = get_object_or_404(Decision, pk=undo, kind__in=undone)
        in_force = decisions.still_in_force(undoing)
        ids = sorted(set(in_force) & set(ids)) if ids else in_force
    back = given.get("next", "")
    if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, None)):
        back = formatting.url("index")
    submitted = request.method == "POST"
    return respond(
        request, ACTIONS[kind], ids, back=back, submitted=submitted, last_seen=seen, undoing=undoing
    )


def respond(
    request: HttpRequest,
    action: Action,
    ids: Sequence[int],
    *,
    back: str,
    submitted: bool,
    last_seen: Mapping[int, int] | None = None,
    undoing: Decision | None = None,
) -> HttpResponse:
    """Take the action if a reason was submitted, and else ask for one."""
    moderator = access.user(request)
    if not decisions.may_take(action, moderator):
        raise PermissionDenied
    form = DecisionForm(action, request.POST if submitted else None)
    if form.is_valid():
        key = unsent.key_of(request)
        try:
            result = decisions.take(
                action.kind,
                moderator=moderator,
                ids=ids,
                reason=form.cleaned_data["reason"],
                message=form.cleaned_data.get("message", ""),
                last_seen=last_seen,
                key=key.form_id if key else None,
                undoing=undoing,
            )
        except ValidationError as refusal:
            form.add_error(None, refusal.messages)
        else:
            _announce(request, action, result, back)
            return HttpResponseRedirect(back)

    # The form carries these ids, so rows that match the list's filter later are not included.
    with batches.by_index():
        ids = action.resolve(ids)
        found = set(decisions.targets(action, moderator, ids).values_list("pk", flat=True))
    chosen = [pk for pk in dict.fromkeys(ids) if pk in found]
    if action.closes and not last_seen:
        # Read before the preview, so that the preview is at least as new.
        last_seen = {pk: last for pk, (_, last) in action.closes.id_ranges(chosen).items()}
    context = {
        "title": f"{action.question.format(_items(action, len(chosen)))}?"
        if chosen
        else "Nothing to do",
        "action": action,
        "form": form,
        "ids": ",".join(map(str, chosen)),
        "seen": ",".join(str((last_seen or {}).get(pk, 0)) for pk in chosen),
        "back": back,
        "undoing": undoing,
        "reopens": decisions.reopens(action, undoing),
        "left_out": len(set(ids)) - len(chosen),
        "more": max(len(chosen) - SHOWN, 0),
        **_preview(action, chosen[:SHOWN]),
    }
    template = "admin/moderation/confirm.html"
    return TemplateResponse(request, template, admin.site.each_context(request) | context)


def _preview(action: Action, ids: list[int]) -> dict[str, Any]:
    found: dict[int, Any] = action.model.objects.in_bulk(ids)
    rows = [found[pk] for pk in ids if pk in found]
    if action.model is Post:
        bounded_counts.add_counts(rows)
        prefetch_related_objects(rows, "author", "images")
        return {"posts": rows, **_queued(action, ids)}
    if action.model is Image:
        prefetch_related_objects(rows, "post__images")
        return {"images": rows}
    if action.model is ApiToken:
        prefetch_related_objects(rows, "user")
        return {"tokens": rows}
    bounded_counts.add_activity(rows)
    return {"accounts": rows}


@batches.by_index()
def _queued(action: Action, post_ids: list[int]) -> dict[str, Any]:
    """The reports or bursts that the action would close."""
    if action.closes is REPORTS:
        cases = list(Case.objects.filter(post_id__in=post_ids, closed_by=None))
        reports.add_evidence(cases)
        return {"cases": cases}
    if action.closes is BURSTS:
        listed = bursts.listed().filter(post_id__in=post_ids)
        return {"bursts": list(listed.prefetch_related("post"))}
    return {}


def _announce(
    request: HttpRequest, action: Action, result: decisions.ActionResult, back: str
) -> None:
    if action.closes and result.still_open:
        messages.warning(
            request, action.closes.still_open.format(_items(action, result.still_open))
        )
    if result.decision is None:
        why = "" if result.still_open else ": it was done already, or is not yours to do"
        messages.warning(request, f"Nothing changed{why}.")
        return
    items = _items(action, result.decision.size)
    text = action.done.format(items) if result.finished else action.begun.format(items)
    if undo := undo_url(result.decision, back=back):
        text = format_html("{} {}", text, formatting.link(undo, "Undo"))
    messages.success(request, text)


def _items(action: Action, number: int) -> str:
    return formatting.counted(number, action.noun or NOUNS[action.model])
