"""The audit on a million verdicts over 90 days, through the command, and on a tenth of that.

Writing the stores takes most of a minute. With APPROVD_BENCH_STORES, a folder that any user can
reach, they are kept there, and used again on the same day.
"""

import os
import statistics
import subprocess
import time
from pathlib import Path

from support import isolation
from support.box import Box

ROWS = int(os.environ.get("APPROVD_BENCH_ROWS", 1_000_000))
PAGES = [[], ["--denied"], ["--denied", "--subject", "dev7"], ["--denied", "--decider", "rule"],
         ["--status", "incomplete"], ["--kind", "network", "--until", "45d"],
         ["--thread", "2-7"], ["--denied", "--grep", "git push"]]
RECORD = {"action": {"kind": "command", "command": "git status", "cwd": "/"}}


def fill(box):
    """The large store and the small one, written side by side, and in the page cache."""
    folder = Path(os.environ.get("APPROVD_BENCH_STORES") or box.mkdir("stores"))
    stores = {folder / f"{time.strftime('%F')}-{rows}.db": rows for rows in (ROWS, ROWS // 10)}
    writers = [subprocess.Popen([isolation.build() / "tests/bench-history", path, str(rows), "90"])
               for path, rows in stores.items() if not path.exists()]
    assert not any([writer.wait() for writer in writers])
    for path in folder, *folder.iterdir():
        os.chown(path, box.uid, box.uid)
    subprocess.run(["cat", *stores], stdout=subprocess.DEVNULL, check=True)
    return stores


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


def measure_pages(box, large, small):
    for flags, count in [*((flags, 7) for flags in PAGES), (["--grep", "found-nowhere"], 1)]:
        rounds = [[run(box, store, "list", *flags)[0] for store in (large, small)]
                  for _ in range(count)]
        ours, tenth = (1000 * statistics.median(times) for times in zip(*rounds))
        yield " ".join(["audit list", *flags]), ours, ("a tenth of the rows", tenth), "ms"


def measure_reviews(box, store):
    for verb in "verify", "export":
        alone = median_ms(30, lambda: review_seconds(box, store))
        with start(box, store, verb) as reader:
            beside = median_ms(30, lambda: review_seconds(box, store))
            assert reader.poll() is None
            os.killpg(reader.pid, 9)
        yield f"a review during audit {verb}", beside, ("alone", alone), "ms"


def measure():
    with Box() as box:
        box.rules('prefix_rule(pattern = ["git", "status"])\n')
        large, small = fill(box)
        yield "store: disk for each verdict", large.stat().st_size / ROWS, None, "bytes"
        yield from measure_pages(box, large, small)
        for key in "day", "subject", "program":
            args = "stats", "--since", "7d", "--group-by", key
            ms = median_ms(5, lambda: run(box, large, *args)[0])
            yield "audit " + " ".join(args), ms, None, "ms"
        for args in ["verify"], ["export"], ["export", "--format", "csv"]:
            name = "audit " + " ".join(args)
            seconds, peak = run(box, large, *args)
            yield name, ROWS / seconds, None, "rows/s"
            yield name + ": memory", peak, ("a tenth of the rows", run(box, small, *args)[1]), "MiB"
        yield from measure_reviews(box, large)
