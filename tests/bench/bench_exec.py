"""What the exec trap adds, with 1,000 rules loaded. Each time is of the whole command."""

import random
import shutil
import statistics
import time

from support import isolation
from support.box import Box

ROUNDS = 11
# Half of the rules are for programs that the jobs run, and the rest each for another.
PROGRAMS = "true cc gcc as ld make gmake cmake rm sed uname pkg-config sh".split()
RULES = "".join(
    f'prefix_rule(["{PROGRAMS[i % len(PROGRAMS)] if i % 2 else f"tool{i}"}", "verb{i}"], '
    f'"{"prompt" if i % 3 else "forbidden"}")\n' for i in range(1000))
LOOP = "i=0; while [ $i -lt {count} ]; do /bin/true {words}; i=$((i + 1)); done"
JOBS = {
    "a shell loop of 1,000 execs": LOOP.format(count=1000, words=""),
    "the same, of 10,000": LOOP.format(count=10000, words=""),
    "1,000 that each come close to a rule": LOOP.format(count=1000, words="a b c verb13"),
    "this project's CMake run": "rm -rf build; cmake -S source -B build > /dev/null",
}


def prepare(box):
    box.rules(RULES)
    source = box.mkdir("app/source")
    for name in "CMakeLists.txt", "README.md":
        shutil.copy(isolation.REPO / name, source)
    for name in ".cmake", "policy", "store", "reviewer", "sandbox":
        shutil.copytree(isolation.REPO / name, source / name)


def seconds(box, *argv):
    start = time.monotonic()
    result = box.exec(*argv)
    assert result.returncode == 0, result.stderr
    return time.monotonic() - start


def measure():
    with Box() as box:
        prepare(box)
        ways = {"bare": [], "approvd": ["approvd", "run", "--approve-for-me", "--"]}
        order = random.Random(1)
        for what, job in JOBS.items():
            times = {way: [] for way in ways}
            for _ in range(3 if "10,000" in what else ROUNDS):
                for way in order.sample(list(ways), len(ways)):
                    times[way].append(1000 * seconds(box, *ways[way], "sh", "-ec", job))
            yield (what, statistics.median(times["approvd"]),
                   ("No sandbox", statistics.median(times["bare"])), "ms")
