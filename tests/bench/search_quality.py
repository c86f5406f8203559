"""How often search, through the API, has a right answer among its first ten results.

    python -m tests.bench.search_quality DATA_FOLDER QUERIES.jsonl [--keep FOLDER]

The data folder is in the import format. Each line of the queries file has a `query`, the ids of
the `relevant` posts and, optionally, the id of a post to `exclude` from the results.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from urllib.parse import urlencode

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.bench import search_slips
from tests.stack import Stack

TOP = 10
SORTS = ("best", "relevance")
PARTS = (*SORTS, "slips")


def rank(site, case, sort):
    """The place of the first relevant post, or None if it is not among the first ten."""
    parameters = urlencode({"q": case["query"], "sort": sort, "limit": TOP + 1})
    response = site.request("GET", f"/api/v1/search/?{parameters}")
    assert response.status == 200, (case["query"], response.status, response.body)
    ids = [card["external_id"] for card in response.json()["results"]]
    ids = [post for post in ids if post != str(case.get("exclude"))][:TOP]
    relevant = set(map(str, case["relevant"]))
    return next((place for place, post in enumerate(ids, 1) if post in relevant), None)


def found(ranks):
    return f"{statistics.mean(place is not None for place in ranks):.1%}" if ranks else "-"


def report(sort, ranks):
    reciprocal = statistics.mean(1 / place if place else 0 for place in ranks)
    first = ranks.count(1) / len(ranks)
    cells = [sort, found(ranks), found(ranks[::2]), found(ranks[1::2])]
    print("|", " | ".join([*cells, f"{first:.1%}", f"{reciprocal:.3f}"]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder for import_data")
    parser.add_argument("queries", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the site here, and embed only once")
    parser.add_argument("--weights", default="", help="as in TALLYFEED_SEARCH_WEIGHTS")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    parser.add_argument("--seed", type=int, default=3, help="chooses the words and their slips")
    parser.add_argument("--port", type=int)
    options = parser.parse_args()
    lines = options.queries.read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines if line.strip()]
    if not cases:
        parser.error(f"{options.queries} holds no queries")

    env = {"TALLYFEED_RATE_LIMIT_SCALE": "1000", "TALLYFEED_SEARCH_WEIGHTS": options.weights}
    with Stack(
        data_dir=options.keep and options.keep.resolve(), env=env, port=options.port
    ) as site:
        site.manage("import_data", options.data.resolve())
        print(site.manage("index_posts").strip(), f"{len(cases):,} queries.\n")
        print("| Order | In the top ten | Odd lines | Even lines | First | Mean reciprocal rank |")
        print("|---|---|---|---|---|---|")
        for sort in SORTS:
            if sort in options.only:
                report(sort, [rank(site, case, sort) for case in cases])
        if "slips" in options.only:
            with site.connect() as connection:
                search_slips.report(site, connection, options.seed)


if __name__ == "__main__":
    main()
