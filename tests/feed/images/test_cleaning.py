import io
import random
import struct
import sys
import zlib

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from feed.images import cleaning, encoder
from tests import pictures
from tests.pictures import BLUE, RED, SECRET

FORMATS = ["JPEG", "HEIF", "PNG", "WEBP", "GIF"]


def converted(data, *, square=False, keep=False):
    """The full image and the thumbnail, without the cost of a process."""
    image, count = encoder.inspect(data)
    size, *files = encoder.convert(image, count, square=square, original=data if keep else b"")
    full, thumbnail = (Image.open(io.BytesIO(file)) for file in files)
    assert full.size == size
    return full, thumbnail


def near(found, expected, within=12):
    return all(abs(a - b) <= within for a, b in zip(found, expected, strict=True))


def refusal(data):
    with pytest.raises(ValidationError) as raised:
        cleaning.clean(data)
    [message] = raised.value.message_dict["file"]
    return message


def animation(format="GIF", frames=3, size=(32, 32), **options):
    first, *rest = (Image.new("RGB", size, (RED, BLUE)[n % 2]) for n in range(frames))
    return pictures.encode(first, format, save_all=True, append_images=rest, **options)


def png_claiming(width, height):
    data = pictures.encode()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_becomes_webp_without_metadata_or_trailing_data(format):
    data = pictures.photo(format)
    assert SECRET in data
    # A motion photo has a film after its end. In HEIF that is a box.
    cleaned = cleaning.clean(data + struct.pack(">I", 8 + len(SECRET)) + b"mpvd" + SECRET)
    for file in (cleaned.full, cleaned.thumbnail):
        assert SECRET not in file
        assert encoder._is_bare_webp(file)
        assert near(Image.open(io.BytesIO(file)).getpixel((8, 8)), RED)
    assert (cleaned.width, cleaned.height) == (64, 48)


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "PNG", "WEBP"])
def test_every_orientation_comes_out_upright(format):
    corners = {1: (0, 0), 2: (1, 0), 3: (1, 1), 4: (0, 1), 5: (0, 0), 6: (1, 0), 7: (1, 1)}
    for orientation, (right, low) in (corners | {8: (0, 1)}).items():
        for image in converted(pictures.photo(format, orientation=orientation)):
            assert image.size == ((64, 48) if orientation < 5 else (48, 64))
            spot = (image.width * (1 + 2 * right) // 4, image.height * (1 + 2 * low) // 4)
            assert near(image.getpixel(spot), RED), orientation


def test_broken_metadata_spoils_no_photo():
    data = pictures.encode(format="JPEG", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")
    assert near(converted(data)[0].getpixel((8, 8)), RED)


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    for format in ("JPEG", "HEIF", "PNG", "WEBP"):
        full, _ = converted(pictures.encode(format=format, icc_profile=swapped))
        assert near(full.getpixel((8, 8)), BLUE), format


def test_a_heic_that_only_names_display_p3_is_converted():
    space = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    data = pictures.encode(Image.new("RGB", (64, 64), (200, 100, 50)), "HEIF", **space)
    assert near(converted(data)[0].getpixel((8, 8)), (215, 93, 31), within=4)


def test_cmyk_keeps_its_colours():
    full, _ = converted(pictures.encode(pictures.drawing().convert("CMYK"), "JPEG"))
    assert near(full.getpixel((8, 8)), RED)


@pytest.mark.parametrize("format", ["PNG", "HEIF"])
def test_sixteen_bit_grey_stays_grey(format):
    full, _ = converted(pictures.encode(Image.new("I;16", (64, 64), 0x8000), format))
    assert near(full.getpixel((4, 4)), (128, 128, 128))


@pytest.mark.parametrize(
    ("mode", "colour", "format", "options"),
    [
        ("RGBA", (*RED, 0), "PNG", {}),
        ("RGBA", (*RED, 0), "WEBP", {}),
        ("RGBA", (*RED, 0), "HEIF", {}),
        ("LA", (9, 0), "PNG", {}),
        ("RGB", RED, "PNG", {"transparency": RED}),
        ("I;16", 700, "PNG", {"transparency": 700}),
        ("P", 0, "GIF", {"transparency": 0}),
    ],
)
def test_transparency_is_kept(mode, colour, format, options):
    for image in converted(pictures.encode(Image.new(mode, (64, 64), colour), format, **options)):
        assert image.getpixel((4, 4))[3] == 0


def test_a_large_photo_is_made_smaller_and_a_long_screenshot_stays_legible():
    full, thumbnail = converted(pictures.photo(size=(4000, 3000), orientation=6))
    assert (full.size, thumbnail.size) == ((1920, 2560), (600, 800))
    assert converted(pictures.photo(size=(500, 4000)))[0].size == (500, 4000)


@given(st.integers(1, 60_000), st.integers(1, 60_000))
def test_what_was_fitted_is_within_bounds_and_fits_again(width, height):
    size = encoder._fit((width, height), encoder.FULL_SIDE, encoder.FULL_PIXELS)
    assert 1 <= size[0] <= min(width, encoder.FULL_SIDE)
    assert 1 <= size[1] <= min(height, encoder.FULL_SIDE)
    assert encoder._fit(size, encoder.FULL_SIDE, encoder.FULL_PIXELS) == size


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG"])
def test_an_animation_keeps_its_frames_and_pace_and_its_thumbnail_is_still(format):
    full, thumbnail = converted(animation(format, duration=[40, 250, 10]))
    assert (full.n_frames, thumbnail.n_frames) == (3, 1)
    for number, (colour, duration) in enumerate([(RED, 40), (BLUE, 250), (RED, 100)]):
        full.seek(number)
        assert near(full.convert("RGB").getpixel((8, 8)), colour)
        assert full.info["duration"] == duration


def test_an_animation_repeats_only_if_it_did():
    assert converted(animation(loop=0))[0].info["loop"] == 0
    assert converted(animation())[0].info["loop"] == 1


@pytest.mark.parametrize("format", ["MPO", "HEIF"])
def test_a_photo_with_more_pictures_inside_is_no_animation(format):
    assert converted(animation(format, size=(64, 64)))[0].n_frames == 1


def test_an_avatar_is_a_still_square():
    full, thumbnail = converted(animation(size=(900, 500)), square=True)
    assert (full.size, thumbnail.size, full.n_frames) == ((400, 400), (160, 160), 1)


@pytest.mark.parametrize("data", [pictures.photo(), animation()], ids=["still", "animated"])
def test_an_exported_image_is_not_encoded_again(data):
    first = cleaning.clean(data)
    assert cleaning.clean(first.full, keep=True)[:3] == first[:3]


@pytest.mark.parametrize(
    "data",
    [pictures.photo("WEBP"), pictures.encode(format="WEBP") + SECRET, pictures.photo()],
    ids=["metadata", "trailing", "jpeg"],
)
def test_a_forged_export_is_cleaned_all_the_same(data):
    _, full, _ = encoder.convert(*encoder.inspect(data), square=False, original=data)
    assert SECRET not in full


@pytest.mark.parametrize(
    "data",
    [
        b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>',
        b"<html>" + pictures.encode(),
        pictures.encode(format="TIFF"),
    ],
    ids=["svg", "html", "tiff"],
)
def test_other_files_are_refused(data):
    assert refusal(data) == "This is not a JPEG, HEIC, PNG, WebP or GIF image."


def test_a_script_that_starts_like_an_image_is_refused():
    assert refusal(b"GIF89a/*\0\1\0\0\0*/=1;alert(1)") == "The image is damaged or cut short."


@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_file_is_refused(format):
    noise = Image.frombytes("RGB", (64, 64), random.Random(1).randbytes(64 * 64 * 3))
    data = pictures.encode(noise, format)
    assert refusal(data[: len(data) * 2 // 3]) == "The image is damaged or cut short."


@pytest.mark.parametrize("size", [(10_000, 5_001), (100_000, 100_000)])
def test_too_many_pixels_are_refused_from_the_header(size):
    assert refusal(png_claiming(*size)) == "The image has more than 50 megapixels."


def test_exactly_fifty_megapixels_are_taken():
    cleaned = cleaning.clean(pictures.encode(Image.new("L", (10_000, 5_000)), "JPEG"))
    assert cleaned.width * cleaned.height <= encoder.FULL_PIXELS


def test_an_animation_is_bounded_before_it_is_decoded():
    assert "more than 500 frames" in refusal(animation(frames=501, size=(1, 1)))
    small = animation(frames=5)
    wide = small[:6] + struct.pack("<HH", 5_000, 5_000) + small[10:]
    assert "more than 100 megapixels together" in refusal(wide)


def test_a_jpeg_that_repeats_its_scans_is_refused():
    data = pictures.encode(format="JPEG", progressive=True)
    scan = data[data.rindex(b"\xff\xda") : -2]
    assert "progressive scans" in refusal(data[:-2] + scan * 100 + data[-2:])


def test_a_header_that_takes_long_to_read_is_given_up():
    data = pictures.encode(format="GIF")
    start = data.index(b",\0\0\0\0")
    comment = b"!\xfe" + b"\1x" * 7_000_000 + b"\0"
    assert refusal(data[:start] + comment + data[start:]) == "The image is too complex to read."


def test_a_decoder_that_crashes_takes_only_its_own_process(monkeypatch):
    monkeypatch.setattr(cleaning, "ENCODER", [sys.executable, "-c", "import os; os._exit(139)"])
    assert refusal(pictures.photo()) == "The image could not be read."


def test_an_encoder_that_was_killed_is_not_the_files_fault(monkeypatch):
    killed = [sys.executable, "-c", "import signal; signal.raise_signal(signal.SIGKILL)"]
    monkeypatch.setattr(cleaning, "ENCODER", killed)
    with pytest.raises(ChildProcessError):
        cleaning.clean(pictures.photo())
