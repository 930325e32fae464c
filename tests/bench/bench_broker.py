"""What live approval costs work inside and outside, and how often it adds an EINTR."""

import random
import statistics
import time

from support import isolation
from support.box import Box
from support.model import Model

ROUNDS = 7
FILES = 10000
SOURCES = "policy/base/text.c policy/base/jsonx.c policy/action.c policy/verdict.c"

# What is timed, and what then clears it away.
COMPILE = f"gcc -O2 -D_GNU_SOURCE -I. -include policy/base/common.h -c {SOURCES}", "rm *.o"
UNPACK = "tar xf files.tar -C unpacked", "rm -r unpacked/files"
UNPACK_OUTSIDE = "tar xf files.tar -C ~/out $(seq -f files/%g 50)", "rm -r ~/out/files"


def prepare(box):
    rng = random.Random(1)
    for number in range(FILES):
        box.write(f"app/files/{number // 20}/{number}.js", rng.randbytes(rng.randrange(8192)))
    for path in (isolation.REPO / "policy").rglob("*.[ch]"):
        box.write(box.workspace / path.relative_to(isolation.REPO), path.read_bytes())
    box.sh("tar cf files.tar files; mkdir unpacked ~/out")


def milliseconds(box, ways, job, clear, rounds=ROUNDS):
    """The median for each way of running the job, with its launch."""
    times = {way: [] for way in ways}
    for turn in range(rounds):
        for way in ways[::-1 if turn % 2 else 1]:
            box.sh("sync -f .")
            start = time.perf_counter()
            way(job)
            times[way].append(1000 * (time.perf_counter() - start))
            box.sh(clear)
    return [statistics.median(times[way]) for way in ways]


def measure():
    with Model() as model, Box(model) as box:
        def approved(script):
            result = box.run(script)
            assert result.returncode == 0, result.stderr
            return result.stdout

        def trapped(script):
            return box.sh("probe-idle-broker " + script)

        prepare(box)
        ours, bare = milliseconds(box, [approved, box.sh], *COMPILE)
        yield "compile, with live approval", ours, ("no sandbox", bare), "ms"

        ours, floor, bare = milliseconds(box, [approved, trapped, box.sh], *UNPACK)
        yield "unpack 10,000 files, with live approval", ours, ("no sandbox", bare), "ms"
        yield "the same", ours, ("seccomp traps alone, no sandbox", floor), "ms"

        probe = "probe-interrupted file 100000 1000"
        ours, floor = (int(way(probe).split()[0]) for way in (approved, trapped))
        yield ("EINTR in 100,000 opens under a 1 kHz timer", ours,
               ("seccomp traps alone", floor), "calls")
        assert not model.requests

        ours, bare = milliseconds(box, [approved, box.sh], *UNPACK_OUTSIDE, rounds=3)
        assert len(model.requests) == 3
        yield "unpack 1,000 files outside, on one allow", ours, ("no sandbox", bare), "ms"
