"""Generated images for tests."""

import io

import pillow_heif
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import ExifTags, Image

from feed.images import avatars, files
from feed.images.cleaning import Cleaned
from feed.models import Post

pillow_heif.register_heif_opener()

RED, BLUE = (220, 30, 30), (30, 30, 220)
SECRET = b"Rue Cachee 12"


def drawing(size=(64, 48)):
    """Blue, with a red top left quarter."""
    image = Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0] // 2, size[1] // 2))
    return image


def encode(image=None, format="PNG", **options):
    file = io.BytesIO()
    (image or drawing()).save(file, format, **options)
    return file.getvalue()


def photo(format="JPEG", *, size=(64, 48), orientation=1):
    """A drawing with a location, and SECRET in each kind of metadata that the format has."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.ImageDescription] = SECRET.decode()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (48.0, 51.0, 24.0)}
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">%s</x:xmpmeta>' % SECRET
    return encode(drawing(size), format, exif=exif.tobytes(), xmp=xmp, comment=SECRET)


def upload(data=None, name="photo.jpg"):
    """A file for a form or for `uploads.add`."""
    return SimpleUploadedFile(name, photo() if data is None else data)


def stored(owner, *, post=None, size=(64, 48), **fields):
    """An image with its files. It skips the encoder's process, so it is quick."""
    image = _written(owner, size)
    for name, value in (fields | {"post": post}).items():
        setattr(image, name, value)
    image.save()
    if post:
        Post.objects.filter(pk=post.pk).update(has_images=True)
    return image


def avatar(owner):
    image = _written(owner, (48, 48))
    avatars.install(image)
    owner.avatar = image.key
    return image


def _written(owner, size):
    data = encode(drawing(size), "WEBP")
    image = files.write(Cleaned(*size, data, data))
    files.claim([image.stem])
    image.owner = owner
    return image
