"""Runs the examples of docs/import.md."""

import doctest
import re
import shlex
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError

from feed.importer import dates, layout
from feed.models import Post
from tests.feed.importer.conftest import printed

PAGE = (settings.BASE_DIR / "docs" / "import.md").read_text()
FILE = re.compile(r"^`(\w+/[\w.]+)`\n```\w+\n(.*?)```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ \./run (.*)\n((?:[^$`].*\n)*)", re.MULTILINE)


def test_each_command_prints_what_the_page_shows(db, client, tmp_path, monkeypatch, settings):
    monkeypatch.chdir(tmp_path)
    for name, content in FILE.findall(PAGE):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)

    examples = COMMAND.findall(PAGE)
    assert len(examples) == PAGE.count("\n$ ") > 0
    for arguments, shown in examples:
        try:
            output = printed(*shlex.split(arguments))
        except CommandError as error:
            output = f"CommandError: {error}\n"
        assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output

    written = {path.read_text() for path in settings.DATA_DIR.glob("imports/*/rows.csv")}
    [rejected] = [text for text in written if "likes.jsonl" in text]
    assert f"```csv\n{rejected}```" in PAGE

    post = Post.objects.get(external_id="10")
    old_link, api = re.findall(r"^\| `(/[^`]+)`", PAGE, re.MULTILINE)
    assert client.get(old_link).headers["Location"] == post.get_absolute_url()
    [card] = client.get(api).json()["results"]
    assert (card["id"], card["like_count"], card["view_count"]) == (post.pk, 1, 120)


def test_each_date_on_the_page_can_be_read():
    table = PAGE[PAGE.index("| Spelling |") :].partition("\n\n")[0]
    assert {dates.Reader().read(text).year for text in re.findall("`(.*?)`", table)} == {2024}


def test_every_file_and_column_is_described():
    for stem, columns in layout.FILES.items():
        assert all(f"`{name}`" in PAGE for name in (stem, *(column.name for column in columns)))
    assert all(f"`{stem}.csv`" in PAGE for stem in layout.EXPORT_FILES)
