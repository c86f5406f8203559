"""Time Tallyfeed against the usual Django ways. docs/performance.md explains each row."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.bench import (
    audience,
    crowd,
    discovery,
    floods,
    hot_paths,
    importing,
    ladder,
    memory,
    overload,
    popularity,
    report,
    rings,
    search_speed,
    sources,
    storage,
    survey,
    threads,
)
from tests.bench.baseline.server import Baseline
from tests.bench.site import Site

SMALL = {"posts": 1_000, "accounts": 3_000}
MEDIUM = {"posts": 100_000, "accounts": 200_000}
LARGE = {"posts": 1_000_000, "accounts": 2_000_000, "crowd": 2_000_000}

SIDE_BY_SIDE = {
    "crowd": crowd.measure,
    "overload": overload.measure,
    "likes": hot_paths.likes,
    "views": hot_paths.views,
    "feeds": hot_paths.feeds,
}
AT_SIZE = {
    "lists": popularity.long_lists,
    "discovery": discovery.measure,
    "slips": search_speed.slips,
    "viral": popularity.viral_post,
    "reconcile": popularity.full_reconcile,
    "stats": audience.a_year,
}
PARTS = [
    *SIDE_BY_SIDE,
    "search",
    "threads",
    "sources",
    *AT_SIZE,
    "survey",
    "ladder",
    "floods",
    "import",
    "dump",
    "rings",
    "memory",
    "storage",
]


def results(options, folder):
    """Rows of the main table, and whole tables, as they are measured."""

    def chosen(parts):
        return [part for part in parts if part in options.only]

    if chosen([*SIDE_BY_SIDE, "search"]):
        with Site(folder, **MEDIUM) as site:
            with ExitStack() as servers:
                for part in chosen(SIDE_BY_SIDE):
                    site.baseline = site.baseline or servers.enter_context(Baseline(site))
                    yield from SIDE_BY_SIDE[part](site, options)
            if chosen(["search"]):
                yield from search_speed.measure(site)
            site.check_counts()
    if chosen(["threads"]):
        with tempfile.TemporaryDirectory() as scratch, Site(Path(scratch), **SMALL) as site:
            yield from threads.measure(site, options)
    if chosen(["sources"]):
        yield from sources.measure(options)
    if chosen([*AT_SIZE, "survey"]):
        with Site(folder, **LARGE) as site:
            for part in chosen(AT_SIZE):
                yield from AT_SIZE[part](site, options)
            site.check_counts()
            large = chosen(["survey"]) and survey.measure(site)
    if chosen(["survey", "ladder"]):
        with Site(folder, **SMALL) as site:
            if chosen(["survey"]):
                yield survey.table(survey.measure(site), large)
            if chosen(["ladder"]):
                yield ladder.measure(site, options)
    if chosen(["floods"]):
        # Its posts would spoil a kept site.
        with tempfile.TemporaryDirectory() as scratch, Site(Path(scratch), **SMALL) as site:
            yield floods.measure(site, options)
    if chosen(["import"]):
        yield importing.table()
    if chosen(["dump"]) and options.dump:
        yield importing.dump_table(options.dump)
    if chosen(["rings"]):
        yield rings.table()
    if chosen(["memory"]):
        yield memory.measure()
    if chosen(["storage"]):
        yield storage.table()


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each contender")
    parser.add_argument("--seconds", type=int, default=3, help="the length of a turn")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the filled sites for reuse")
    parser.add_argument("--dump", type=Path, metavar="DIR", help="a Stack Exchange dump to import")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="write an SVG chart")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory(prefix="tallyfeed-bench-") as scratch:
        for result in results(options, (options.keep or Path(scratch)).resolve()):
            if isinstance(result, report.Row):
                heading = "" if rows else report.table(report.HEADINGS, [])
                print(heading + report.line(result.cells()), flush=True)
                rows.append(result)
            else:
                print("\n" + result, end="", flush=True)
    if options.chart:
        options.chart.write_text(report.chart([row for row in rows if row.is_headline]))


if __name__ == "__main__":
    main()
