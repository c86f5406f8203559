"""The superusers' pages for invitation links, imported members and set-password links."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from feed.accounts import accounts
from feed.http import links
from feed.joining import invitations, mailings, passwords
from feed.joining.models import MAX_MESSAGE, MAX_USES, Invitation, Mailing
from feed.models import User
from feed.moderation import access, decisions, fields, formatting, unsent
from feed.moderation.admin.base import ListAdmin
from feed.moderation.models import Decision
from feed.site import current
from feed.site.models import Joining

PAGES = {
    "joining_invitation_changelist": "Invitation links",
    "joining_mailing_changelist": "Imported members",
    "password_link": "Set-password link",
}
MODE_NOTICES = {
    Joining.OPEN: "Joining is open, so nobody needs a link. Change that in the site's settings.",
    Joining.CLOSED: "Joining is closed, so no link works. Change that in the site's settings.",
}


class InvitationForm(forms.Form):
    name = forms.CharField(max_length=80, label="Who is it for?", help_text="They do not see this.")
    max_uses = forms.IntegerField(
        min_value=1,
        max_value=MAX_USES,
        required=False,
        initial=1,
        label="Uses",
        help_text="How many accounts it can make. Leave it empty for any number.",
    )
    days = forms.IntegerField(
        min_value=1,
        max_value=3_650,
        required=False,
        initial=7,
        label="Days until it expires",
        help_text="Leave it empty to keep it until you revoke it.",
    )


class MailingForm(forms.Form):
    size = forms.IntegerField(
        min_value=1,
        max_value=1_000_000,
        initial=100,
        label="How many",
        help_text="Keep within your mail provider's daily limit. About 60 go out a minute.",
    )
    message = forms.CharField(
        max_length=MAX_MESSAGE,
        required=False,
        widget=forms.Textarea({"rows": 5}),
        label="Your message (optional)",
        help_text="Plain text. It goes above their username and their link.",
    )


class PasswordLinkForm(forms.Form):
    username = forms.CharField()
    reason = fields.reason()

    def clean_username(self) -> User:
        if member := accounts.find(self.cleaned_data["username"].removeprefix("@")):
            return member
        raise ValidationError("No active account has this username.")


class JoiningAdmin(ListAdmin):
    """A list with a form that adds a row, and a button on each row that ends it."""

    change_list_template = "admin/joining/list.html"
    end: Callable[[int], None]
    ended_message: str

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.user(request).is_superuser

    def get_urls(self) -> list[Any]:
        name = f"joining_{self.opts.model_name}"
        return [
            path("add/", self.page(self.add_view), name=f"{name}_add"),
            path("<id:pk>/end/", self.page(require_POST(self.end_view)), name=f"{name}_end"),
            *super().get_urls(),
        ]

    def page(self, view: Callable[..., HttpResponse]) -> Any:
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if not self.has_view_permission(request):
                raise PermissionDenied
            return view(request, **arguments)

        return self.admin_site.admin_view(guarded)

    def end_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.end(pk)
        messages.success(request, self.ended_message)
        return redirect(f"admin:joining_{self.opts.model_name}_changelist")

    def end_button(self, row: Any, label: str) -> str:
        url = formatting.url(f"joining_{self.opts.model_name}_end", row.pk)
        return format_html('<button class="act" formaction="{}">{}</button>', url, label)

    def show_form(
        self,
        request: HttpRequest,
        form_class: type[forms.Form],
        save: Callable[..., HttpResponse | str],
        **context: Any,
    ) -> HttpResponse:
        """`save` gets the fields. A link that it returns is shown in this answer and no other."""
        data = request.POST if request.method == "POST" else None
        form = form_class(data, initial={"username": request.GET.get("username")})
        if form.is_valid():
            try:
                result = _once(request, lambda: save(**form.cleaned_data))
            except ValidationError as error:
                form.add_error(None, error)
            else:
                if not isinstance(result, str):
                    return result
                context["link"] = result
        context |= self.admin_site.each_context(request) | {"form": form, "pages": PAGES}
        return TemplateResponse(request, "admin/joining/form.html", context)


@transaction.atomic
def _once(request: HttpRequest, save: Callable[[], HttpResponse | str]) -> HttpResponse | str:
    key = unsent.key_of(request)
    if key and decisions.is_repeat(access.user(request), key.form_id):
        raise ValidationError("That was done already. Send the form again only to do it once more.")
    return save()


@admin.register(Invitation)
class InvitationAdmin(JoiningAdmin):
    heading = "Invitation links"
    when_empty = "There are no invitation links."
    list_display = ["invitee", "starts_with", "used", "expires", "made", "revoke"]
    end = staticmethod(invitations.revoke)
    ended_message = "That link no longer works."

    def get_urls(self) -> list[Any]:
        link = path("password/", self.page(self.password_view), name="password_link")
        return [link, *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {
            "pages": PAGES,
            "lead": "Whoever has a link can sign up, until it is used up, expires or is revoked.",
            "notice": MODE_NOTICES.get(current.stored().joining_mode),
            "button": "Make a link",
        }
        return super().changelist_view(request, context)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        def save(**chosen: Any) -> str:
            return links.origin(request) + invitations.make(maker=access.user(request), **chosen)

        return self.show_form(
            request,
            InvitationForm,
            save,
            title="New invitation link",
            notice=MODE_NOTICES.get(current.stored().joining_mode),
            button="Make the link",
        )

    def password_view(self, request: HttpRequest) -> HttpResponse:
        def save(username: User, reason: str) -> str:
            decisions.log(
                Decision.Kind.EDIT,
                User,
                [username.pk],
                moderator=access.user(request),
                reason=f"{reason} (made a set-password link)",
            )
            return passwords.link(username, passwords.Kind.GIVEN, origin=links.origin(request))

        lead = (
            "For a member who cannot get a reset by mail. Whoever has the link can take the"
            " account, so be sure who is asking. It works once, for"
            f" {passwords.DAYS[passwords.Kind.GIVEN]} days, and the log records that you made it."
        )
        title, button = PAGES["password_link"], "Make the link"
        return self.show_form(
            request, PasswordLinkForm, save, title=title, lead=lead, button=button
        )

    @admin.display(description="For")
    def invitee(self, invitation: Invitation) -> str:
        state = [(invitation.ended.capitalize(), "plain")] if invitation.ended else []
        return format_html("<bdi>{}</bdi>{}", invitation.name, formatting.badges(state))

    def starts_with(self, invitation: Invitation) -> str:
        return f"{invitation.hint}…"

    def used(self, invitation: Invitation) -> str:
        most = f" of {invitation.max_uses:,}" if invitation.max_uses else ""
        return f"{invitation.uses:,}{most}"

    @admin.display(description="Expires (UTC)")
    def expires(self, invitation: Invitation) -> str:
        return formatting.moment(invitation.expires_at) if invitation.expires_at else "Never"

    def made(self, invitation: Invitation) -> str:
        return format_html("{} by {}", formatting.ago(invitation.created_at), invitation.maker_name)

    def revoke(self, invitation: Invitation) -> str:
        return "" if invitation.ended else self.end_button(invitation, "Revoke")


@admin.register(Mailing)
class MailingAdmin(JoiningAdmin):
    heading = "Invitations to imported members"
    when_empty = "No batch has been sent."
    list_display = ["started", "progress", "state", "revoke"]
    end = staticmethod(mailings.stop)
    ended_message = "That batch is stopped. Those whom it did not reach wait for the next."

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        button = "Invite a batch" if settings.MAIL_ENABLED else ""
        return super().changelist_view(request, self.about() | {"pages": PAGES, "button": button})

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        def save(**chosen: Any) -> HttpResponse:
            mailing = mailings.start(origin=links.origin(request), **chosen)
            messages.success(request, f"Inviting {formatting.counted(mailing.size, 'member')}.")
            return redirect("admin:joining_mailing_changelist")

        return self.show_form(
            request, MailingForm, save, title="Invite a batch", button="Send", **self.about()
        )

    def about(self) -> dict[str, str]:
        lead = (
            "Each imported member who has an address and no password is mailed one link to choose"
            f" one, which works for {passwords.DAYS[passwords.Kind.INVITATION]} days."
            f" Not yet invited: {mailings.waiting().count():,}."
        )
        notice = "This site sends no email. Set TALLYFEED_EMAIL_URL, or give set-password links."
        return {"lead": lead, "notice": "" if settings.MAIL_ENABLED else notice}

    def started(self, mailing: Mailing) -> str:
        return formatting.ago(mailing.created_at)

    def progress(self, mailing: Mailing) -> str:
        return f"{mailing.sent:,} of {mailing.size:,}"

    def state(self, mailing: Mailing) -> str:
        if not mailing.ended_at:
            return "Waiting for the mail server" if mailings.is_held_up() else "Sending"
        return "Finished" if mailing.ended_at == mailing.sent_at else "Stopped"

    @admin.display(description="Stop")
    def revoke(self, mailing: Mailing) -> str:
        return "" if mailing.ended_at else self.end_button(mailing, "Stop")
