"""What the sandbox adds to file work when nobody can be asked, as a ratio to no sandbox."""

import random
import statistics

from bench_launch import bubblewrap
from support.box import Box

ROUNDS = 7
FILES = 10000
# The job, and what undoes it. Each is timed inside the sandbox, so the launch is left out.
JOBS = {
    f"unpack {FILES:,} files": ("tar xf files.tar -C out", "rm -rf out; mkdir out"),
    f"read {FILES:,} files": ("grep -rc x files > /dev/null", ":"),
    "compile": ("for i in 1 2 3 4 5 6 7 8; do gcc -O2 a.c -o a; done", ":"),
}


def prepare(box):
    for i in range(FILES):
        box.write(f"app/files/{i % 100}/{i}", "x" * 1000)
    box.write("app/a.c", "#include <stdio.h>\n#include <stdlib.h>\n"
              'int main(void) { return puts(getenv("HOME")); }\n')
    box.sh("git init -q; tar cf files.tar files")


def measure():
    with Box() as box:
        prepare(box)
        ways = {"bare": [], "bwrap": bubblewrap(box),
                "approvd": ["approvd", "run", "-a", "never", "--"]}
        order = random.Random(1)
        for what, (job, undo) in JOBS.items():
            times = {way: [] for way in ways}
            for _ in range(ROUNDS):
                for way in order.sample(list(ways), len(ways)):
                    box.sh(undo)
                    result = box.exec(*ways[way], "probe-stopwatch", 1, "sh", "-ec", job)
                    times[way].append(float(result.stdout))
            ratio = {way: statistics.median(times[way]) / statistics.median(times["bare"])
                     for way in ways}
            yield f"{what}, nobody to ask", ratio["approvd"], ("bwrap", ratio["bwrap"]), "x bare"
