"""Uploading and serving images, and the logo and pages that an owner adds."""

import io
import random
import re

from PIL import Image

from tests.bench.site import sentences
from tests.bench.survey.client import Client
from tests.bench.survey.posts import POST_PAGE
from tests.bench.survey.run import FEW_TIMES, TIMES
from tests.stack import wait_for

SIZE = (4032, 3024)
OWNERS_PAGES = ("about", "rules", "privacy")
CHANGE_SITE = "from feed.site import current; current.change(**{})"


def photograph():
    """A JPEG with broad shapes, finer and fainter detail, and grain, as from a phone."""
    noise = random.Random(0)

    def layer(scale):
        size = (SIZE[0] // scale, SIZE[1] // scale)
        pixels = noise.randbytes(3 * size[0] * size[1])
        return Image.frombytes("RGB", size, pixels).resize(SIZE, Image.Resampling.BICUBIC)

    image = layer(500)
    for scale, share in ((60, 0.25), (8, 0.12), (1, 0.06)):
        image = Image.blend(image, layer(scale), share)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=92)
    return file.getvalue()


def measure(run):
    photo = photograph()
    for member in run.new_members(FEW_TIMES):
        image = member.send("POST /api/v1/images/", files={"file": photo}, status=201).json()
        new = {"images": [{"id": image["id"], "alt": "Colours"}]}
        member.send("POST /api/v1/posts/ (with an uploaded image)", new, status=201, has="Colours")
        new, files = {"body": "A photograph", "alt_1": "Colours"}, {"file_1": photo}
        post = member.submit("/posts/new/ (with an image)", new, files=files, to=POST_PAGE)[1]
        assert run.has("images_image WHERE post_id = %s", int(post))
        member.submit("/settings/picture/", {}, files={"file": photo}, to="/settings/picture/")
        member.press("POST /settings/picture/remove/", to="/settings/picture/")
        assert not run.has("feed_user WHERE id = %s AND avatar <> ''", member.account)
    guest, key = Client(run), re.search("[0-9a-f]{32}", image["url"])[0]
    for _ in range(TIMES):
        held = {"If-None-Match": guest.send("GET /images/{key}.webp", key=key).headers["ETag"]}
        guest.send("GET /images/{key}.webp (not modified)", status=304, headers=held, key=key)
        guest.send("GET /images/{key}-small.webp", has="WEBP", key=key)
    read_owners_additions(run, guest, image["id"], key)


def read_owners_additions(run, guest, logo, key):
    """They show on every page, so they are set only while they are read."""
    pages = dict.fromkeys(OWNERS_PAGES, "\n\n".join(sentences()[:40]))
    run.python(CHANGE_SITE.format(pages | {"logo_id": logo}))
    try:
        # Each web process looks for a change only every few seconds.
        wait_for(lambda: all(run.site.request("GET", "/about/").status == 200 for _ in range(30)))
        for _ in range(TIMES):
            guest.send("GET /site/logo-{key}.webp", has="WEBP", key=key)
            for page in pages:
                guest.send(f"GET /{page}/")
    finally:
        run.python(CHANGE_SITE.format(dict.fromkeys(pages, "") | {"logo_id": None}))
