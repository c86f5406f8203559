"""The long drill. Prints the tables of docs/faults.md, and exits with 1 if a promise was broken."""

import argparse
import sys
from contextlib import ExitStack
from statistics import median

from config.stack import StackError, programs, say
from tests.faults import (
    capacity,
    cluster,
    compaction,
    disk,
    faults,
    moderation,
    replies,
    throughput,
)
from tests.faults.drill import Drill
from tests.stack import Stack

ACCOUNTS = 2000
ROUND = {"seconds": 4, "clients": 8}
CROWD = {"seconds": 0, "clients": 32, "posts": 1, "writes": 20_000}
QUICK_REFUSAL_SECONDS = 1
LEAST_THROUGHPUT = 0.5
LOG_CHARACTERS = 20_000

HEADINGS = ["Fault", "Requests", "Failed", "Acknowledged", "Lost", "Counted twice"]
HEADINGS += ["Stalest count (s)", "Seconds to exact"]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*headings):
    print()
    row(*headings)
    row("---", *["---:"] * (len(headings) - 1))


def rounds(drill, plan):
    """Run each (fault, options) as a row of one table, and yield the problems."""
    table(*HEADINGS)
    notes = []
    for fault, options in plan:
        result = drill.run(fault, **options)
        if result.problems:
            say(f"The end of the site's log:\n{drill.site.output[-LOG_CHARACTERS:]}")
        verdict = result.verdict
        counts = result.requests, len(result.failures), result.acknowledged
        row(
            fault.name,
            *(f"{count:,}" for count in (*counts, verdict.lost, verdict.counted_twice)),
            *(f"{time:.1f}" for time in (verdict.stalest_seconds, result.seconds_to_exact)),
        )
        yield from (f"{fault.name}: {problem}" for problem in result.problems)
        if refusals := [seconds for status, seconds in result.failures if status == 503]:
            usual, slowest = median(refusals) * 1000, max(refusals) * 1000
            notes.append(
                f"- {fault.name}: a 503 took {usual:,.0f} ms (median), {slowest:,.0f} ms at most."
            )
            if fault is faults.postgres_killed and max(refusals) > QUICK_REFUSAL_SECONDS:
                yield f"{fault.name}: a 503 was slow."
    print("", *notes, sep="\n")
    if drill.site.manage("reconcile", "--json").count('"place"'):
        yield "A reconcile after the last round found drift."


def without_redis(drill):
    rates = throughput.measure(drill, turns=3, seconds=4)
    table("Redis", "Requests a second", "Share of normal", "In each turn")
    for state, samples in rates.items():
        shares = [rate / normal for rate, normal in zip(samples, rates["up"], strict=True)]
        each = ", ".join(f"{share:.2f}" for share in shares)
        row(state, f"{median(samples):,.0f}", f"{median(shares):.2f}", each)
        if median(shares) < LEAST_THROUGHPUT:
            yield f"With Redis {state}, the site kept less than half its throughput."


def on_a_full_disk(seed):
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(disk.small_disk())
        except StackError as error:
            say(f"{disk.disk_full.name} is skipped. {error}")
            return
        site = stack.enter_context(Stack(data_dir=folder / "data"))
        yield from rounds(Drill(site, accounts=ACCOUNTS, seed=seed), [(disk.disk_full, ROUND)])


def costs(seed):
    with Stack() as site:
        table("Write", "Postgres (ms)", "Web (ms)", "WAL (bytes)", "Disk (bytes)")
        for way, *times, log, size in capacity.measure(Drill(site, accounts=ACCOUNTS, seed=seed)):
            row(way, *(f"{time:.3f}" for time in times), f"{log:,.0f}", f"{size:,.0f}")


def run(*, seed, only):
    def is_wanted(name):
        return not only or any(text.lower() in name.lower() for text in only)

    plan = [(fault, ROUND) for fault in [*faults.ALL, moderation.suspensions_and_deletions]]
    plan += [(fault, ROUND) for fault in [*replies.ALL, *compaction.ALL]]
    plan.append((faults.flushes_and_reconciles, CROWD))
    plan = [(fault, options) for fault, options in plan if is_wanted(fault.name)]
    spread = [(fault, ROUND) for fault in cluster.FAULTS if is_wanted(f"cluster {fault.name}")]
    measuring, filling = is_wanted("throughput"), is_wanted(disk.disk_full.name)
    if not (plan or spread or measuring or filling):
        raise StackError(f"No fault's name contains {' or '.join(map(repr, only))}.")
    programs.require(*[programs.WRK] * measuring, *[programs.PGBOUNCER] * bool(spread))

    if plan or measuring:
        with Stack(env=compaction.ENV) as site:
            drill = Drill(site, accounts=ACCOUNTS, seed=seed)
            if plan:
                yield from rounds(drill, plan)
            if measuring:
                yield from without_redis(drill)
    if filling:
        yield from on_a_full_disk(seed)
    if spread:
        with cluster.Cluster() as site:
            yield from rounds(Drill(site, accounts=ACCOUNTS, seed=seed), spread)


def main():
    parser = argparse.ArgumentParser(prog="./run drill", description=__doc__)
    parser.add_argument(
        "only",
        nargs="*",
        metavar="TEXT",
        help="only the faults with this in their name, `cluster` or `throughput`",
    )
    parser.add_argument("--seed", type=int, default=1, help="of the traffic; default: %(default)s")
    parser.add_argument(
        "--costs", action="store_true", help="measure the cost of a write instead (docs/scaling.md)"
    )
    options, passed = parser.parse_args(), True
    try:
        if options.costs:
            costs(options.seed)
            return
        for problem in run(seed=options.seed, only=options.only):
            say(problem)
            passed = False
    except StackError as error:
        sys.exit(str(error))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
