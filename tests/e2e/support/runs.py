"""Past runs, as approvd runs shows them, and journals written by hand to docs/journal.md."""

import json
import re
import time


def listed(box, *flags, **options):
    result = box.approvd("runs", "--json", *flags, **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def report(box, run):
    return listed(box, run)[0]


def exit_line(result):
    """What a run said of its changes, without the command to undo them; or None."""
    lines = re.findall(r"^approvd: (.*); to undo: approvd undo [0-9a-f]{8}$", result.stderr, re.M)
    assert len(lines) <= 1, result.stderr
    return lines[0] if lines else None


def record(head, first="", second=""):
    return f"{head}\0{first}\0{second}\0\n"


def plant(box, number, records=(), days_ago=0, folder=None, **description):
    """Writes the journal of a run that has ended, and returns its id."""
    ms, run = int((time.time() - days_ago * 86400) * 1000), f"{number:08x}{'0' * 16}"
    head = [record("approvd-journal 1"), record(
        f"run {ms} {1 << 32}", folder or box.workspace,
        json.dumps({"command": "planted", "keep_days": 14, **description}))]
    box.write(box.db.parent / f"runs/{ms:013}-{run}.log",
              "".join([*head, *records, record(f"end {ms} 0 0")]), 0o600)
    return run
