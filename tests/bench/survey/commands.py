"""The management commands that end by themselves and leave the site usable, once each."""

import tempfile
from pathlib import Path

from tests.bench.survey import accounts, sources
from tests.stack import Stack


def measure(run):
    [member] = run.new_members(1)
    with tempfile.TemporaryDirectory() as folder:
        for label, *arguments in (
            ["token USERNAME", "token", member.name],
            ["token --list", "token", "--list"],
            ["source NAME", "source", sources.NAME],
            ["reconcile --post ID", "reconcile", "--post", run.site.viral],
            ["reconcile", "reconcile"],
            ["index_posts", "index_posts"],
            ["export_data", "export_data", Path(folder, "export")],
            ["backup", "backup", Path(folder, "backup")],
        ):
            with run.timing(label):
                run.site.manage(*arguments)
        empty = Stack(env=run.site.env | {"TALLYFEED_DATA_DIR": str(Path(folder, "restored"))})
        with run.timing("restore (into a new data folder)"):
            empty.manage("restore", Path(folder, "backup"))
    with run.timing("changepassword USERNAME"):
        # Cut off from the terminal, it reads the password from its input.
        typed = f"{accounts.FIRST}\n" * 2
        run.site.manage("changepassword", member.name, input=typed, start_new_session=True)
