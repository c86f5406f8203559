"""Taking over an export's counting sources. Their items and readers stay out of the community."""

import re

from django.core.exceptions import ValidationError
from django.db import transaction

from engagement.storage import sql
from feed.importer.errors import Refusal
from feed.importer.folders import Folder
from feed.importer.plans import Planner, RowCounts
from feed.models import Source
from feed.sources import sources

SETTINGS = "SELECT name, origins, guest_likes, max_browser_items, author FROM staged_sources"
# The names that mean a community on one site and a counting source on the other.
CLASHES = """
SELECT name FROM feed_source WHERE unlisted <> (name IN (SELECT name FROM staged_sources))
  AND name IN (
      SELECT name FROM staged_sources
      UNION SELECT source FROM staged_users UNION SELECT source FROM staged_posts
  ) ORDER BY 1
"""


def check(folder: Folder) -> None:
    """Refuse an export whose items could turn up in the community, or its posts in a source."""
    if not folder.manifest:
        return
    usable = sql.rows(f"{SETTINGS} WHERE problem IS NULL")
    named = [row for row in usable if re.fullmatch(sources.NAME_PATTERN, row[0])]
    if len(named) != folder.manifest.rows.get("sources", 0):
        raise Refusal("sources.csv is missing or damaged. Copy the whole folder, or export again.")
    if clashes := [name for (name,) in sql.rows(CLASHES)]:
        raise Refusal(
            f"{', '.join(clashes)} names an imported community on one of the two sites, and a "
            "counting source on the other. Import the export into an empty site."
        )
    try:
        for _, origins, *_ in usable:
            for origin in origins.split():
                sources.clean_origin(origin)
    except ValidationError as error:
        raise Refusal(f"sources.csv: {error.messages[0]}") from None


PLAN = """
SELECT line, problem, detail, CASE WHEN here.name IS NOT NULL THEN 'already here' END AS skip
FROM staged_sources LEFT JOIN feed_source here USING (name)
"""


def load(planner: Planner) -> RowCounts:
    """A source that is here keeps its settings. A new one gets new secrets, and no key."""
    planned = planner.plan("sources", PLAN)
    for name, origins, guest_likes, most, _ in [] if planner.dry_run else sql.rows(SETTINGS):
        with transaction.atomic():
            if not Source.objects.filter(name=name).exists():
                source, _ = sources.configure(
                    name, origins=origins.split(), guest_likes=guest_likes
                )
                source.max_browser_items = source.max_browser_items if most is None else most
                source.save(update_fields=["max_browser_items"])
    return planned


MAP_AUTHOR = """
INSERT INTO known_users (key, id, gone, restricted, withheld)
VALUES (%(key)s, (SELECT id FROM feed_user WHERE username = %(name)s), false, false, false)
"""


def map_authors(planner: Planner) -> None:
    """Add to `known_users` the account that each source's items belong to."""
    for name, *_, author in sql.rows(SETTINGS):
        planner.run(MAP_AUTHOR, key=author, name=sources.author_name(name))


PLAN_CHOICES = """
SELECT line, reader.id AS user_id, item.id AS post_id, staged.at, detail,
       coalesce(problem, CASE WHEN reader.key IS NULL THEN 'user is not among the users'
                              WHEN item.key IS NULL THEN 'post is not among the posts' END)
           AS problem,
       CASE WHEN reader.gone OR item.gone THEN 'its account or post was deleted here'
            WHEN here.at IS NOT NULL THEN 'already here' END AS skip
FROM staged_choices staged
LEFT JOIN known_users reader ON reader.key = staged."user"
LEFT JOIN known_posts item ON item.key = staged.post
LEFT JOIN sources_lastchoice here ON (here.user_id, here.post_id) = (reader.id, item.id)
"""
WRITE_CHOICES = """
INSERT INTO sources_lastchoice (user_id, post_id, at)
SELECT user_id, post_id, at FROM plan_choices WHERE place BETWEEN %(first)s AND %(last)s
  AND (SELECT true FROM feed_user WHERE id = user_id FOR KEY SHARE)
  AND (SELECT true FROM feed_post WHERE id = post_id FOR KEY SHARE)
ORDER BY place ON CONFLICT DO NOTHING
"""


def load_choices(planner: Planner) -> RowCounts:
    """When each reader last liked or unliked an item, which an older event must not undo."""
    planned = planner.plan("choices", PLAN_CHOICES, order="user_id, post_id")
    return planner.execute("choices", planned, WRITE_CHOICES, table="sources_lastchoice")
