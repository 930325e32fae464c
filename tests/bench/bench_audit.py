"""The audit on a million verdicts over 90 days, through the command, and on a tenth of that."""

import os
import statistics
import subprocess
import time

from support import isolation
from support.box import Box

ROWS = int(os.environ.get("APPROVD_BENCH_ROWS", 1_000_000))
PAGES = [[], ["--denied"], ["--subject", "dev7"], ["--denied", "--subject", "dev7"],
         ["--status", "incomplete"], ["--kind", "network", "--until", "45d"],
         ["--decider", "human"], ["--denied", "--grep", "git push"]]
RECORD = {"action": {"kind": "command", "command": "git status", "cwd": "/"}}


def fill(box, name, rows):
    """Returns the store, and the CPU microseconds that each verdict took."""
    folder = box.mkdir(name)
    cpu_us = subprocess.check_output(
        [isolation.build() / "tests/bench-history", folder / "audit.db", str(rows), "90"])
    for path in folder.iterdir():
        os.chown(path, box.uid, box.uid)
    return folder / "audit.db", float(cpu_us)


def start(box, store, *args):
    """GNU time gives the peak memory; wait4() would count this process's, from before the exec."""
    return box.spawn("time", "-f", "%M", "approvd", "audit", *args, "--db", store,
                     stdout=subprocess.DEVNULL)


def run(box, store, *args):
    """Seconds, and peak MiB."""
    began = time.perf_counter()
    process = start(box, store, *args)
    _, errors = process.communicate()
    assert process.returncode == 0, errors
    return time.perf_counter() - began, int(errors.split()[-1]) / 1024


def median_ms(rounds, action):
    return 1000 * statistics.median(action() for _ in range(rounds))


def review_seconds(box, store):
    began = time.perf_counter()
    assert box.review(RECORD, "--db", store)["outcome"] == "allow"
    return time.perf_counter() - began


def measure():
    with Box() as box:
        box.rules('prefix_rule(pattern = ["git", "status"])\n')
        small, _ = fill(box, "small", ROWS // 10)
        large, cpu_us = fill(box, "large", ROWS)
        yield "store: CPU for each verdict written", cpu_us, None, "us"
        yield "store: disk for each verdict", large.stat().st_size / ROWS, None, "bytes"
        for flags in PAGES:
            rounds = [[run(box, store, "list", *flags)[0] for store in (large, small)]
                      for _ in range(9)]
            ours, tenth = (1000 * statistics.median(times) for times in zip(*rounds))
            yield " ".join(["audit list", *flags]), ours, ("a tenth of the rows", tenth), "ms"
        for key in "day", "subject", "program":
            args = "stats", "--since", "7d", "--group-by", key
            ms = median_ms(5, lambda: run(box, large, *args)[0])
            yield "audit " + " ".join(args), ms, None, "ms"
        for args in ["verify"], ["export"], ["export", "--format", "csv"]:
            name = "audit " + " ".join(args)
            seconds, peak = min(run(box, large, *args) for _ in range(2))
            yield name, ROWS / seconds, None, "rows/s"
            yield name + ": memory", peak, ("a tenth of the rows", run(box, small, *args)[1]), "MiB"
        alone = median_ms(30, lambda: review_seconds(box, large))
        with start(box, large, "verify"):
            beside = median_ms(30, lambda: review_seconds(box, large))
        yield "a review during audit verify", beside, ("alone", alone), "ms"
