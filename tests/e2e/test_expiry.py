"""Old journals expire, by age and by size, and say so."""

import os

from support.box import wait_for
from support.runs import listed, plant, report

SMALL = "-c", "undo.max_bytes=250000"


def delete(box, size, *flags):
    """Runs a deletion of so many bytes, and waits for any expiry that it starts."""
    box.write("app/file", "x" * size)
    assert box.run("rm file", *flags).returncode == 0
    wait_for(lambda: not any(b"expire" in command_line(pid) for pid in box.processes("approvd")))
    return listed(box)[0]["id"]


def command_line(pid):
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as file:
            return file.read()
    except OSError:
        return b""


def expired(box):
    return {run["id"] for run in listed(box) if run["status"] == "expired"}


def kept_bytes(box):
    return sum(path.stat().st_size for path in box.db.parent.glob("runs/*/*"))


def test_the_oldest_go_first_when_all_together_are_too_large(box):
    first, second = delete(box, 100000, *SMALL), delete(box, 100000, *SMALL)
    assert not expired(box)
    third = delete(box, 100000, *SMALL)
    assert expired(box) == {first} and kept_bytes(box) == 200000
    assert "undo.max_bytes" in report(box, first)["expired"]
    # Its log takes this one past the limit by itself.
    delete(box, 250000, *SMALL)
    assert expired(box) == {first, second, third} and kept_bytes(box) == 250000
    assert "has expired" in box.approvd("runs", first).stdout
    for verb in "undo", "diff":
        result = box.approvd(verb, third)
        assert result.returncode == 125 and "has expired: with the later runs" in result.stderr
    box.sh("approvd undo")
    assert (box.workspace / "file").stat().st_size == 250000


def test_a_live_run_stays(box):
    box.write("app/early", "x" * 200000)
    live = box.spawn("approvd", "run", *SMALL, "--", "sh", "-c", "rm early; echo ready; cat")
    assert live.stdout.readline() == "ready\n"
    middle = delete(box, 200000, *SMALL)
    delete(box, 200000, *SMALL)
    assert expired(box) == {middle} and kept_bytes(box) == 400000
    live.communicate()


def test_smaller_limits_take_no_other_runs_journal(box):
    plant(box, 1, days_ago=5)
    delete(box, 300000, "-c", "undo.keep_days=1")
    for _ in range(2):
        delete(box, 10, "-c", "undo.max_bytes=1000", "-c", "undo.keep_days=1")
    assert not expired(box) & {run["id"] for run in listed(box)[2:]} and kept_bytes(box) >= 300000


def test_age_expires_a_run_and_much_later_forgets_it(box):
    runs = box.db.parent / "runs"
    young, longer = plant(box, 1, days_ago=13), plant(box, 2, days_ago=20, keep_days=30)
    old = plant(box, 3, days_ago=15)
    box.write(next(runs.glob(f"*{old}.log")).with_suffix("") / "1", "old content")
    forgotten = plant(box, 4, days_ago=200, expired="it was old")
    newer = box.write(runs / "0000000000001-ff.log", "approvd-journal 99\0\0\0\n")
    for path in newer, *runs.glob(f"*{forgotten}.log"):
        os.utime(path, (0, 0))
    last = delete(box, 0)
    assert [run["id"] for run in listed(box)] == [last, young, old, longer]
    assert expired(box) == {old} and kept_bytes(box) == 0 and newer.exists()
    assert "14 days old (undo.keep_days)" in report(box, old)["expired"]
