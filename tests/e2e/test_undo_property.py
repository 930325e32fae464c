"""Random changes in random steps, with kills of the run and of undo: each undo gives the tree as it
was. APPROVD_UNDO_SEEDS=FIRST:LAST tries other seeds."""

import ast
import os
import random
import re
import signal
import tempfile
from pathlib import Path

import pytest
from support import random_edits
from support.box import wait_for

SEEDS = range(*map(int, os.environ.get("APPROVD_UNDO_SEEDS", "0:12").split(":")))
CHANGING_CALLS = ["writev", "openat", "renameat", "unlinkat", "mkdirat", "linkat", "sendfile",
                  "fchmod", "utimensat", "ftruncate"]


def logs(box):
    return sorted(Path(box.env["XDG_STATE_HOME"], "approvd/runs").glob("*.log"))


def show_logs(box):
    for log in logs(box):
        records = log.read_bytes().replace(bytes(box.workspace), b"").split(b"\0\n")
        print(*(ascii(record.replace(b"\0", b" "))[2:150] for record in records), sep="\n")


def run_steps(box, program, rng, kills):
    """Returns the run's id, and the tree before each step that began."""
    counts = [rng.randrange(1, 14) for _ in range(rng.randrange(1, 5))]
    script = "".join(f"python3 -SI {program} {rng.random()} {count}; " for count in counts)
    with box.spawn("approvd", "run", "--", "sh", "-c", f"cd tree; {script}:") as run:
        lines = [run.stdout.readline() for _ in range(rng.randrange(1, sum(counts) + 1))]
        if kills:
            run.send_signal(signal.SIGKILL)
        lines += run.stdout.readlines()
        assert run.wait() == (-signal.SIGKILL if kills else 0), run.stderr.read()
    wait_for(lambda: not box.processes("approvd") and not box.processes("sh"))
    log = logs(box)[-1]
    steps = re.findall(rb"\nstep (\d+) \d+\0python3", log.read_bytes())
    trees = [ast.literal_eval(line) for line in lines if line.endswith("}\n")]
    assert len(steps) >= len(trees)
    return log.stem.split("-")[1], list(zip(map(int, steps), trees))


def undo(box, rng, *args):
    """Returns the undo's own id, if one alone did the work."""
    kills = rng.choice([0, 0, 1, 2])
    for _ in range(kills):
        call = rng.choice(CHANGING_CALLS + ["writev"] * 4)
        when = rng.randrange(1, 40 if call in ("writev", "openat") else 4)
        box.exec("strace", "-o", "/dev/null", f"-einject={call}:signal=KILL:when={when}",
                 "approvd", "undo", *args, env={"ASAN_OPTIONS": "detect_leaks=0"})
    result = box.approvd("undo", *args)
    print("undo", args, kills, result.stdout)
    assert (result.returncode, result.stderr) == (0, ""), show_logs(box)
    own = re.search(r"removed. To take that back: approvd undo (\w+)", result.stdout)
    return own and not kills and own[1]


@pytest.fixture
def elsewhere(box):
    """A folder on another file system than the workspace."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert os.stat(folder).st_dev != box.workspace.stat().st_dev
        os.chown(folder, box.uid, box.uid)
        yield folder


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_gives_the_tree_as_it_was_at_any_step(box, elsewhere, seed):
    rng = random.Random(seed)
    box.env["XDG_STATE_HOME"] = elsewhere if seed % 2 else str(box.home / ".local/state")
    program = box.write("random_edits.py", Path(random_edits.__file__).read_text())
    box.sh(f"mkdir tree; cd tree; python3 -SI {program} {seed} 60")

    def tree():
        return random_edits.describe(bytes(box.workspace / "tree"))

    runs = [run_steps(box, program, rng, rng.random() < 0.3) for _ in range(rng.choice([1, 1, 2]))]
    for run, steps in reversed(runs):
        left, patch = tree(), box.approvd("diff", run)
        assert patch.returncode == 0 or run != runs[-1][0], show_logs(box)
        assert box.approvd("undo", run, "--dry-run").returncode == 0 and tree() == left
        step, wanted = rng.choice(steps)
        own = undo(box, rng, run, "--since", step)
        assert tree() == wanted, show_logs(box)
        if own and rng.random() < 0.5:
            undo(box, rng, own)
            assert tree() == left, show_logs(box)
        undo(box, rng, run)
        assert tree() == steps[0][1], show_logs(box)
        again = box.approvd("diff", run)
        assert again.stdout == patch.stdout or 1 in (patch.returncode, again.returncode)
