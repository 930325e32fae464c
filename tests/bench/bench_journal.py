"""What the journal adds. Each time is of the whole command, with its launch and its last line."""

import os
import random
import statistics
import time

from support.box import Box

RUN = ["approvd", "run", "--approve-for-me", "--"]
COMPILE = "for i in 1 2 3 4 5 6 7 8; do gcc -O2 a.c -o a; done"
EDIT = "sed -i s/$/x/ files/0/0; echo x >> files/1/1; echo $$ > files/2/2"
CHECKPOINT = "git --git-dir ~/shadow --work-tree . add -A"


def fill(box, folder, count):
    for i in range(count):
        if i < 1000:
            box.mkdir(folder / f"files/{i}")
        box.write(folder / f"files/{i % 1000}/{i}", f"{i}\n" * 100)


def milliseconds(box, *argv, **options):
    start = time.monotonic()
    result = box.exec(*argv, timeout=600, **options)
    assert result.returncode == 0, result.stderr
    return 1000 * (time.monotonic() - start)


def compare(rounds, *ways):
    """The median of each function, from rounds in shuffled order."""
    times, order = {way: [] for way in ways}, random.Random(1)
    for _ in range(rounds):
        for way in order.sample(ways, len(ways)):
            times[way].append(way())
    return [statistics.median(times[way]) for way in ways]


def against_bare(box, what, rounds, job, before=":"):
    def way(prefix):
        def timed():
            box.sh(before)
            os.sync()
            return milliseconds(box, *prefix, "sh", "-ec", job)
        return timed
    ours, bare = compare(rounds, way(RUN), way([]))
    return what, ours, ("No sandbox", bare), "ms"


def measure():
    with Box() as box:
        small, large = box.workspace, box.mkdir("large")
        box.write("app/a.c", "#include <stdio.h>\n#include <stdlib.h>\n"
                  'int main(void) { return puts(getenv("HOME")); }\n')
        fill(box, small, 9)
        fill(box, large, 100_000)
        box.sh("git init -q; cd ~/large; git init -q; git add -A; git commit -qm all; "
               f"git init -q --bare ~/shadow; {CHECKPOINT}", timeout=600)

        def checkpoint():
            box.sh(EDIT, cwd=large)
            return milliseconds(box, "sh", "-c", CHECKPOINT, cwd=large)

        def steps(count):
            script = f"{EDIT}; " * count + ":"
            return lambda: milliseconds(box, *RUN, "sh", "-ec", script, cwd=large)

        none, one, eleven, shadow = compare(15, steps(0), steps(1), steps(11), checkpoint)
        yield ("a step that edits 3 files of 100,000", (eleven - one) / 10,
               ("Shadow git", shadow), "ms")
        yield "the first such step of a run", one - none, ("Shadow git", shadow), "ms"

        fill(box, large / "more", 100_000)
        many, few = compare(100, lambda: milliseconds(box, *RUN, "true", cwd=large),
                            lambda: milliseconds(box, *RUN, "true"))
        yield "launch among 200,000 files", many, ("Among 10", few), "ms"
        yield against_bare(box, "compile", 11, COMPILE)
        for count, rounds in (10_000, 7), (100_000, 1):
            source = box.mkdir(f"source{count}")
            fill(box, source, count)
            yield against_bare(box, f"rm -rf of {count:,} files", rounds, "rm -rf files",
                               f"rm -rf files; cp -a {source}/files .")
