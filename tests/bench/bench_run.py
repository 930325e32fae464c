"""Launch time against bubblewrap and Codex, the supervisor's memory, and the pty relay."""

import os
import random
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from support import isolation
from support.box import Box
from support.console import Console
from support.model import Model

ROUNDS = 30
RUN = ["approvd", "run", "--approve-for-me", "--"]
CODEX = isolation.TOOLS / "agents/node_modules/@openai"
# Prints the time that a command takes, as the user, without the cost of becoming that user.
TIMER = """
import os, sys, time
for line in sys.stdin:
    argv = line.rstrip("\\n").split("\\t")
    start = time.perf_counter()
    assert os.waitpid(os.posix_spawnp(argv[0], argv, os.environ), 0)[1] == 0, argv
    print((time.perf_counter() - start) * 1000, flush=True)
"""


def launchers(box):
    found = {"ours": RUN}
    if shutil.which("bwrap"):
        found["bubblewrap"] = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev",
                               "--proc", "/proc", "--bind", box.workspace, box.workspace]
    # The program itself, without the time that its Node wrapper adds.
    for codex in CODEX.glob("codex-linux-*/vendor/*/*/codex"):
        found["codex sandbox"] = [codex, "sandbox", "-c", "sandbox_mode=workspace-write", "--"]
    return found


def launch_times(box):
    commands = launchers(box)
    times = {name: [] for name in commands}
    order = random.Random(1)
    with box.spawn("python3", "-c", TIMER, stderr=subprocess.DEVNULL) as timer:
        for _ in range(ROUNDS):
            for name in order.sample(list(commands), len(commands)):
                print(*commands[name], "/bin/true", sep="\t", file=timer.stdin, flush=True)
                times[name].append(float(timer.stdout.readline()))
    return {name: statistics.median(values) for name, values in times.items()}


def memory(box):
    with box.spawn(*RUN, "sh", "-c", "touch ~/out.txt; echo ready; cat") as process:
        process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.communicate()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def output_rate(box, prefix):
    size = 32 << 20
    with Console(box, *prefix, "head", "-c", size, "/dev/zero") as console:
        start, received = time.perf_counter(), 0
        while received < size:
            received += len(os.read(console.master, 1 << 16))
        return size / (time.perf_counter() - start) / 1e6


def measure():
    with Model() as model, Box(model) as box:
        box.sh("git init -q")
        times = launch_times(box)
        ours = times.pop("ours")
        for peer in list(times.items()) or [None]:
            yield "launch of /bin/true, with live approval", ours, peer, "ms"
        yield "supervisor's peak memory after a review", memory(box), None, "MiB"
        rates = [(output_rate(box, RUN), output_rate(box, [])) for _ in range(3)]
        relayed, direct = map(statistics.median, zip(*rates))
        yield "terminal output through the relay", relayed, ("no sandbox", direct), "MB/s"
