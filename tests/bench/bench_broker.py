"""What live approval costs work inside and outside, and how often it adds an EINTR."""

import random
import statistics
import time

from support import isolation
from support.box import Box
from support.model import Model

ROUNDS = 7
FILES = 10000
SOURCES = "policy/base/text.c policy/base/doc.c policy/action.c policy/verdict.c"

# name: (what is timed, what then clears it away)
JOBS = {
    "compile": (f"gcc -O2 -D_GNU_SOURCE -I. -c {SOURCES}", "rm *.o"),
    "unpack 10,000 files": ("tar xf files.tar -C unpacked", "rm -r unpacked/files"),
}


def prepare(box):
    rng = random.Random(1)
    for number in range(FILES):
        box.write(f"app/files/{number // 20}/{number}.js", rng.randbytes(rng.randrange(8192)))
    for path in (isolation.REPO / "policy").rglob("*.[ch]"):
        box.write(box.workspace / path.relative_to(isolation.REPO), path.read_bytes())
    box.sh("tar cf files.tar files; mkdir unpacked")


def seconds(box, run, job, clear):
    """The launch is included."""
    box.sh("sync -f .")
    start = time.perf_counter()
    run(job)
    elapsed = time.perf_counter() - start
    box.sh(clear)
    return elapsed


def measure():
    with Model() as model, Box(model) as box:
        def approved(script):
            result = box.run(script)
            assert result.returncode == 0 and not model.requests, result.stderr
            return result.stdout

        prepare(box)
        for name, steps in JOBS.items():
            times = {approved: [], box.sh: []}
            for turn in range(ROUNDS):
                for run in list(times)[::-1 if turn % 2 else 1]:
                    times[run].append(seconds(box, run, *steps))
            ours, bare = (1000 * statistics.median(rounds) for rounds in times.values())
            yield f"{name}, with live approval", ours, ("no sandbox", bare), "ms"

        job = "tar xf files.tar -C ~/out", "rm -r ~/out/files"
        box.mkdir("out")
        times = [[1000 * seconds(box, run, *job) for run in (box.run, box.sh)] for _ in range(3)]
        assert len(model.actions) == 3
        ours, bare = map(statistics.median, zip(*times))
        yield "unpack 10,000 files outside, on one allow", ours, ("no sandbox", bare), "ms"
        model.requests.clear()

        probe = "probe-interrupted file 200000 1000"
        ours, bare = (int(run(probe).split()[0]) / 2 for run in (approved, box.sh))
        yield "EINTR in 100,000 opens under a 1 kHz timer", ours, ("no sandbox", bare), "calls"
