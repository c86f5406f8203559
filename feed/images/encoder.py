"""The program that turns an upload into WebP pixels with nothing else in them.

`cleaning` runs it once for each image, without Django. A decoder that crashes, or wants too much
time or memory, then takes only this process with it.

It reads the upload on standard input, and writes a line of JSON and the two files.
"""

import io
import json
import math
import os
import re
import resource
import signal
import struct
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress

import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence

MAX_PIXELS = 50_000_000
MAX_FRAMES = 500
MAX_ANIMATION_PIXELS = 100_000_000
MAX_SCANS = 64
MAX_MEMORY = 1536 * 2**20
# In seconds of processor time.
HEADER_SECONDS, DECODE_SECONDS = 1, 30

# An area, so that a panorama or a long screenshot stays legible.
FULL_PIXELS, FULL_SIDE = 2560 * 1920, 8192
FULL_ANIMATION_PIXELS = 25_000_000
THUMBNAIL_SIDE = 800
AVATAR_SIDE, AVATAR_THUMBNAIL_SIDE = 400, 160

# How the files of each of Pillow's formats start.
SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "HEIF": rb"....ftyp(he[iv][cxms]|mif1|msf1)",
}
JPEG_SCAN = rb"\xff\xda\x00(\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)"
PIXEL_CHUNKS = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF"}
# HEIC may name its colour space by a number, and carry no profile. These are the red, green and
# blue of BT.2020 and Display P3, as a profile states them.
PRIMARIES = {
    9: [(0.6734, 0.2790, -0.0019), (0.1656, 0.6753, 0.0300), (0.1251, 0.0457, 0.7968)],
    12: [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
}

Size = tuple[int, int]


class Refused(Exception):
    pass


def main(options: list[str]) -> None:
    os.nice(10)  # It shares a core with the requests of the web process that started it.
    data = sys.stdin.buffer.read()
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    # Pillow raises at twice this, before it decodes, and also for a frame that outgrows its canvas.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS cannot limit memory.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    answer: dict[str, object]
    files: list[bytes] = []
    try:
        signal.setitimer(signal.ITIMER_PROF, HEADER_SECONDS)
        image, count = inspect(data)
        signal.setitimer(signal.ITIMER_PROF, DECODE_SECONDS)
        (width, height), *files = convert(
            image, count, square="square" in options, original=data if "keep" in options else b""
        )
        answer = {"width": width, "height": height, "split": len(files[0])}
    except Refused as error:
        answer = {"error": str(error)}
    except Image.DecompressionBombError:
        answer = {"error": f"The image has more than {MAX_PIXELS // 10**6} megapixels."}
    except (OSError, ValueError, SyntaxError, EOFError, LookupError, RuntimeError):
        answer = {"error": "The image is damaged or cut short."}
    sys.stdout.buffer.writelines([json.dumps(answer).encode(), b"\n", *files])


def inspect(data: bytes) -> tuple[Image.Image, int]:
    """Open the image and count its frames, without decoding any."""
    formats = [name for name, start in SIGNATURES.items() if re.match(start, data, re.DOTALL)]
    if not formats:
        raise Refused("This is not a JPEG, HEIC, PNG, WebP or GIF image.")
    image = Image.open(io.BytesIO(data), formats=formats)
    if image.info.get("progressive") and len(re.findall(JPEG_SCAN, data)) > MAX_SCANS:
        raise Refused(f"The image has more than {MAX_SCANS} progressive scans.")
    # A photo's other frames are previews, depth maps or the rest of a burst.
    count = 1 if formats[0] in ("JPEG", "HEIF") else getattr(image, "n_frames", 1)
    if count > MAX_FRAMES:
        raise Refused(f"The animation has more than {MAX_FRAMES} frames.")
    _check_animation(image, count)
    return image, count


def _check_animation(image: Image.Image, count: int) -> None:
    if count * image.width * image.height > MAX_ANIMATION_PIXELS:
        limit = MAX_ANIMATION_PIXELS // 10**6
        raise Refused(f"The animation's frames have more than {limit} megapixels together.")


def convert(
    image: Image.Image, count: int, *, square: bool, original: bytes
) -> tuple[Size, bytes, bytes]:
    """The full image's size and file, and a still thumbnail. A clean `original` is kept."""
    count = 1 if square else count
    size = _fit(image.size, FULL_SIDE, min(FULL_PIXELS, FULL_ANIMATION_PIXELS // count))
    if square:
        side = min(AVATAR_SIDE, *image.size)
        size = side, side
    keep = size == image.size and (count > 1) == getattr(image, "is_animated", False)
    # Drawings and screenshots show their blemishes sooner than photos.
    quality = 90 if image.format in ("PNG", "GIF") else 82
    loop = image.info.get("loop", 1)  # A GIF that names none plays once.
    frames, durations = zip(*_frames(image, count, size, square=square), strict=True)
    first = frames[0]
    if keep and _is_bare_webp(original):
        full = original
    elif len(frames) == 1:
        full = _webp(first, quality=quality)
    else:
        full = _webp(first, save_all=True, append_images=frames[1:], duration=durations, loop=loop)
    small = _fit(first.size, AVATAR_THUMBNAIL_SIDE if square else THUMBNAIL_SIDE, FULL_PIXELS)
    return first.size, full, _webp(first.resize(small, Image.Resampling.LANCZOS), quality=quality)


def _fit(size: Size, side: int, pixels: int) -> Size:
    width, height = size
    scale = min(1, side / max(size), math.sqrt(pixels / (width * height)))
    # Rounded down, so that what fits once fits again. The nudge undoes floating point's error.
    return max(int(width * scale + 1e-6), 1), max(int(height * scale + 1e-6), 1)


def _frames(
    image: Image.Image, count: int, size: Size, *, square: bool
) -> Iterator[tuple[Image.Image, int]]:
    """Each frame at this size, upright and in sRGB, with the milliseconds that it is shown."""
    image.draft(None, size)  # A JPEG can be decoded at a fraction of its size.
    profile, orientation = _profile(image), _orientation(image)
    for source in ImageSequence.Iterator(image) if count > 1 else [image]:
        _check_animation(source, count)  # A GIF's canvas can grow.
        source.load()
        frame = _eight_bit(source)
        if square:
            frame = ImageOps.fit(frame, size, Image.Resampling.LANCZOS)
        else:
            frame = frame.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
        frame = _srgb(frame, profile)
        frame.info = {}
        frame.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(frame, in_place=True)
        duration = round(source.info.get("duration") or 0)
        # Browsers show a frame of 10 ms or less for 100 ms, and old GIFs count on it.
        yield frame, duration if duration > 10 else 100


def _profile(image: Image.Image) -> bytes | None:
    primaries = PRIMARIES.get(image.info.get("nclx_profile", {}).get("color_primaries"))
    if image.info.get("icc_profile") or not primaries:
        return image.info.get("icc_profile")
    # Pillow can make only sRGB's profile, so its three colours are replaced.
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, colour in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=True):
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(part * 2**16) for part in colour))
    return bytes(profile)


def _orientation(image: Image.Image) -> object:
    # A PNG is decoded in search of its EXIF, and that must not fail in silence.
    image.load()
    with suppress(SyntaxError, ValueError, OSError):  # Broken metadata spoils no photo.
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _eight_bit(frame: Image.Image) -> Image.Image:
    if frame.mode.startswith("I"):
        # Pillow's own conversion would clip 16-bit greys to white.
        wide, levels = frame.convert("I"), range(2**16)
        grey = wide.point([level >> 8 for level in levels], "L")
        if (clear := grey.info.pop("transparency", None)) is not None:
            grey.putalpha(wide.point([255 * (level != clear) for level in levels], "L"))
        return grey
    colour = frame.mode not in ("1", "L", "LA")
    if frame.has_transparency_data:
        mode = "RGBA" if colour else "LA"
    else:
        mode = "CMYK" if frame.mode == "CMYK" else "RGB" if colour else "L"
    return frame if frame.mode == mode else frame.convert(mode)


def _srgb(frame: Image.Image, profile: bytes | None) -> Image.Image:
    colours = frame.convert(frame.mode.removesuffix("A"))
    if profile:
        with suppress(ImageCms.PyCMSError):  # Browsers ignore a broken profile too.
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                colours, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            colours = converted or colours
    colours = colours.convert("RGB")
    if frame.mode.endswith("A"):
        colours.putalpha(frame.getchannel("A"))
    return colours


def _webp(frame: Image.Image, **options: object) -> bytes:
    file = io.BytesIO()
    frame.save(file, "WEBP", method=2, **options)
    return file.getvalue()


def _is_bare_webp(data: bytes) -> bool:
    whole = data[:12] == b"RIFF" + (len(data) - 8 & 0xFFFFFFFF).to_bytes(4, "little") + b"WEBP"
    return whole and _only_pixels(data[12:])


def _only_pixels(chunks: bytes) -> bool:
    start = 0
    while start < len(chunks):
        name, length = chunks[start : start + 4], chunks[start + 4 : start + 8]
        end = start + 8 + int.from_bytes(length, "little")
        # A frame has 16 bytes of its own, and then chunks.
        if name not in PIXEL_CHUNKS or (
            name == b"ANMF" and not _only_pixels(chunks[start + 24 : end])
        ):
            return False
        start = end + end % 2
    return start == len(chunks)


if __name__ == "__main__":
    main(sys.argv[1:])
