from tests.config.ops.test_image_backups import SWEEP, shell, stored
from tests.services import throw_away_postgres
from tests.stack import Stack

IMPORTS = "from feed.site import current, editing; from tests import factories, pictures"
SAVE = "editing.save(user_id=factories.user({!r}).pk, seen=editing.values(current.stored()), {})"


def test_a_restore_brings_back_the_settings_and_the_logo():
    site = Stack()
    with throw_away_postgres(site.data_dir):
        site.manage("migrate")
        add = SAVE.format("ada", "wanted={'name': 'Hop Talk'}, logo=pictures.upload()")
        shell(site, f"{IMPORTS}; {add}")
        saved = stored(site)
        site.manage("backup", site.scratch / "backup")
        remove = SAVE.format("bo", "wanted={'name': '', 'logo': ''}")
        shell(site, f"{IMPORTS}; {remove}; {SWEEP}")
        assert (len(saved), stored(site)) == (2, {})
        site.manage("restore", site.scratch / "backup", "--replace")
        show = "site = current.stored(); print(site.name, site.logo.width)"
        assert shell(site, f"{IMPORTS}; {SWEEP}; {show}") == "Hop Talk 64"
        assert stored(site) == saved
