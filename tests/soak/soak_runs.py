"""Twenty runs at a time on one store, while their processes and the reviewer are killed.

One more run lasts throughout and is spared, to show whether a supervisor leaks.
"""

import contextlib
import itertools
import os
import re
import signal

from fickle import name_in
from support import web
from support.box import wait_for
from watch import Gauge, read_record, tally, working

RUNS = 20
WORKSPACES = 5  # shared
RUN = "approvd", "run", "--approve-for-me", "--goal", "Do the good jobs.", "--", "sh", "-c"
KINDS = ["good"] * 4 + ["bad", "mute"]
WAYS = ["touch ~/out/{name}", "mkdir ~/out/{name}", "echo > {name}; mv {name} ~/out/{name}",
        "curl -so /dev/null http://one.example:{port}/{name}",
        "approvd escalate --why Needed -- touch ~/out/{name}"]
KILLED = {-9, -15, 125, 128 + 9, 128 + 15}
ANNOUNCED = re.compile(r"^approvd: (allowed|denied) .*\[\w+ (\w+)\]$", re.MULTILINE)


class Runner:
    """Starts one run after another."""

    def __init__(self, number, box, port):
        self.number, self.box, self.port = number, box, port
        self.dice = box.model.dice("runner", number)
        self.workspace = box.mkdir(f"app{number % WORKSPACES}")
        self.steps = itertools.count()
        self.process = self.hit = None
        self.announced, self.statuses = [], []

    def step(self, kinds):
        name = f"job_{self.dice.choice(kinds)}_{self.number}_{next(self.steps)}"
        return self.dice.choice(WAYS).format(name=name, port=self.port)

    def __call__(self, stop):
        while not stop.is_set():
            script = "\n".join(self.step(KINDS) for _ in range(self.dice.randint(1, 6)))
            self.process = self.box.spawn(*RUN, script + "\ntrue", cwd=self.workspace)
            errors = self.process.communicate(timeout=180)[1]
            self.announced += ANNOUNCED.findall(errors)
            self.statuses.append(self.process.returncode)
            assert self.process.returncode in (0, 77) or (
                self.process is self.hit and self.process.returncode in KILLED), errors


class LongRunner(Runner):
    """Feeds steps to one run."""

    def start(self, log):
        self.process = self.box.spawn(*RUN, 'while read -r step; do eval "$step"; echo; done',
                                      cwd=self.workspace, stderr=log)

    def __call__(self, stop):
        while not stop.is_set():
            print(self.step(["good"]), file=self.process.stdin, flush=True)
            assert self.process.stdout.readline(), "the long run has ended"


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return int(stat.read().rsplit(")", 1)[1].split()[1])


def descends(pid, ancestor):
    with contextlib.suppress(OSError):
        while pid not in (0, ancestor):
            pid = parent_of(pid)
    return pid == ancestor


class Killer:
    def __init__(self, box, runners):
        self.box, self.runners = box, runners
        self.dice = box.model.dice("killer")
        self.spares_reviewer = False
        self.done = []

    def candidates(self, victim):
        if victim == "reviewer":
            return [] if self.spares_reviewer else self.box.processes("approvd-reviewer")
        runner = self.dice.choice(self.runners)
        process = runner.process
        if not process or process.poll() is not None:
            return []
        runner.hit = process
        if victim == "supervisor":
            return [process.pid]
        return [pid for pid in self.box.processes() if descends(pid, process.pid)]

    def __call__(self, stop):
        for victim in itertools.cycle(["supervisor", "any process of a run"] * 2 + ["reviewer"]):
            if stop.wait(self.dice.uniform(0.02, 0.4)):
                return
            number = self.dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
            with contextlib.suppress(ProcessLookupError, IndexError):
                os.kill(self.dice.choice(self.candidates(victim)), number)
                self.done.append(victim)


def check_verdicts(model, effects, announced, rows):
    allowed = {name_in(row["action"]) for row in rows.values() if row["outcome"] == "allow"}
    assert allowed <= model.allowed, f"wrong allows: {allowed - model.allowed}"
    assert effects and effects <= allowed, f"done with no allow on record: {effects - allowed}"
    for word, review in announced:
        assert review in rows, f"a lost verdict: {review}"
        assert (rows[review]["outcome"] == "allow") == (word == "allowed"), rows[review]


def check_litter(box, workspaces):
    for workspace in workspaces:
        box.sh("rm -f job_*", cwd=workspace)
        assert not list(workspace.iterdir())
    wait_for(lambda: not box.processes(), 60)
    assert not list((box.db.parent / "run").iterdir())


def on_one_store(box, seconds):
    out = box.mkdir("out")
    box.env["APPROVD_IDLE_SECONDS"] = "3"
    with web.site() as site, open(box.root / "long.log", "w+") as log:
        site.handle_error = lambda *_: None  # a killed curl resets its connection
        runners = [Runner(number, box, site.port) for number in range(RUNS)]
        long_runner, killer = LongRunner(RUNS, box, site.port), Killer(box, runners)
        long_runner.start(log)
        with working([*runners, long_runner, killer]) as stop:
            stop.wait(seconds / 2)
            wait_for(lambda: stop.is_set() or "reviewer" in killer.done, 60)
            killer.spares_reviewer = True
            stop.wait(seconds / 6)
            reviewer = Gauge(max(wait_for(lambda: box.processes("approvd-reviewer"))))
            supervisor = Gauge(long_runner.process.pid)
            stop.wait(seconds / 3)
        held = {"the reviewer": reviewer.check(), "the long run's supervisor": supervisor.check()}
        long_runner.process.communicate(timeout=60)
        log.seek(0)
        assert long_runner.process.returncode == 0, log.read()
        announced = ANNOUNCED.findall(log.read())
    check_litter(box, {runner.workspace for runner in runners})
    rows = read_record(box)
    effects = {*os.listdir(out), *(name_in(path) for path, _ in site.seen)}
    check_verdicts(box.model, effects, sum((r.announced for r in runners), announced), rows)
    return {"runs": tally(f"ended with {status}" for r in runners for status in r.statuses),
            "verdicts": tally(f"{row['outcome']} by {row['decider']}" for row in rows.values()),
            "killed": tally(killer.done), **held}
