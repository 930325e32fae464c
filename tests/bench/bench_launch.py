"""How long a sandbox takes to start and end /bin/true, and how much memory its supervisor holds."""

import json
import os
import re
import statistics
import time
from pathlib import Path

from support import isolation
from support.box import Box
from support.model import Model

ROUNDS = 12
RUNS = 10
APPROVD = ["approvd", "run", "--approve-for-me", "--"]


def bubblewrap(box):
    """The same namespaces, and the mounts that a user would write by hand."""
    return ["bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-net",
            "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
            "--bind", "/tmp", "/tmp", "--bind", box.workspace, box.workspace,
            "--ro-bind", box.workspace / ".git", box.workspace / ".git", "--"]


def with_layers(box, caches):
    """bwrap with an overlay on each cache, or None if it is too old to make one."""
    words = bubblewrap(box)[:-1]
    for cache in caches:
        upper, work = (box.mkdir(f"layers/{cache.name}/{part}") for part in ("upper", "work"))
        words += ["--overlay-src", cache, "--overlay", upper, work, cache]
    return [*words, "--"] if box.exec(*words, "true").returncode == 0 else None


def codex():
    """Its own executable, without the Node script in front of it."""
    found = [path for path in (isolation.TOOLS / "agents").glob("node_modules/@openai/**/codex")
             if path.is_file() and os.access(path, os.X_OK)]
    return found and [found[0], "sandbox", "-c", "sandbox_mode=workspace-write", "--"]


def medians(box, commands):
    """Milliseconds for each, from interleaved rounds that a small program times."""
    samples = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, prefix in commands.items():
            result = box.exec("probe-stopwatch", RUNS, *prefix, "/bin/true")
            assert result.returncode == 0, result.stderr
            samples[name] += map(float, result.stdout.split())
    return {name: statistics.median(times) for name, times in samples.items()}


def resident_mib(box):
    with box.spawn(*APPROVD, "sh", "-c", "touch file; echo; cat") as process:
        process.stdout.readline()
        time.sleep(0.2)
        status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def fill_home(box):
    """2,000 dotfiles in 200 folders. Ten hold a secret."""
    for number in range(2000):
        folder = f".config/app{number // 10}" if number < 1500 else f".tool{number // 10}"
        secret = f"token = Zq8vK2mW{number}\n" if number % 200 == 0 else ""
        box.write(f"{folder}/file{number % 10}.conf", "colour = blue\n" * 50 + secret)
    plan = json.loads(box.approvd("run", "--dry-run", "--", "true").stdout)
    assert len(plan["dotfiles"]) == 10


def measure():
    with Model() as model, Box(model) as box:
        box.sh("git init -q; mkdir ~/.ssh ~/.codex")
        commands = {"native": APPROVD, "bwrap": bubblewrap(box),
                    "backend": [*APPROVD[:-1], "--backend", "bubblewrap", "--"]}
        if codex():
            commands["codex"] = codex()
        times = medians(box, commands)
        yield "launch", times["native"], ("bwrap", times["bwrap"]), "ms"
        if codex():
            yield "launch", times["native"], ("codex sandbox", times["codex"]), "ms"
        yield "launch, bubblewrap backend", times["backend"], ("bwrap", times["bwrap"]), "ms"
        yield "supervisor's peak memory", resident_mib(box), None, "MiB"

        commands = {"native": APPROVD, "bwrap": bubblewrap(box)}
        if layered := with_layers(box, [box.mkdir(".cache"), box.mkdir(".npm")]):
            commands["bwrap with the same layers"] = layered
        times = medians(box, commands)
        ours = times.pop("native")
        for peer in times.items():
            yield "launch with two cache layers", ours, peer, "ms"

    with Model() as model, Box(model) as box:
        box.sh("git init -q; mkdir ~/.ssh ~/.codex")
        fill_home(box)
        times = medians(box, {"native": APPROVD, "bwrap": bubblewrap(box)})
        yield "launch with 2,000 dotfiles", times["native"], ("bwrap", times["bwrap"]), "ms"
