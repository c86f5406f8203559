"""Uploading the images that a post will show."""

from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from feed.api.base import ViewSet
from feed.api.schema import operation
from feed.http.errors import json_error
from feed.images import addresses, receiving, uploads


class NewImage(serializers.Serializer):
    file = serializers.FileField(
        help_text="A JPEG, HEIC, PNG, WebP or GIF, of at most 15 MB and 50 megapixels."
    )


class Upload(serializers.Serializer):
    id = serializers.IntegerField(help_text="Send it in a post's `images` within 24 hours.")
    url = serializers.CharField()
    thumbnail_url = serializers.CharField()
    width = serializers.IntegerField()
    height = serializers.IntegerField()


class ImageViewSet(ViewSet):
    parser_classes = [MultiPartParser]
    upload_handler = receiving.ImageHandler

    @operation("upload_image", Upload, status=201, body=NewImage)
    def create(self, request: Request) -> Response | HttpResponse:
        """Upload an image. Only you can see it until it is in a post."""
        try:
            image = uploads.add(owner_id=self.request.user.pk, **self.validate_body(NewImage))
        except uploads.TryLater as error:
            response = json_error(error.status, error.messages[0])
            response["Retry-After"] = error.wait_seconds
            return response
        urls = {"url": addresses.full(image.key), "thumbnail_url": addresses.thumbnail(image.key)}
        return Response({"id": image.pk, **urls, "width": image.width, "height": image.height}, 201)
