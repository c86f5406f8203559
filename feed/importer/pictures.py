"""Importing the images of posts, and avatars. Every file is checked and cleaned as an upload is."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File

from engagement.storage import sql
from feed.images import avatars, cleaning, files
from feed.images.cleaning import Cleaned
from feed.images.models import MAX_PER_POST, Image
from feed.importer import identities, plans
from feed.importer.errors import Refusal
from feed.importer.plans import Planner, RowCounts
from feed.models import Post, User

# Each is decoded by a process of its own, which may take several hundred megabytes.
AT_ONCE = 2
FETCH = 20

# A post's images are in the order of their lines. One that is rejected keeps its position, so that
# it can be fixed and imported later.
POSITIONED = """(
    SELECT *, row_number() OVER (PARTITION BY post, repeated ORDER BY line) - 1 AS position FROM (
        SELECT *, row_number() OVER (PARTITION BY post, file ORDER BY line) > 1 AS repeated
        FROM staged_images
    ) staged
)"""
OF_TEXTLESS_POSTS = f"""
SELECT line, post, file, NULL AS problem, NULL AS skip FROM {POSITIONED} image
WHERE NOT repeated AND position < {MAX_PER_POST} AND post IN (
    SELECT post.id FROM (
        SELECT id, {identities.ORIGIN} FROM staged_posts WHERE title = '' AND body = ''
    ) post
    WHERE NOT EXISTS (SELECT FROM feed_post WHERE (source_id, external_id) = (origin, origin_id))
)
"""


def check_textless(planner: Planner, folder: Path) -> None:
    """Make `plan_textless`, so that a post with no text is stored only if an image will follow."""
    for _ in _cleaned(planner, "textless", OF_TEXTLESS_POSTS, folder):
        pass


PLAN_IMAGES = f"""
SELECT line, file, known.id AS post_id, staged.position, staged.alt,
       CASE WHEN staged.problem IS NOT NULL THEN staged.problem
            WHEN key IS NULL THEN 'post is not among the posts'
            WHEN NOT repeated AND staged.position >= {MAX_PER_POST}
                THEN 'a post can have at most {MAX_PER_POST} images' END AS problem,
       coalesce(detail, CASE WHEN key IS NULL THEN post ELSE file END) AS detail,
       CASE WHEN withheld THEN 'its post is not public at the source'
            WHEN gone THEN 'its post was deleted here'
            WHEN repeated THEN 'repeated in the file'
            WHEN EXISTS (
                SELECT FROM images_image WHERE (post_id, position) = (known.id, staged.position)
            ) THEN 'already here'
            WHEN known.id IN (SELECT target_id FROM importer_retraction WHERE kind = 'image')
                THEN 'an image of its post was removed here'
            WHEN here.edited_at IS NOT NULL AND NOT EXISTS (
                SELECT FROM plan_posts WHERE (id, edited_at) = (key, here.edited_at)
            ) THEN 'its post has been edited since' END AS skip,
       here.edited_at
FROM {POSITIONED} staged
LEFT JOIN known_posts known ON key = post LEFT JOIN feed_post here ON here.id = known.id
"""


def load_images(planner: Planner, folder: Path) -> RowCounts:
    planner.run("CREATE INDEX ON plan_posts (id)")
    return _load(planner, "images", PLAN_IMAGES, folder, _attach)


def _attach(image: Image, row: Mapping[str, Any]) -> bool:
    unchanged = Post.objects.filter(pk=row["post_id"], deleted_at=None, edited_at=row["edited_at"])
    post = unchanged.select_for_update(no_key=True).only("author", "created_at").first()
    if post is None:
        return False
    image.post, image.position, image.alt = post, row["position"], " ".join(row["alt"].split())
    # Dated as its post, it does not count among its owner's uploads of the day.
    image.owner_id, image.created_at = post.author_id, post.created_at
    image.save()
    unchanged.filter(has_images=False).update(has_images=True)
    return True


PLAN_AVATARS = """
SELECT line, file, known.id AS user_id,
       coalesce(problem, CASE WHEN key IS NULL THEN 'user is not among the users' END) AS problem,
       coalesce(detail, CASE WHEN key IS NULL THEN "user" ELSE file END) AS detail,
       CASE WHEN withheld THEN 'its account is not public at the source'
            WHEN gone THEN 'its account was deleted here'
            WHEN row_number() OVER (PARTITION BY key ORDER BY line) > 1 THEN 'repeated in the file'
            WHEN avatar <> '' THEN 'already here'
            WHEN known.id IN (SELECT user_id FROM importer_retraction WHERE kind = 'avatar')
                THEN 'removed here' END AS skip
FROM staged_avatars
LEFT JOIN known_users known ON key = "user" LEFT JOIN feed_user here ON here.id = known.id
"""


def load_avatars(planner: Planner, folder: Path) -> RowCounts:
    return _load(planner, "avatars", PLAN_AVATARS, folder, _install)


def _install(image: Image, row: Mapping[str, Any]) -> bool:
    without = User.objects.filter(pk=row["user_id"], deleted_at=None, avatar="")
    owner = without.select_for_update(no_key=True).only("created_at").first()
    if owner is None:
        return False
    image.owner_id, image.created_at = owner.pk, owner.created_at
    avatars.install(image)
    return True


Save = Callable[[Image, Mapping[str, Any]], bool]


def _load(planner: Planner, name: str, query: str, folder: Path, save: Save) -> RowCounts:
    created = 0
    for row, cleaned in _cleaned(planner, name, query, folder):
        created += planner.dry_run or _store(cleaned, row, save)
    return planner.count(name).with_created(created)


def _store(cleaned: Cleaned, row: Mapping[str, Any], save: Save) -> int:
    def write(row: Mapping[str, Any]) -> int:
        image.pk = None  # An earlier attempt may have been rolled back.
        if saved := save(image, row):
            files.claim([image.stem])
        return saved

    try:
        image = files.write(cleaned)
    except OSError as error:
        raise _unavailable(error) from None
    if not (saved := plans.commit(write, row)):
        files.abandon([image.stem])
    return saved


ROWS = """
SELECT to_json(plan) FROM plan_{name} plan WHERE place BETWEEN %(first)s AND %(last)s ORDER BY place
"""
REJECT = "UPDATE plan_{name} SET problem = %(problem)s WHERE place = %(place)s"


def _cleaned(
    planner: Planner, name: str, query: str, folder: Path
) -> Iterator[tuple[dict[str, Any], Cleaned]]:
    """Make a plan, and give each new row with its image. A row with no usable file is rejected."""

    def clean(row: Mapping[str, Any]) -> Cleaned | str:
        return _clean(folder, row["file"], square=name == "avatars")

    planned = planner.plan(name, query)
    planner.run(f"CREATE INDEX ON plan_{name} (place)")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for places in sql.split(range(1, planned.created + 1), FETCH):
            found = sql.rows(ROWS.format(name=name), {"first": places[0], "last": places[-1]})
            rows = [row for (row,) in found]
            for row, outcome in zip(rows, pool.map(clean, rows), strict=True):
                if isinstance(outcome, str):
                    sql.rows(REJECT.format(name=name), {"problem": outcome, "place": row["place"]})
                else:
                    yield row, outcome
                planner.progress(f"Cleaning {name}", row["place"], planned.created)


def _clean(folder: Path, name: str, *, square: bool) -> Cleaned | str:
    """The image, or why there is none."""
    if "://" in name:
        return "file is an address, and an import downloads nothing"
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if not path.is_relative_to(folder.resolve()):
            return "file is outside the folder"
        if not path.is_file():
            return "file is not in the folder"
        with path.open("rb") as file:
            data = cleaning.read(File(file))
    except ValidationError as error:
        return _reason(error)
    except (OSError, RuntimeError):  # The latter is a loop of links.
        return "file cannot be read"
    try:
        return cleaning.clean(data, square=square, keep=True)
    except ValidationError as error:
        return _reason(error)
    except OSError as error:
        raise _unavailable(error) from None


def _reason(error: ValidationError) -> str:
    return f"file: {error.messages[0].rstrip('.')}"


def _unavailable(error: OSError) -> Refusal:
    return Refusal(
        f"The site cannot store images just now ({error}). Run the import again when it can: "
        "what was loaded is kept."
    )


PLAN_TAKEDOWNS = """
SELECT *, CASE WHEN gone THEN 'its account or post was deleted here' WHEN EXISTS (
    SELECT FROM importer_retraction
    WHERE (user_id, target_id, kind) = (staged.user_id, staged.target_id, staged.kind)
) THEN 'already here' END AS skip FROM (
    SELECT line, detail, owner.id AS user_id, owner.gone OR known.gone AS gone,
           CASE post WHEN '' THEN owner.id ELSE known.id END AS target_id,
           CASE post WHEN '' THEN 'avatar' ELSE 'image' END AS kind,
           CASE WHEN problem IS NOT NULL THEN problem
                WHEN owner.key IS NULL THEN 'user is not among the users'
                WHEN post <> '' AND known.key IS NULL THEN 'post is not among the posts'
           END AS problem
    FROM staged_takedowns
    LEFT JOIN known_users owner ON owner.key = "user"
    LEFT JOIN known_posts known ON known.key = post
) staged
"""
WRITE_TAKEDOWNS = """
INSERT INTO importer_retraction (user_id, target_id, kind)
SELECT user_id, target_id, kind FROM plan_takedowns WHERE place BETWEEN %(first)s AND %(last)s
ON CONFLICT DO NOTHING
"""


def load_takedowns(planner: Planner) -> RowCounts:
    """Take over an export's record of the imported images and avatars that were removed."""
    return planner.load("takedowns", PLAN_TAKEDOWNS, WRITE_TAKEDOWNS, table="importer_retraction")
