"""Your notifications."""

from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ChoiceField, IntegerField, Serializer
from rest_framework_dataclasses.serializers import DataclassSerializer

from feed.api import fields, serializers
from feed.api.base import ViewSet
from feed.api.schema import operation
from feed.notifications import inbox
from feed.notifications.models import Kind


class Notification(DataclassSerializer):
    kind = ChoiceField(Kind.values)

    class Meta:
        dataclass = inbox.Notice
        extra_kwargs = {
            "post": {"help_text": "The post that is liked, answered, mentions you or was judged."},
            "count": {"help_text": "How many likes, replies or follows it stands for."},
            "position": {"help_text": "The list's order. It rises when something joins the line."},
            "reply": {"help_text": "The latest reply."},
            "summary": {"help_text": "What a moderator decided."},
            "message": {"help_text": "The moderator's own words, as plain text."},
        }


class Unread(Serializer):
    unread = IntegerField(
        min_value=0, help_text=f"Unread lines. Counting stops at {inbox.MAX_BADGE + 1}."
    )


NotificationPage = serializers.page_of(Notification, **Unread().get_fields())


class Read(Serializer):
    through = fields.Id(required=False, help_text="A `position`. What came later stays unread.")


class NotificationViewSet(ViewSet):
    permission_classes = [IsAuthenticated]

    @operation("list_notifications", NotificationPage, parameters=[serializers.PageQuery])
    def list(self, request: Request) -> Response:
        """Your notifications, the latest first. Listing them marks none as read."""
        query = self.validate_query(serializers.PageQuery)
        notices, cursor = inbox.page(reader_id=self.request.user.pk, **query)
        return Response(self.paginate(notices, cursor, unread=self._unread()))

    @operation("read_notifications", Unread, body=Read)
    @action(["post"], detail=False, url_name="read_notifications")
    def read(self, request: Request) -> Response:
        """Mark your notifications as read: with no body, all of them."""
        inbox.mark_read(reader_id=self.request.user.pk, **self.validate_body(Read))
        return Response({"unread": self._unread()})

    def _unread(self) -> int:
        return inbox.count_unread(self.request.user.pk)
