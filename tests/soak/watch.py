"""What the soaks share: workers that stop together, a gauge for leaks, and the record's check."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from support.box import wait_for

# Room for SQLite's page cache to fill, and for the allocator's high-water mark.
GROWTH_MAX_KIB = 8 << 10
# Connections to the model and threads for held calls stay, up to one for each worker.
IDLE_MAX = 24


@contextmanager
def working(jobs):
    """Runs each job(stop) in a thread. One that fails sets `stop`, and its error is raised here."""
    stop = threading.Event()
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(job, stop) for job in jobs]
        for future in futures:
            future.add_done_callback(lambda _: stop.set())
        try:
            yield stop
        finally:
            stop.set()
    for future in futures:
        future.result()


class Gauge:
    """What a process holds under load, to compare with what it holds once the load has ended."""

    def __init__(self, pid):
        self.proc = Path(f"/proc/{pid}")
        self.before = self.read()

    def read(self):
        lines = (self.proc / "status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        return {"KiB": int(status["RssAnon"].split()[0]), "threads": int(status["Threads"]),
                "descriptors": len(list((self.proc / "fd").iterdir()))}

    def excess(self):
        room = {"threads": IDLE_MAX, "descriptors": IDLE_MAX}
        # A sanitizer keeps freed memory; its own check at the exit stands in for this one.
        if "san.so" not in (self.proc / "maps").read_text():
            room["KiB"] = GROWTH_MAX_KIB
        now = self.read()
        return [what for what in room if now[what] > self.before[what] + room[what]]

    def __str__(self):
        return ", ".join(f"{self.before[key]} -> {now} {key}" for key, now in self.read().items())

    def check(self):
        try:
            wait_for(lambda: not self.excess())
        except AssertionError:
            raise AssertionError(f"a leak of {self.excess()}: {self}") from None
        return str(self)


def read_record(box, *store):
    """Every verdict by its id, from a chain that verifies."""
    box.sh(" ".join(["approvd audit verify", *(f"'{word}'" for word in store)]), timeout=600)
    result = box.approvd("audit", "list", "--json", "--limit", 10 ** 9, *store, timeout=600)
    assert result.returncode == 0, result.stderr
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    by_id = {row["id"]: row for row in rows}
    assert len(by_id) == len(rows), "a review has two verdicts"
    return by_id


def tally(things):
    return ", ".join(f"{count} {thing}" for thing, count in Counter(things).most_common())
