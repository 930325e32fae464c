"""A decision on real commands, and loading a large rules file beside Codex."""

import os
import statistics
import subprocess
import time

from support import execpolicy, isolation

ROUNDS = 5


def seconds(argv):
    start = time.perf_counter()
    subprocess.run(argv, check=True, capture_output=True,
                   env={"HOME": str(isolation.scratch())})
    return time.perf_counter() - start


def measure():
    corpus = os.environ.get("APPROVD_CORPUS")
    if not corpus:
        return
    times = {10: [], 1000: []}
    for _ in range(ROUNDS):
        for count, found in times.items():
            found.append(float(subprocess.check_output(
                [isolation.build() / "tests/bench-decide", corpus, str(count)])))
    for count, found in times.items():
        yield f"Median decision, {count} rules", statistics.median(found), None, "µs"

    words = ["--rules", f"{corpus}/rules/10-aws.rules", "--", "aws", "s3", "ls"]
    codex = execpolicy.command()
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(seconds([isolation.build() / "bin/approvd", "check", "--json", *words]))
        if codex:
            theirs.append(seconds([*codex, *words]))
    peer = ("Codex", statistics.median(theirs) * 1000) if codex else None
    yield "Check with a 2.9 MB rules file", statistics.median(ours) * 1000, peer, "ms"
