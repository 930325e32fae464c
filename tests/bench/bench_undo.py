"""How long it takes to bring back a deleted tree, beside a copy of it."""

import statistics
import time

from support.box import Box

FOLDERS, FILES_EACH, ROUNDS = 100, 100, 7


def seconds(box, *argv):
    start = time.perf_counter()
    result = box.exec(*argv)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - start


def measure():
    undos, copies = [], []
    with Box() as box:
        for folder in range(FOLDERS):
            for file in range(FILES_EACH):
                box.write(f"app/tree/{folder}/{file}", "x" * (100 + 40 * file))
        for turn in range(ROUNDS):
            copies.append(seconds(box, "cp", "-a", "tree", f"../copy{turn}"))
            box.sh("approvd run -- rm -r tree")
            undos.append(seconds(box, "approvd", "undo"))
            box.sh(f"diff -r tree ../copy{turn}")
    yield (f"Undo the deletion of {FOLDERS * FILES_EACH:,} files", statistics.median(undos) * 1000,
           ("cp -a", statistics.median(copies) * 1000), "ms")
